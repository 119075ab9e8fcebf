/* tree.h - a loser tree that merges one piece: a stretch of the chunks of each input.
 * Threads: one. */
#pragma once

#include "base/cpu.h"
#include "merge/chunk.h"
#include "record/repeats.h"

enum { MR_COUNT_DIGITS = 20 };

struct mr_span { /* entries lie in memory last to first */
    const struct mr_ranked *next, *stop;
    const uint8_t *bytes;
};

struct mr_cursor {
    struct mr_span now;  /* empty if the input has no part in the piece */
    struct mr_span then; /* may be empty */
    size_t leaf;
};

struct mr_tree {
    enum mr_repeats repeats;
    bool descending;
    size_t input_count;
    struct mr_cursor *cursors; /* one for each input */

    size_t leaves; /* a power of two */
    /* The winner's rank, then those of the losers as a heap. The second half is for building. */
    uint64_t nodes[2 * MR_MAX_FAN_IN];
    struct mr_record records[MR_BATCH_RECORDS];
    uint8_t counts[MR_BATCH_RECORDS * MR_COUNT_DIGITS + MR_SLACK];
};

/* Once the cursors' spans are set. */
MR_SIMD_DECLARE(void, mr_tree_build, (struct mr_tree * tree));
/* Puts the piece's next records in `records` and returns their count, which is 0 at its end. */
MR_SIMD_DECLARE(size_t, mr_tree_pop, (struct mr_tree * tree));
