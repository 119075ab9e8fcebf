/* gather.h - collect the values of equal keys in a fixed amount of memory, for a user's combiner.
 *
 * Order: add until one is refused, read the groups, clear, and add again.
 */
#pragma once

#include "task/user_code.h"

struct mr_gather;

/* Groups will come in byte order of their keys only if `sorted`. */
struct mr_gather *mr_gather_new(size_t memory_bytes, bool sorted, struct mr_error *err);
void mr_gather_free(struct mr_gather *gather); /* accepts NULL */

/* Returns how many of the records, at most a batch, it had room for; or -1. */
MR_MUST_CHECK ssize_t mr_gather_add(struct mr_gather *gather, const struct mr_record *records,
                                    size_t count, struct mr_error *err);
size_t mr_gather_record_count(const struct mr_gather *gather);

/* Values come in the order in which they were added. */
struct mr_group_reader mr_gather_groups(struct mr_gather *gather);
void mr_gather_clear(struct mr_gather *gather);
