/* checker.h - see that one stream of records is in order, and where its groups start.
 *
 * Threads: one. A checker remembers the last record of the batch before.
 */
#pragma once

#include <sys/types.h>

#include "key/order.h"

struct mr_checker;

/* `strict` takes two equal records as disorder too. The order is borrowed. */
struct mr_checker *mr_checker_new(const struct mr_order *order, bool strict, struct mr_error *err);
void mr_checker_free(struct mr_checker *checker); /* accepts NULL */

/* Returns how many of the batch's first records are in order, or -1 for a key that the order
 * refuses. For those, starts[i] says whether the record differs from the one before it; `starts`
 * may be NULL. Once it has returned less than the batch's count, do not call it again. */
MR_MUST_CHECK ssize_t mr_checker_scan(struct mr_checker *checker, const struct mr_batch *batch,
                                      bool *starts, struct mr_error *err);
/* The codes of the latest batch, as mr_encode gave them; empty ones if the order has none. */
const struct mr_slice *mr_checker_codes(const struct mr_checker *checker);

/* Words the error for a record that is out of order: MR_ERR_DATA, with file and row. Returns -1. */
int mr_fail_disorder(const struct mr_batch *batch, size_t index, struct mr_error *err);
/* The same for the first record, with this key, of the turn that the handle has claimed. */
int mr_fail_disorder_of_turn(struct mr_source *source, struct mr_slice key, struct mr_error *err);
