/* sorter.h - the state of one sort, and its steps. Private to this folder. */
#pragma once

#include <stdatomic.h>

#include "sort/copies.h"
#include "sort/edges.h"
#include "sort/kernel.h"
#include "sort/sort.h"
#include "sort/store.h"

/* plan.c: how the budget is divided. */
struct mr_sort_plan {
    struct mr_sort_shares shares;
    size_t slab_bytes, slab_count; /* what one slab holds */
    size_t pool_bytes;             /* for runs, and for the buckets being sorted */
    size_t segment_bytes, generation_bytes;
    size_t sample_bytes;
    size_t copies_bytes;      /* for each thread's table of copies */
    size_t head_bytes;        /* what is read of a stream before it is sampled */
    size_t workspace_bytes;   /* the most that one thread may use to sort a bucket */
    size_t added_bucket_cost; /* of those that a stream gets as it goes */
};

struct mr_sort_plan mr_sort_plan(const struct mr_sort_config *config, uint64_t input_bytes);
/* How many buckets to ask for. A count of 0 means that the amount is unknown. */
size_t mr_sort_plan_buckets(const struct mr_sort_plan *plan, uint64_t count, uint64_t bytes);

struct mr_sort_worker {
    struct mr_spiller *spiller;
    struct mr_copies *copies; /* NULL unless they are being counted */
    struct mr_sink *sink; /* NULL until the worker first writes; the caller's own for worker 0 */
};

struct mr_sorter {
    const struct mr_sort_config *config;
    struct mr_sort_plan plan;
    struct mr_layout layout;
    struct mr_spill_config spill;
    struct mr_pool pool;
    struct mr_sort_worker *workers;
    atomic_size_t longest_bytes; /* of the items that outgrew a slab */

    struct mr_source *source;
    uint64_t source_turns; /* how many have been dealt */
    bool source_ended;
    struct mr_edges *edges;  /* NULL except while a stream is dealt into many buckets */
    struct mr_cutoff cutoff; /* has no key until a limit has given it one */
    struct mr_buffer cutoff_bytes;

    uint64_t sink_turns;
    uint64_t records_left; /* to write, under a limit */
};

static inline bool mr_sorter_wants_more(const struct mr_sorter *sorter)
{
    return !sorter->config->has_limit || sorter->records_left > 0;
}

/* plan.c: long items cost each thread several copies, so they leave room for fewer threads and
 * fewer runs. */
unsigned mr_sorter_threads(const struct mr_sorter *sorter, uint64_t work_bytes);
void mr_sorter_note_long_item(struct mr_sorter *sorter, size_t size);

/* reader.c: one thread's handle on the source, and the codes of its latest batch. */
struct mr_sort_reader {
    struct mr_source *source;
    struct mr_encoder *encoder; /* NULL for an order without codes */
    struct mr_slice codes[MR_BATCH_RECORDS];
};

/* One for each thread. The first has the source itself, and the others have clones. */
struct mr_sort_reader *mr_sort_readers_open(const struct mr_sorter *sorter, unsigned count,
                                            struct mr_error *err);
void mr_sort_readers_close(struct mr_sort_reader *readers, unsigned count);

/* sample.c: choose buckets for all of the source by probing it. Sets none if the probes fail. */
MR_MUST_CHECK int mr_sample_source(struct mr_sorter *sorter, struct mr_buckets *buckets,
                                   struct mr_error *err);
/* Chooses about `wanted` buckets for what one bucket holds. */
MR_MUST_CHECK int mr_sample_bucket(struct mr_sorter *sorter, struct mr_store *store, size_t bucket,
                                   size_t wanted, struct mr_buckets *buckets, struct mr_error *err);

/* deal.c: add to a store from the source, until it ends or about `enough_bytes` are added. */
MR_MUST_CHECK int mr_deal_source(struct mr_sorter *sorter, struct mr_store *to,
                                 uint64_t enough_bytes, struct mr_error *err);
MR_MUST_CHECK int mr_deal_bucket(struct mr_sorter *sorter, struct mr_store *from, size_t bucket,
                                 struct mr_store *to, struct mr_error *err);
/* Items that are already in memory. */
MR_MUST_CHECK int mr_deal_items(struct mr_sorter *sorter, struct mr_buffer *items,
                                struct mr_store *to, struct mr_error *err);

/* workspace.c: one bucket, or a piece of one, in one thread's memory. */
struct mr_workspace {
    struct mr_buffer items;
    struct mr_entry *entries;
    size_t entry_capacity;
};

MR_MUST_CHECK int mr_workspace_load(struct mr_workspace *space, struct mr_store *store,
                                    size_t bucket, struct mr_spiller *spiller,
                                    struct mr_error *err);
MR_MUST_CHECK int mr_workspace_sort(struct mr_workspace *space, struct mr_layout layout,
                                    const struct mr_bucket *bucket, struct mr_error *err);
/* The end of the sorted entries, from `first` on, whose sort keys are equal. */
size_t mr_workspace_repeats_end(const struct mr_workspace *space, size_t first, size_t count);
void mr_workspace_free(struct mr_workspace *space);

static inline struct mr_item mr_workspace_item(const struct mr_workspace *space,
                                               struct mr_layout layout, size_t rank)
{
    return mr_item_of_body(layout, space->items.data + space->entries[rank].offset);
}

/* emit.c: write a sorted bucket, or a piece of a uniform one, to a sink. */
MR_MUST_CHECK int mr_emit_bucket(struct mr_sorter *sorter, const struct mr_workspace *space,
                                 const struct mr_bucket *bucket, struct mr_sink *sink,
                                 struct mr_error *err);

/* One item, which is the first of `repeats` records unless all are kept. */
MR_MUST_CHECK int mr_emit_item(struct mr_sorter *sorter, struct mr_item item, uint64_t repeats,
                               struct mr_sink *sink, struct mr_error *err);

/* tags.c: write a bucket that is too large to sort but has few items, of at least this on average.
 */
#define MR_TAGGED_ITEM_BYTES (32 * MR_KIB)
bool mr_tags_suit(const struct mr_sorter *sorter, const struct mr_bucket *bucket);
MR_MUST_CHECK int mr_tags_write(struct mr_sorter *sorter, struct mr_store *store, size_t bucket,
                                struct mr_error *err);

/* drain.c: write the buckets from *next on, stopping at one that is too large to sort. */
MR_MUST_CHECK int mr_drain(struct mr_sorter *sorter, struct mr_store *store, size_t *next,
                           struct mr_error *err);
/* Returns how many workers should write that much, each of which then has a sink; or -1. */
MR_MUST_CHECK int mr_sorter_open_sinks(struct mr_sorter *sorter, uint64_t work_bytes,
                                       struct mr_error *err);
/* Spills buckets from `first_bucket` on until the pool has `size` bytes to spare, if it can. */
MR_MUST_CHECK int mr_make_room(struct mr_sorter *sorter, struct mr_store *store,
                               size_t first_bucket, size_t size, struct mr_error *err);

/* select.c: under a limit, read the source into *head while keeping only what can still be
 * written. Stops early if that is too much to keep in memory. */
MR_MUST_CHECK int mr_select(struct mr_sorter *sorter, struct mr_store **head, struct mr_error *err);

/* sort.c: a store with one bucket. */
struct mr_store *mr_sorter_new_head(struct mr_sorter *sorter, struct mr_error *err);
