/* feed.h - turn one input into chunks: encode its records, check their order and rank them.
 *
 * Where repeats are dropped or counted, those within the input are already gone from its chunks.
 * Threads: one at a time.
 */
#pragma once

#include "base/cpu.h"
#include "merge/chunk.h"
#include "merge/merge.h"

struct mr_feed {
    const struct mr_merge_config *config;
    struct mr_chunk_pool *pool;
    struct mr_source *source;
    struct mr_encoder *encoder; /* NULL if the order has no codes */
    size_t number;
    bool is_run; /* from an earlier pass: if repeats are counted, its values are the counts */

    /* The rest starts as zeros. */
    struct mr_chunk *latest; /* holds a reference */
    struct mr_batch batch;
    size_t used; /* of the batch */
    struct mr_slice codes[MR_BATCH_RECORDS];
};

/* The next chunk, with a reference for the caller. Only one that ends the input can be empty. */
MR_SIMD_DECLARE(struct mr_chunk *, mr_feed_next, (struct mr_feed * feed, struct mr_error *err));
