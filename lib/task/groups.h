/* groups.h - read sorted records, checking their order and marking where each group starts. */
#pragma once

#include "key/order.h"
#include "record/source.h"
#include "task/user_code.h"

struct mr_groups;

/* The source must be sorted by `order`. Records are in one group while they compare equal under
 * `grouping`, which is `order` itself or a prefix of it. All three are borrowed. */
struct mr_groups *mr_groups_new(struct mr_source *source, const struct mr_order *order,
                                const struct mr_order *grouping, struct mr_error *err);
void mr_groups_free(struct mr_groups *groups); /* accepts NULL */

/* Disorder is MR_ERR_DATA, blamed on its record. */
struct mr_group_reader mr_groups_reader(struct mr_groups *groups);
/* How many groups have started. */
uint64_t mr_groups_count(const struct mr_groups *groups);
