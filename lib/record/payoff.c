#include "record/payoff.h"

#include "base/simd.h"

enum {
    SHORTEST_TRIAL = 4096, /* records, over which a full table's misses are counted */
    FIRST_REVIEW_KEYS = 1 << 16,
    MOST_USEFUL_KEYS = 1 << 24, /* past this, filling a table costs about as much as sorting */
    REST_FACTOR = 16, /* records passed by for each one that has proved not worth hashing */
};

bool mr_payoff_rests(struct mr_payoff *payoff, size_t count)
{
    bool rests = payoff->rest_records > 0;
    payoff->rest_records -= mr_min(payoff->rest_records, count);
    return rests;
}

static bool start_again(struct mr_payoff *payoff, bool paid)
{
    uint64_t wasted =
        paid ? 0 : 2 * mr_min(payoff->wasted_records, MOST_USEFUL_KEYS) + payoff->held_records;
    *payoff = (struct mr_payoff){payoff->paying_share, .wasted_records = wasted,
                                 .rest_records = wasted * REST_FACTOR};
    return true;
}

/* Whether every key that was found was that of the record before. */
static bool has_only_runs(const struct mr_found *found)
{
    for (size_t i = 1; i < found->count; i++)
        if (!found->fresh[i] && found->cells[i] != found->cells[i - 1])
            return false;
    return found->count >= MR_BATCH_RECORDS / 4;
}

/* Each time the keys double, asks whether the table pays or is on course to. Where keys are drawn
 * evenly from K, the share of repeats doubles with the table, n keys come with about n^2 / 2K
 * repeats, and a table pays if it can hold 0.6 K. A share that is low and stays so means a few
 * common keys among many that are unique. */
static bool review_filling(struct mr_payoff *payoff, const struct mr_key_table *table,
                           const struct mr_found *found)
{
    size_t keys = mr_key_table_count(table);
    if (keys < mr_max(2 * payoff->review.keys, FIRST_REVIEW_KEYS))
        return false;
    double share = 1 - (double)(keys - payoff->review.keys) /
                           (double)(payoff->held_records - payoff->review.records);
    double limit = (double)mr_min(mr_key_table_limit(table), MOST_USEFUL_KEYS);
    double repeats = (double)(payoff->held_records - keys);
    bool on_course = share >= 1.4 * payoff->review.repeat_share &&
                     2 * repeats * limit >= 0.6 * (double)keys * (double)keys;
    payoff->review.keys = keys;
    payoff->review.records = payoff->held_records;
    payoff->review.repeat_share = share;
    if (share >= payoff->paying_share)
        return has_only_runs(found) && start_again(payoff, true);
    return !on_course && start_again(payoff, false);
}

static bool review_full(struct mr_payoff *payoff, const struct mr_key_table *table)
{
    size_t keys = mr_key_table_count(table);
    if (payoff->trial_records < mr_max(keys / 16, SHORTEST_TRIAL))
        return false;
    double share = 1 - (double)payoff->trial_misses / (double)payoff->trial_records;
    double filling_share = keys ? 1 - (double)keys / (double)payoff->held_records : 0;
    payoff->trial_records = payoff->trial_misses = 0;
    return (share < payoff->paying_share || share < filling_share) &&
           start_again(payoff, filling_share >= payoff->paying_share);
}

bool mr_payoff_review(struct mr_payoff *payoff, const struct mr_key_table *table,
                      const struct mr_found *found)
{
    if (found->full) {
        payoff->trial_misses += mr_count_bytes(found->fresh, found->count, true);
        payoff->trial_records += found->count;
        return review_full(payoff, table);
    }
    payoff->held_records += found->count;
    return review_filling(payoff, table, found);
}
