/* merging.h - merge sorted files into an output: all of mr-merge, and mr-sort -m. */
#pragma once

#include "cli/formats.h"
#include "cli/keys.h"
#include "merge/merge.h"

struct mr_merging {
    struct mr_format_args *formats; /* after mr_keys_prepare */
    const struct mr_key_args *keys;
    const struct mr_resource_args *resources;
    bool stable;
    bool debug; /* underline the keys, as sort --debug does */
    /* Its repeats, limit, check, batch size and spill codec. The rest is filled in. */
    struct mr_merge_config merge;
};

/* Opens the tool's files and its output, merges, and commits the output. */
MR_MUST_CHECK int mr_merge_files(struct mr_tool *tool, const struct mr_merging *request,
                                 struct mr_error *err);
