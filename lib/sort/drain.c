/* Sort buckets and write them, each as a turn of the sink. A uniform bucket needs no sorting, so
 * whatever its size it goes out in pieces. */
#include "base/memory.h"
#include "os/threads.h"
#include "sort/sorter.h"

/* Smaller than this, a bucket is sorted by one thread even if the others have nothing to do. */
#define SMALL_BUCKET_COST (2 * MR_MIB)
/* Some kernels write a file's dirty pages out before they punch a hole in it, so spill space is
 * given back early only where there is much of it, and in a few large steps. */
#define RELEASE_FROM_BYTES (256 * MR_MIB)
enum { RELEASE_STEPS = 8 };

struct draining {
    struct mr_sorter *sorter;
    struct mr_store *store;
    const struct mr_bucket *buckets;
    size_t end;
    size_t release_step; /* in buckets; 0 for never */

    pthread_mutex_t lock;           /* guards the rest, and the sorter's sink_turns */
    struct mr_bucket_cursor cursor; /* at the next bucket, or inside it if it is uniform */
    size_t *reading;                /* the bucket that each worker may still be reading */
    unsigned threads;
    size_t released;
};

struct task {
    size_t bucket;
    uint64_t turn;
    size_t release_before; /* 0 for none */
};

static void next_bucket(struct draining *draining)
{
    draining->cursor =
        (struct mr_bucket_cursor){draining->store, draining->cursor.bucket + 1, .run = 0};
}

static size_t due_release(struct draining *draining)
{
    size_t done = draining->end;
    for (unsigned i = 0; i < draining->threads; i++)
        done = mr_min(done, draining->reading[i]);
    size_t step = draining->release_step;
    if (step == 0 || done / step == draining->released / step)
        return 0;
    return draining->released = done;
}

/* Holds the lock. Loads the piece of a uniform bucket. Returns 1, or 0 if no task is left. */
static int claim_task(struct draining *draining, unsigned worker, struct mr_workspace *space,
                      struct task *task, struct mr_error *err)
{
    struct mr_sorter *sorter = draining->sorter;
    bool keep_all = sorter->config->repeats == MR_REPEATS_KEEP;
    for (; draining->cursor.bucket < draining->end; next_bucket(draining)) {
        const struct mr_bucket *bucket = &draining->buckets[draining->cursor.bucket];
        int found = bucket->count > 0 && mr_sorter_wants_more(sorter);
        if (found && bucket->uniform) {
            space->items.size = 0;
            found = mr_store_read(&draining->cursor, sorter->workers[worker].spiller, &space->items,
                                  keep_all ? sorter->plan.shares.turn_bytes / 4 : 1, err);
        }
        if (found < 0)
            return -1;
        if (found) {
            draining->reading[worker] = draining->cursor.bucket;
            *task =
                (struct task){draining->cursor.bucket, sorter->sink_turns++, due_release(draining)};
            if (!bucket->uniform || !keep_all)
                next_bucket(draining);
            return 1;
        }
    }
    return 0;
}

static int run_task(struct draining *draining, const struct mr_sort_worker *worker,
                    struct mr_workspace *space, struct task task, struct mr_error *err)
{
    struct mr_sorter *sorter = draining->sorter;
    const struct mr_bucket *bucket = &draining->buckets[task.bucket];
    if (!bucket->uniform &&
        (mr_workspace_load(space, draining->store, task.bucket, worker->spiller, err) < 0 ||
         mr_workspace_sort(space, sorter->layout, bucket, err) < 0))
        return -1;
    if (mr_sink_begin(worker->sink, task.turn, err) < 0 ||
        mr_emit_bucket(sorter, space, bucket, worker->sink, err) < 0 ||
        mr_sink_end(worker->sink, err) < 0)
        return -1;
    bool in_pieces = bucket->uniform && sorter->config->repeats == MR_REPEATS_KEEP;
    mr_meter_advance(sorter->config->meter, in_pieces ? space->items.size : bucket->bytes);
    return mr_store_release(draining->store, task.release_before, err);
}

static int drain(void *context, unsigned worker, struct mr_error *err)
{
    struct draining *draining = context;
    struct mr_workspace space = {0};
    struct task task;
    int result;
    do {
        pthread_mutex_lock(&draining->lock);
        result = claim_task(draining, worker, &space, &task, err);
        pthread_mutex_unlock(&draining->lock);
        if (result > 0 &&
            run_task(draining, &draining->sorter->workers[worker], &space, task, err) < 0)
            result = -1;
    } while (result > 0);
    mr_workspace_free(&space);
    return result;
}

static void cancel_drain(void *context)
{
    struct draining *draining = context;
    mr_sink_cancel(draining->sorter->workers->sink);
}

struct eviction {
    struct mr_sorter *sorter;
    struct mr_store *store;
    size_t limit_bytes, first_bucket;
};

static int evict(void *context, unsigned worker, struct mr_error *err)
{
    const struct eviction *eviction = context;
    return mr_store_evict(eviction->store, eviction->limit_bytes, eviction->first_bucket,
                          eviction->sorter->workers[worker].spiller, err);
}

static void cancel_eviction(void *context)
{
    const struct eviction *eviction = context;
    mr_pool_cancel(&eviction->sorter->pool);
}

int mr_make_room(struct mr_sorter *sorter, struct mr_store *store, size_t first_bucket, size_t size,
                 struct mr_error *err)
{
    struct mr_pool *pool = &sorter->pool;
    struct eviction eviction = {sorter, store, pool->limit_bytes - mr_min(size, pool->limit_bytes),
                                first_bucket};
    if (pool->arena.used_bytes <= eviction.limit_bytes)
        return 0;
    size_t generations = (pool->arena.used_bytes - eviction.limit_bytes) / pool->generation_bytes;
    unsigned threads = (unsigned)mr_min(generations + 1, mr_sorter_threads(sorter, UINT64_MAX));
    return mr_run_workers(threads, evict, cancel_eviction, &eviction, err);
}

struct survey {
    size_t end;         /* the first bucket that is too large to sort */
    uint64_t cost;      /* of those before it */
    size_t space_bytes; /* what a workspace may grow to on them */
    uint64_t all_bytes;
};

static struct survey survey_buckets(const struct mr_sorter *sorter,
                                    const struct mr_buckets *buckets, size_t first)
{
    struct survey survey = {.end = first};
    uint64_t all_count = 0, most_count = 0, most_bytes = 0;
    for (size_t i = 0; i < buckets->count; i++) {
        all_count += buckets->list[i].count;
        survey.all_bytes += buckets->list[i].bytes;
    }
    /* A bucket with much of the work would keep the other threads idle. */
    uint64_t share = mr_bucket_cost(all_count, survey.all_bytes) / 2 / sorter->plan.shares.threads;
    uint64_t most_cost = mr_min(mr_max(share, SMALL_BUCKET_COST), sorter->plan.workspace_bytes);

    for (; survey.end < buckets->count; survey.end++) {
        const struct mr_bucket *bucket = &buckets->list[survey.end];
        uint64_t cost = mr_bucket_cost(bucket->count, bucket->bytes);
        if (!bucket->uniform && cost > most_cost)
            break;
        survey.cost += cost;
        most_count = mr_max(most_count, bucket->uniform ? 0 : bucket->count);
        most_bytes =
            mr_max(most_bytes,
                   mr_min(bucket->bytes, bucket->uniform ? sorter->plan.slab_bytes : UINT64_MAX));
    }
    survey.space_bytes = mr_bucket_cost(most_count, most_bytes);
    return survey;
}

int mr_sorter_open_sinks(struct mr_sorter *sorter, uint64_t work_bytes, struct mr_error *err)
{
    struct mr_sink *sink = sorter->workers->sink;
    unsigned threads =
        sink->ops->clone && !sorter->config->has_limit ? mr_sorter_threads(sorter, work_bytes) : 1;
    for (unsigned i = 1; i < threads; i++)
        if (!sorter->workers[i].sink && !(sorter->workers[i].sink = sink->ops->clone(sink, err)))
            return -1;
    return (int)threads;
}

int mr_drain(struct mr_sorter *sorter, struct mr_store *store, size_t *next, struct mr_error *err)
{
    const struct mr_buckets *buckets = mr_store_buckets(store);
    struct survey survey = survey_buckets(sorter, buckets, *next);
    int opened = mr_sorter_open_sinks(sorter, buckets->count > 1 ? survey.cost : 0, err);
    if (opened < 0)
        return -1;
    unsigned threads = (unsigned)opened;

    size_t needed = mr_min(threads * survey.space_bytes, sorter->pool.limit_bytes);
    if (mr_make_room(sorter, store, *next, needed, err) < 0)
        return -1;
    mr_arena_trim(&sorter->pool.arena, sorter->pool.limit_bytes - needed);

    struct draining draining = {
        .sorter = sorter,
        .store = store,
        .buckets = buckets->list,
        .end = survey.end,
        .release_step = survey.all_bytes >= RELEASE_FROM_BYTES ? buckets->count / RELEASE_STEPS : 0,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .cursor = {store, *next, .run = 0},
        .reading = mr_alloc(threads, sizeof *draining.reading, err),
        .threads = threads,
        .released = *next,
    };
    if (!draining.reading)
        return -1;
    for (unsigned i = 0; i < threads; i++)
        draining.reading[i] = *next;
    int result = mr_run_workers(threads, drain, cancel_drain, &draining, err);
    free(draining.reading);
    *next = survey.end;
    return result;
}
