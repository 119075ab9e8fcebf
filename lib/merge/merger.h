/* merger.h - one pass of a merge: up to MR_MAX_FAN_IN sources as one, on any number of threads. */
#pragma once

#include "merge/merge.h"

struct mr_merger_input {
    struct mr_source *source;
    bool is_run; /* from an earlier pass: if repeats are counted, its values are the counts */
};

/* The sources and the config are borrowed. The config's limit is left to the caller. */
struct mr_source *mr_merger_open(const struct mr_merger_input *inputs, size_t count,
                                 const struct mr_merge_config *config, size_t chunk_bytes,
                                 struct mr_error *err);
