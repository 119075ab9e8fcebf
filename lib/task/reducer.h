/* reducer.h - what the name of a built-in reducer, such as "count,sum,top:3", asks for.
 *
 * Partial states come in two forms. If running totals answer every column, a state is those totals
 * as decimal text, separated by tabs, in the order of enum mr_total. Otherwise a state is one of
 * the original values, and combining only drops values that cannot matter.
 */
#pragma once

#include "task/decimal.h"

enum mr_column_kind {
    MR_COLUMN_COUNT,
    MR_COLUMN_SUM,
    MR_COLUMN_MIN,
    MR_COLUMN_MAX,
    MR_COLUMN_MEAN,
    MR_COLUMN_MEDIAN, /* this and those after it need the values themselves */
    MR_COLUMN_FIRST,
    MR_COLUMN_LAST,
    MR_COLUMN_DISTINCT,
    MR_COLUMN_COLLECT,
    MR_COLUMN_TOP,
};

enum mr_total {
    MR_TOTAL_COUNT,
    MR_TOTAL_SUM,
    MR_TOTAL_MIN,
    MR_TOTAL_MAX,
    MR_TOTAL_KINDS,
};

enum {
    MR_MAX_COLUMNS = 32,
    MR_TOTALS_TEXT_BYTES = MR_TOTAL_KINDS * MR_DECIMAL_TEXT_BYTES,
};

struct mr_column {
    enum mr_column_kind kind;
    uint64_t limit; /* the N of top:N */
};

struct mr_reducer {
    const char *name;    /* borrowed */
    size_t column_count; /* 0 for identity */
    struct mr_column columns[MR_MAX_COLUMNS];
    unsigned kinds; /* a bit for each kind of column that there is */
    size_t total_count;
    enum mr_total totals[MR_TOTAL_KINDS]; /* those that the columns need */
    bool needs_numbers;                   /* for a total other than the count */
    bool needs_values;                    /* totals do not answer every column */
};

MR_MUST_CHECK int mr_reducer_parse(const char *spec, struct mr_reducer *reducer,
                                   struct mr_error *err);

static inline bool mr_reducer_has(const struct mr_reducer *reducer, enum mr_column_kind kind)
{
    return reducer->kinds >> kind & 1;
}

static inline bool mr_reducer_has_only(const struct mr_reducer *reducer, enum mr_column_kind kind)
{
    return reducer->kinds == 1U << kind;
}

/* Whether what it keeps of a group grows with the group. */
static inline bool mr_reducer_keeps_many(const struct mr_reducer *reducer)
{
    return mr_reducer_has(reducer, MR_COLUMN_MEDIAN) || reducer->kinds >> MR_COLUMN_DISTINCT;
}

/* Whether a combiner can shrink unsorted records for it. */
bool mr_reducer_combines(const struct mr_reducer *reducer);

/* Refuses a stream whose header says that it holds the partial states of another reducer. */
MR_MUST_CHECK int mr_reducer_check_partial(const char *spec, const char *partial,
                                           struct mr_error *err);

/* Puts the key in front of an error. Returns -1. */
int mr_blame_key(struct mr_slice key, struct mr_error *err);

/* Totals are an array with one number for each of reducer->totals. This makes those of one
 * original value. */
MR_MUST_CHECK int mr_totals_of_value(const struct mr_reducer *reducer, struct mr_slice value,
                                     struct mr_decimal *totals, struct mr_error *err);
MR_MUST_CHECK int mr_totals_of_state(const struct mr_reducer *reducer, struct mr_slice state,
                                     struct mr_decimal *totals, struct mr_error *err);

/* Writes a partial state of at most MR_TOTALS_TEXT_BYTES, and returns its end. */
static MR_ALWAYS_INLINE uint8_t *mr_totals_put(const struct mr_reducer *reducer, uint8_t *to,
                                               const struct mr_decimal *totals)
{
    to = mr_decimal_put(to, totals[0]);
    for (size_t i = 1; i < reducer->total_count; i++) {
        *to++ = '\t';
        to = mr_decimal_put(to, totals[i]);
    }
    return to;
}

/* Folds `number` into one total. Returns false, having changed nothing, if it would not fit. */
static MR_ALWAYS_INLINE bool mr_total_fold(enum mr_total kind, struct mr_decimal *total,
                                           const struct mr_decimal *number)
{
    if (kind == MR_TOTAL_COUNT || kind == MR_TOTAL_SUM)
        return mr_decimal_add(total, number);
    if (mr_decimal_beats(number, total, kind == MR_TOTAL_MAX ? 1 : -1))
        *total = *number;
    return true;
}
