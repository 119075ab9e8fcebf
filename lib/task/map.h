/* map.h - a whole map task: any mapper and any combiner, between a source and a sink. */
#pragma once

#include "task/mapper.h"
#include "task/user_code.h"

struct mr_map_config {
    struct mr_mapper_config mapper; /* its spec may name user code too */
    const char *combiner;           /* or NULL */
    struct mr_user_config user;     /* its threads, memory and meter serve built-ins too */
};

/* Checks the names of built-ins, and runs nothing. `combiner` may be NULL. */
MR_MUST_CHECK int mr_map_check(const char *mapper, const char *combiner, struct mr_error *err);

/* What the task's output is like, and whether it is just the input's records. Refuses an input
 * that the task cannot read. */
MR_MUST_CHECK int mr_map_shape(const struct mr_map_config *config, struct mr_shape *shape,
                               bool *unchanged, struct mr_error *err);

/* The caller finishes the sink. */
MR_MUST_CHECK int mr_map(const struct mr_map_config *config, struct mr_source *source,
                         struct mr_sink *sink, struct mr_error *err);
