/* reduce.h - a stage that checks the order of sorted records and runs a built-in reducer on each
 * group. It has clones, unless the reducer or the memory allows only one thread. */
#pragma once

#include "task/fold.h"
#include "task/groups.h"

struct mr_reduce_config {
    struct mr_fold_config fold;
    struct mr_grouping grouping;
    size_t memory_bytes;
    unsigned threads;
    struct mr_meter *meter; /* given the count of groups */
};

/* The config and `next` are borrowed. Lowers config->threads to the handles that it may have. */
struct mr_sink *mr_reduce_open(struct mr_reduce_config *config, struct mr_sink *next,
                               struct mr_error *err);
