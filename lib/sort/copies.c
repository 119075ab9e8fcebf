#include "sort/copies.h"

#include "base/memory.h"
#include "base/simd.h"

/* At a third, source code, in which nearly half of the lines repeat, sorted a quarter slower. */
#define PAYING_SHARE 0.6

/* A few repeats, spread over many lines, mean that the lines are drawn evenly from a set that a
 * table may hold; but only a long input makes up for filling it. */
bool mr_copies_may_pay(struct mr_repetition sample, uint64_t input_bytes)
{
    bool is_long = input_bytes == 0 || input_bytes >= 64 * MR_MIB;
    bool even = sample.seconds >= sample.repeats / 2 && sample.repeats >= 1.0 / 256;
    return sample.repeats >= 0.45 || (is_long && even);
}

struct mr_copies *mr_copies_new(size_t memory_bytes, bool passes_first, struct mr_error *err)
{
    struct mr_copies *copies = mr_alloc(1, sizeof *copies, err);
    if (!copies || !(copies->table = mr_key_table_new(1, memory_bytes, err))) {
        free(copies);
        return NULL;
    }
    copies->payoff.paying_share = PAYING_SHARE;
    copies->passes_first = passes_first;
    return copies;
}

void mr_copies_free(struct mr_copies *copies)
{
    if (copies)
        mr_key_table_free(copies->table);
    free(copies);
}

int mr_copies_weed(struct mr_copies *copies, struct mr_batch *batch, struct mr_error *err)
{
    const struct mr_batch all = *batch;
    if (mr_payoff_rests(&copies->payoff, all.count))
        return 0;
    struct mr_found found;
    if (mr_key_table_find(copies->table, &all, &found, err) < 0)
        return -1;
#pragma GCC unroll 4
    for (size_t i = 0; i < all.count; i++)
        ++*found.cells[i];
    size_t kept = 0;
    for (size_t at = 0; (found.full || copies->passes_first) && at < all.count; at += 64) {
        uint64_t fresh = mr_match64((const uint8_t *)found.fresh + at, true);
        for (; fresh; fresh &= fresh - 1)
            copies->records[kept++] = all.records[at + mr_lowest_bit(fresh)];
    }
    *batch = (struct mr_batch){copies->records, kept, .origin = NULL};
    copies->lookups += all.count;
    return mr_payoff_review(&copies->payoff, copies->table, &found) ||
           copies->lookups > UINT32_MAX - MR_BATCH_RECORDS;
}

struct mr_batch mr_copies_take(struct mr_copies *copies)
{
    struct mr_slice keys[MR_BATCH_RECORDS];
    int64_t *cells[MR_BATCH_RECORDS];
    size_t kept = 0, count;
    while (kept == 0 && (count = mr_key_table_list(copies->table, &copies->cursor, keys, cells))) {
        for (size_t i = 0; i < count; i++) {
            copies->records[kept] = (struct mr_record){keys[i], MR_EMPTY_SLICE};
            copies->counts[kept] = (uint32_t)*cells[i] - copies->passes_first;
            kept += copies->counts[kept] > 0;
        }
    }
    if (kept == 0) {
        mr_key_table_clear(copies->table);
        copies->cursor = copies->lookups = 0;
    }
    return (struct mr_batch){copies->records, kept, .origin = NULL};
}
