/* copies.h - count the copies of a line instead of sorting them.
 *
 * Lines are counted in a hash table, and follow later as one item that says how many it stands for.
 * Where a line's place in the input may matter, its first copy goes on at once. Threads: one.
 */
#pragma once

#include "record/payoff.h"
#include "sort/buckets.h"

struct mr_copies {
    struct mr_key_table *table;
    struct mr_payoff payoff;
    bool passes_first;
    uint64_t lookups; /* since it was emptied: no count may outgrow an item's 32 bits */
    size_t cursor;
    struct mr_record records[MR_BATCH_RECORDS];
    uint32_t counts[MR_BATCH_RECORDS];
};

/* Whether a table is worth trying on such input. 0 bytes stand for an unknown amount. */
bool mr_copies_may_pay(struct mr_repetition sample, uint64_t input_bytes);

struct mr_copies *mr_copies_new(size_t memory_bytes, bool passes_first, struct mr_error *err);
void mr_copies_free(struct mr_copies *copies); /* accepts NULL */

/* Leaves in the batch only the records that the table has not taken. Returns 1 if the table is due
 * to be emptied, once that batch is dealt; else 0, or -1. */
MR_MUST_CHECK int mr_copies_weed(struct mr_copies *copies, struct mr_batch *batch,
                                 struct mr_error *err);

/* Lists the next records that it has taken, with their number in `counts`. An empty batch means
 * that the table is now empty. */
struct mr_batch mr_copies_take(struct mr_copies *copies);
