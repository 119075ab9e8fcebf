/* rank.h - offset-value codes: a record's place in the order, relative to an earlier record.
 *
 * A record's string (its code, then its key if the order looks at that) is cut into columns of six
 * bytes. Its rank says in which column it first differs from a base record, and what it has there:
 *
 *     6 bits   the column, counted down, so that a longer match ranks lower; 0 if they are equal
 *     48 bits  the column's bytes, inverted in a descending order
 *     10 bits  the number of its input
 *
 * Of two ranks against one base, the lower belongs to the earlier record, and the higher is also
 * the later record's rank against the earlier. So a match in the loser tree is one comparison of
 * integers, however long a prefix the records share. Only where two ranks differ in nothing but
 * the input must the strings be read.
 */
#pragma once

#include "base/slice.h"
#include "base/window.h"

enum {
    MR_RANK_INPUT_BITS = 10,
    MR_MAX_FAN_IN = 1 << MR_RANK_INPUT_BITS,
    MR_RANK_COLUMN_SHIFT = 58,
    MR_RANK_COLUMN_BYTES = 6,
    MR_RANK_COLUMNS = 62, /* the last stands for all that follow */
};

/* `shared` counts the bytes that the string has in common with its base. */
static MR_ALWAYS_INLINE uint64_t mr_rank(struct mr_slice string, size_t shared, bool descending,
                                         uint64_t input)
{
    uint64_t column = mr_min((uint32_t)shared / MR_RANK_COLUMN_BYTES, MR_RANK_COLUMNS - 1);
    size_t start = column * MR_RANK_COLUMN_BYTES;
    uint64_t bytes = (mr_window(string.data + start, string.size - start) ^ -(uint64_t)descending);
    return (MR_RANK_COLUMNS - column) << MR_RANK_COLUMN_SHIFT | bytes >> 16 << MR_RANK_INPUT_BITS |
           input;
}

/* For a record that equals its base. The input is there twice, so that these ranks never tie. */
static MR_ALWAYS_INLINE uint64_t mr_rank_of_repeat(uint64_t input)
{
    return input << MR_RANK_INPUT_BITS | input;
}

/* Added to the rank of a repeat, for a record that only stands in for one (chunk.h). */
#define MR_RANK_STRAY ((uint64_t)1 << (MR_RANK_COLUMN_SHIFT - 1))

/* For a leaf of the tree that has no more records. These never tie either. */
static MR_ALWAYS_INLINE uint64_t mr_rank_of_end(uint64_t leaf)
{
    return UINT64_MAX << MR_RANK_COLUMN_SHIFT | leaf << MR_RANK_INPUT_BITS;
}

static MR_ALWAYS_INLINE bool mr_rank_is_repeat(uint64_t rank)
{
    return rank >> MR_RANK_COLUMN_SHIFT == 0;
}

static MR_ALWAYS_INLINE bool mr_rank_is_end(uint64_t rank)
{
    return rank >= mr_rank_of_end(0);
}

static MR_ALWAYS_INLINE bool mr_ranks_tie(uint64_t a, uint64_t b)
{
    return (a ^ b) < MR_MAX_FAN_IN;
}

static MR_ALWAYS_INLINE size_t mr_rank_input(uint64_t rank)
{
    return rank % MR_MAX_FAN_IN;
}
