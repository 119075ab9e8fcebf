/* aggregate.h - Hadoop's aggregate reducer: each key is FUNCTION:ID, and names what to do. */
#pragma once

#include "task/user_code.h"

/* Writes ID and the result for each group. A combiner keeps the whole key, and writes values that
 * stand for those it read. The caller finishes the sink. */
MR_MUST_CHECK int mr_aggregate_reduce(const struct mr_user_config *config, bool combining,
                                      struct mr_group_reader groups, struct mr_sink *sink,
                                      struct mr_error *err);
