/* groups.h - check the order of sorted records, and mark where each group starts. */
#pragma once

#include "key/order.h"
#include "record/source.h"
#include "task/user_code.h"

/* Records must be sorted by `order`. They are in one group while they compare equal under
 * `prefix`, or under `order` if that is NULL. Both are borrowed. */
struct mr_grouping {
    const struct mr_order *order;
    const struct mr_order *prefix;
};

struct mr_groups;

struct mr_groups *mr_groups_new(struct mr_grouping grouping, struct mr_error *err);
void mr_groups_free(struct mr_groups *groups); /* accepts NULL */

/* Returns how many of the batch's first records are in order, or -1, and points `starts` at a flag
 * for each that says whether it starts a group. Disorder is for mr_fail_disorder to word. */
MR_MUST_CHECK ssize_t mr_groups_scan(struct mr_groups *groups, const struct mr_batch *batch,
                                     const bool **starts, struct mr_error *err);
/* How many groups have started. */
uint64_t mr_groups_count(const struct mr_groups *groups);

/* Scans all of a source, which is borrowed. Disorder is MR_ERR_DATA, blamed on its record. */
struct mr_group_reader mr_groups_reader(struct mr_groups *groups, struct mr_source *source);
