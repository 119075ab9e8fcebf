/* merging.h - merge sorted files into an output: all of mr-merge, and mr-sort -m. */
#pragma once

#include "cli/keys.h"
#include "cli/resources.h"
#include "format/output.h"
#include "merge/merge.h"

struct mr_merging {
    const char *const *paths;
    size_t path_count;
    struct mr_input_config input;   /* after mr_keys_prepare */
    struct mr_output_config output; /* of its shape, only a format that was asked for */
    const struct mr_key_args *keys;
    bool stable;
    /* Its repeats, limit, check, batch size and spill codec. The rest is filled in. */
    struct mr_merge_config merge;
    const struct mr_resource_args *resources;
    struct mr_meter *meter;
};

/* Opens the inputs and the output, merges, and commits the output. */
MR_MUST_CHECK int mr_merge_files(const struct mr_merging *request, struct mr_error *err);
