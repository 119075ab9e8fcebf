/* payoff.h - whether hashing keys into a table saves more than it costs.
 *
 * A full table goes on serving the keys that it has, which tend to be the common ones. It is
 * emptied once it misses more often than it did while filling. A table that does not pay is emptied
 * too, and then rests. One that pays only on runs of a key, as in sorted input, is emptied while it
 * is still small and in cache. Start with only `paying_share` set.
 */
#pragma once

#include "record/key_table.h"

struct mr_payoff {
    double paying_share;   /* of records, how many must be repeats for hashing them all to pay */
    uint64_t held_records; /* looked up while the table filled */
    struct {
        size_t keys;
        uint64_t records;
        double repeat_share; /* since the review before */
    } review;
    size_t trial_records, trial_misses; /* that the full table has seen lately */
    uint64_t wasted_records;            /* in vain trials in a row, so that rests grow longer */
    uint64_t rest_records;              /* still to pass by without hashing */
};

/* Whether the next `count` records should pass the table by. */
bool mr_payoff_rests(struct mr_payoff *payoff, size_t count);

/* After each lookup. Returns true if the table must now be emptied. */
bool mr_payoff_review(struct mr_payoff *payoff, const struct mr_key_table *table,
                      const struct mr_found *found);
