/* partitioner.h - the built-in rules that say which part a record belongs to.
 *
 * Hash and range look at a key's code, or at its bytes if the order has no codes, so keys that the
 * order calls equal stay together.
 *
 * Threads: a partitioner is shared. Each thread has its own encoder.
 */
#pragma once

#include "key/order.h"
#include "partition/points.h"

struct mr_partitioner;

/* `spec` is hash, range, hadoop or hadoop-fields:SPEC. The order is borrowed. */
struct mr_partitioner *mr_partitioner_new(const char *spec, const struct mr_order *order,
                                          uint32_t part_count, struct mr_error *err);
void mr_partitioner_free(struct mr_partitioner *partitioner); /* accepts NULL */

/* Range needs this before it assigns. The points are borrowed, and fewer than the parts. */
MR_MUST_CHECK int mr_partitioner_set_points(struct mr_partitioner *partitioner,
                                            const struct mr_points *points, struct mr_error *err);

/* Sets parts[i] for each record. `encoder` is NULL if the order has no codes. */
MR_MUST_CHECK int mr_partitioner_assign(const struct mr_partitioner *partitioner,
                                        struct mr_encoder *encoder, const struct mr_batch *batch,
                                        uint32_t *parts, struct mr_error *err);
