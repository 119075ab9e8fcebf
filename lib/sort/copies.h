/* copies.h - count the copies of a line instead of sorting them.
 *
 * The first of each line that a thread meets goes on as any other. Its later copies are counted in
 * a hash table, and follow as one item that says how many it stands for. Threads: one.
 */
#pragma once

#include "record/payoff.h"
#include "sort/buckets.h"

struct mr_copies {
    struct mr_key_table *table;
    struct mr_payoff payoff;
    uint64_t lookups; /* since it was emptied: no count may outgrow an item's 32 bits */
    size_t cursor;
    struct mr_record records[MR_BATCH_RECORDS];
    uint32_t counts[MR_BATCH_RECORDS];
};

/* Whether a table is worth trying on such input. 0 bytes stand for an unknown amount. */
bool mr_copies_may_pay(struct mr_repetition sample, uint64_t input_bytes);

struct mr_copies *mr_copies_new(size_t memory_bytes, struct mr_error *err);
void mr_copies_free(struct mr_copies *copies); /* accepts NULL */

/* Leaves in the batch only the records that are not copies. Returns 1 if the table is due to be
 * emptied, once that batch is dealt; else 0, or -1. */
MR_MUST_CHECK int mr_copies_weed(struct mr_copies *copies, struct mr_batch *batch,
                                 struct mr_error *err);

/* Lists the next records that had copies, with their number in `counts`. An empty batch means that
 * the table is now empty. */
struct mr_batch mr_copies_take(struct mr_copies *copies);
