/* store.h - the items of a set of buckets, in memory while they fit and on disk beyond that.
 *
 * Each slab becomes a run: its items grouped by bucket, with an index. Runs are kept in input
 * order, so a bucket is its slice of each run in turn, and that makes the sort stable. To free
 * memory, neighbouring runs are joined into one run on disk. Nothing in a store is sorted.
 *
 * Order:   new, add and extend..., then any reading and evicting, free.
 * Threads: any number may add, or evict, or read, but not a mixture.
 */
#pragma once

#include "sort/arena.h"
#include "sort/slab.h"
#include "spill/spill.h"

/* What all the stores of one sort share. */
struct mr_pool {
    struct mr_layout layout;
    const struct mr_spill_config *spill;
    unsigned spill_files;    /* of each store, and so how many threads can spill at once */
    size_t generation_bytes; /* how much one spill writes */
    bool spill_early;        /* before memory is full, so that reading need not stop */

    pthread_mutex_t lock; /* guards the rest, and every store */
    pthread_cond_t changed;
    struct mr_arena arena;
    size_t limit_bytes;
    bool cancelled;
};

void mr_pool_cancel(struct mr_pool *pool);

/* Where a slab stands in the input. A turn is one or more parts, all of which must be added. */
struct mr_slab_position {
    uint64_t turn;
    uint32_t part;
    bool ends_turn;
};

struct mr_store;

/* Takes over the buckets, even on failure. */
struct mr_store *mr_store_new(struct mr_pool *pool, struct mr_buckets *buckets,
                              struct mr_error *err);
void mr_store_free(struct mr_store *store); /* accepts NULL */
struct mr_buckets *mr_store_buckets(struct mr_store *store);
/* How many turns it holds, while none is being added. */
uint64_t mr_store_turns(const struct mr_store *store);

MR_MUST_CHECK int mr_store_add(struct mr_store *store, struct mr_slab *slab,
                               struct mr_slab_position position, struct mr_spiller *spiller,
                               struct mr_error *err);

/* As mr_buckets_extend, while no other thread uses the store. */
MR_MUST_CHECK int mr_store_extend(struct mr_store *store, enum mr_end end, struct mr_slice splitter,
                                  struct mr_error *err);

/* Spills until the pool uses at most `limit_bytes`, or this store has nothing left in memory.
 * Buckets before `first_bucket` are dropped. */
MR_MUST_CHECK int mr_store_evict(struct mr_store *store, size_t limit_bytes, size_t first_bucket,
                                 struct mr_spiller *spiller, struct mr_error *err);

/* Start with only the first three set. */
struct mr_bucket_cursor {
    struct mr_store *store;
    size_t bucket;
    bool is_last; /* to read this bucket or any before it, so runs with nothing more are freed */
    size_t run;
    uint64_t frames[2]; /* what is left of the previous run, if that is on disk */
    uint64_t done_bytes;
};

/* Appends whole items to `to` until it holds about `enough_bytes`: 1, or 0 if none were left. */
MR_MUST_CHECK int mr_store_read(struct mr_bucket_cursor *cursor, struct mr_spiller *spiller,
                                struct mr_buffer *to, size_t enough_bytes, struct mr_error *err);

/* Some whole items, which stay where they are until the store next changes. */
struct mr_piece {
    struct mr_spill_file *file; /* NULL if they are in memory */
    union {
        uint64_t frame;
        struct mr_slice items;
    };
};

/* Only a piece on disk is copied, into `frame`. */
MR_MUST_CHECK int mr_piece_load(struct mr_piece piece, struct mr_spiller *spiller,
                                struct mr_buffer *frame, struct mr_slice *items,
                                struct mr_error *err);
/* Finds and loads the next piece: 1, or 0 if none was left. */
MR_MUST_CHECK int mr_store_visit(struct mr_bucket_cursor *cursor, struct mr_spiller *spiller,
                                 struct mr_buffer *frame, struct mr_piece *piece,
                                 struct mr_slice *items, struct mr_error *err);

/* Gives back the disk space of the buckets before `bucket`. */
MR_MUST_CHECK int mr_store_release(struct mr_store *store, size_t bucket, struct mr_error *err);
