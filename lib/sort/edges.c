#include "sort/edges.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "base/simd.h"
#include "sort/kernel.h"

enum {
    KEPT_BYTES = 256,
    /* Past an eighth of the buckets, each is larger than the last, so that the rest suffice for a
     * thousand times as much. */
    GROWTH_SHARE = 8,
};

struct edge {
    uint64_t cost; /* of the bucket at this end */
    size_t size;
    uint8_t farthest[KEPT_BYTES + MR_SLACK]; /* the start of that key */
};

struct mr_edges {
    size_t most_buckets;
    uint64_t least_cost;
    atomic_bool due;
    pthread_rwlock_t gate; /* written to add a bucket */
    bool broken;           /* adding one has failed */

    pthread_mutex_t lock; /* guards the rest */
    size_t buckets_left;
    uint64_t all_cost;
    struct edge ends[MR_END_COUNT];
};

struct mr_edges *mr_edges_new(size_t most_buckets, uint64_t bucket_cost, struct mr_error *err)
{
    struct mr_edges *edges = mr_alloc(1, sizeof *edges, err);
    if (edges)
        *edges = (struct mr_edges){most_buckets, bucket_cost,
                                   .gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                                   .lock = PTHREAD_MUTEX_INITIALIZER, .buckets_left = most_buckets};
    return edges;
}

void mr_edges_free(struct mr_edges *edges)
{
    free(edges);
}

static MR_ALWAYS_INLINE bool is_beyond(enum mr_end end, struct mr_slice key, struct mr_slice other)
{
    return end == MR_LOW_END ? mr_less_fast(key, other) : mr_less_fast(other, key);
}

static struct mr_slice farthest_key(const struct mr_slab *slab, size_t bucket, enum mr_end end)
{
    const struct mr_layout layout = slab->layout;
    struct mr_slice farthest = MR_EMPTY_SLICE;
    for (size_t i = 0, seen = 0; seen < slab->tallies[bucket].count; i++) {
        if (slab->buckets[i] != bucket)
            continue;
        struct mr_item item = mr_item_at(layout, slab->items.data + slab->starts[i]);
        struct mr_slice key = mr_item_sort_key(layout, item);
        if (seen++ == 0 || is_beyond(end, key, farthest))
            farthest = key;
    }
    return farthest;
}

static bool is_large(const struct mr_edges *edges, enum mr_end end)
{
    uint64_t share = edges->all_cost / edges->most_buckets * GROWTH_SHARE;
    return edges->buckets_left > 0 && edges->ends[end].cost >= mr_max(edges->least_cost, share);
}

static void note_end(struct mr_edges *edges, const struct mr_slab *slab, size_t bucket,
                     enum mr_end end)
{
    struct mr_tally tally = slab->tallies[bucket];
    if (tally.count == 0)
        return;
    struct mr_slice key = farthest_key(slab, bucket, end);
    key.size = mr_min(key.size, KEPT_BYTES);

    struct edge *edge = &edges->ends[end];
    pthread_mutex_lock(&edges->lock);
    if (edge->cost == 0 || is_beyond(end, key, (struct mr_slice){edge->farthest, edge->size}))
        memcpy(edge->farthest, key.data, edge->size = key.size);
    edge->cost += mr_bucket_cost(tally.count, tally.bytes);
    if (is_large(edges, end))
        edges->due = true;
    pthread_mutex_unlock(&edges->lock);
}

void mr_edges_note(struct mr_edges *edges, const struct mr_slab *slab,
                   const struct mr_buckets *buckets)
{
    pthread_mutex_lock(&edges->lock);
    edges->all_cost += mr_bucket_cost(slab->count, mr_slab_bytes(slab));
    pthread_mutex_unlock(&edges->lock);
    for (enum mr_end end = 0; end < MR_END_COUNT; end++)
        note_end(edges, slab, mr_buckets_at_end(buckets, end), end);
}

/* Turns the farthest key into the least that is above every key so far. False if there is none. */
static bool step_above(struct edge *edge)
{
    if (edge->size < KEPT_BYTES) {
        edge->farthest[edge->size++] = 0;
        return true;
    }
    while (edge->size > 0 && ++edge->farthest[edge->size - 1] == 0)
        edge->size--;
    return edge->size > 0;
}

static int add_buckets(struct mr_edges *edges, struct mr_store *store, struct mr_error *err)
{
    for (enum mr_end end = 0; end < MR_END_COUNT; end++) {
        struct edge *edge = &edges->ends[end];
        if (!is_large(edges, end))
            continue;
        if (end == MR_HIGH_END && !step_above(edge)) {
            edges->buckets_left = 0;
            break;
        }
        if (mr_store_extend(store, end, (struct mr_slice){edge->farthest, edge->size}, err) < 0)
            return -1;
        edges->buckets_left--;
        edge->cost = 0;
    }
    return 0;
}

int mr_edges_enter(struct mr_edges *edges, struct mr_error *err)
{
    if (!edges)
        return 0;
    pthread_rwlock_rdlock(&edges->gate);
    if (!edges->broken)
        return 0;
    pthread_rwlock_unlock(&edges->gate);
    return mr_fail(err, MR_ERR_CANCELLED, "cancelled");
}

void mr_edges_leave(struct mr_edges *edges)
{
    if (edges)
        pthread_rwlock_unlock(&edges->gate);
}

int mr_edges_extend(struct mr_edges *edges, struct mr_store *store, struct mr_error *err)
{
    if (!edges || !atomic_exchange(&edges->due, false))
        return 0;
    pthread_rwlock_wrlock(&edges->gate);
    int result = edges->broken ? 0 : add_buckets(edges, store, err);
    edges->broken |= result < 0;
    pthread_rwlock_unlock(&edges->gate);
    return result;
}
