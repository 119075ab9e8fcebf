#include "sort/store.h"

#include "base/array.h"
#include "base/simd.h"
#include "sort/run.h"

enum { PART_BITS = 24, READ_PARTS = 64 };

struct disk {
    struct mr_spill_file *file; /* NULL until it is needed */
    bool busy;
};

struct mr_store {
    struct mr_pool *pool;
    struct mr_buckets buckets;
    struct mr_run *runs; /* by position */
    size_t run_count, run_capacity;
    size_t promised_runs; /* have memory, and are not yet listed */
    unsigned spills_under_way;
    size_t generations;
    struct disk disks[];
};

void mr_pool_cancel(struct mr_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->cancelled = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

struct mr_store *mr_store_new(struct mr_pool *pool, struct mr_buckets *buckets,
                              struct mr_error *err)
{
    struct mr_store *store =
        mr_alloc(1, sizeof *store + pool->spill_files * sizeof(struct disk), err);
    if (!store) {
        mr_buckets_free(buckets);
        return NULL;
    }
    store->pool = pool;
    store->buckets = *buckets;
    return store;
}

void mr_store_free(struct mr_store *store)
{
    if (!store)
        return;
    for (size_t i = 0; i < store->run_count; i++)
        if (store->runs[i].segment)
            mr_arena_give_back(&store->pool->arena, store->runs[i].segment);
    for (size_t i = 0; i < store->pool->spill_files; i++)
        mr_spill_close(store->disks[i].file);
    mr_buckets_free(&store->buckets);
    free(store->runs);
    free(store);
}

struct mr_buckets *mr_store_buckets(struct mr_store *store)
{
    return &store->buckets;
}

uint64_t mr_store_turns(const struct mr_store *store)
{
    return store->run_count ? store->runs[store->run_count - 1].next_position >> PART_BITS : 0;
}

/* The first run that is not before the position. New runs belong near the end. */
static size_t find_run(const struct mr_store *store, uint64_t position)
{
    size_t at = store->run_count;
    while (at > 0 && store->runs[at - 1].position >= position)
        at--;
    return at;
}

static bool follows(const struct mr_run *run)
{
    return run[-1].next_position == run->position;
}

/* Puts one run in place of `count`, which may be none. */
static void replace_runs(struct mr_store *store, size_t first, size_t count, struct mr_run run)
{
    memmove(store->runs + first + 1, store->runs + first + count,
            (store->run_count - first - count) * sizeof run);
    store->runs[first] = run;
    store->run_count += 1 - count;
}

/* An empty run only closes a gap, which the run before it can do. */
static void absorb_if_empty(struct mr_store *store, size_t at)
{
    const struct mr_run *run = store->runs + at;
    if (at == 0 || at >= store->run_count || run->segment || run->file || run->spilling ||
        !follows(run))
        return;
    struct mr_run before = run[-1];
    before.next_position = run->next_position;
    replace_runs(store, at - 1, 2, before);
}

/* Finds the oldest runs in memory that are consecutive. Returns how many. */
static size_t choose_generation(const struct mr_store *store, size_t *first)
{
    const struct mr_run *runs = store->runs;
    size_t at = 0;
    while (at < store->run_count && (!runs[at].segment || runs[at].spilling))
        at++;
    *first = at;
    for (size_t bytes = 0; at < store->run_count && bytes < store->pool->generation_bytes; at++) {
        if (!runs[at].segment || runs[at].spilling || (at > *first && !follows(&runs[at])))
            break;
        bytes += runs[at].bytes;
    }
    return at - *first;
}

static struct disk *next_free_disk(struct mr_store *store)
{
    for (size_t tries = 0; tries < store->pool->spill_files; tries++) {
        struct disk *disk = &store->disks[store->generations++ % store->pool->spill_files];
        if (!disk->busy)
            return disk;
    }
    return NULL;
}

static void commit_generation(struct mr_store *store, size_t count, struct mr_run spilled)
{
    size_t first = find_run(store, spilled.position);
    uint64_t records = 0;
    for (size_t i = first; i < first + count; i++) {
        records += store->runs[i].count;
        mr_arena_give_back(&store->pool->arena, store->runs[i].segment);
    }
    spilled.next_position = store->runs[first + count - 1].next_position;
    replace_runs(store, first, count, spilled);
    mr_meter_count(store->pool->spill->meter, "spilled_records", records);
}

/* Holds the lock, except while it writes. Returns 1, or 0 if nothing can be spilled just now. */
static int spill_generation(struct mr_store *store, size_t first_bucket, struct mr_spiller *spiller,
                            struct mr_error *err)
{
    struct mr_pool *pool = store->pool;
    size_t first, count = choose_generation(store, &first);
    struct disk *disk = count > 0 ? next_free_disk(store) : NULL;
    if (!disk)
        return 0;
    if (!disk->file &&
        !(disk->file = mr_spill_open(pool->spill, (size_t)(disk - store->disks), err)))
        return -1;
    struct mr_run *runs = mr_alloc(count, sizeof *runs, err); /* the list moves as it grows */
    if (!runs)
        return -1;
    for (size_t i = 0; i < count; i++) {
        store->runs[first + i].spilling = true;
        runs[i] = store->runs[first + i];
    }
    disk->busy = true;
    store->spills_under_way++;

    pthread_mutex_unlock(&pool->lock);
    struct mr_run spilled = {.position = runs->position, .file = disk->file};
    int result = mr_runs_write(pool->layout, runs, count, first_bucket, store->buckets.count,
                               &spilled, spiller, err);
    free(runs);
    pthread_mutex_lock(&pool->lock);

    if (result < 0)
        return -1;
    commit_generation(store, count, spilled);
    disk->busy = false;
    store->spills_under_way--;
    pthread_cond_broadcast(&pool->changed);
    return 1;
}

/* Holds the lock. Gives up, and lets the limit be passed, when the store has nothing to free. */
static int make_room(struct mr_store *store, size_t size, size_t limit_bytes, size_t first_bucket,
                     struct mr_spiller *spiller, struct mr_error *err)
{
    struct mr_pool *pool = store->pool;
    while (!pool->cancelled) {
        if ((size ? mr_arena_used_after(&pool->arena, size) : pool->arena.used_bytes) <=
            limit_bytes)
            return 0;
        int spilled = spill_generation(store, first_bucket, spiller, err);
        if (spilled < 0)
            return -1;
        if (spilled == 0 && store->spills_under_way == 0 && store->promised_runs == 0)
            return 0;
        if (spilled == 0)
            pthread_cond_wait(&pool->changed, &pool->lock);
    }
    return mr_fail(err, MR_ERR_CANCELLED, "cancelled");
}

int mr_store_evict(struct mr_store *store, size_t limit_bytes, size_t first_bucket,
                   struct mr_spiller *spiller, struct mr_error *err)
{
    pthread_mutex_lock(&store->pool->lock);
    int result = make_room(store, 0, limit_bytes, first_bucket, spiller, err);
    pthread_mutex_unlock(&store->pool->lock);
    return result;
}

/* Holds the lock. After this, listing the run cannot fail. */
static int promise_run(struct mr_store *store, struct mr_error *err)
{
    struct mr_run *runs = mr_array_grow(store->runs, store->run_count + store->promised_runs,
                                        &store->run_capacity, sizeof *runs, err);
    if (!runs)
        return -1;
    store->runs = runs;
    store->promised_runs++;
    return 0;
}

/* Holds the lock, except while it copies. */
static int fill_run(struct mr_store *store, struct mr_slab *slab, struct mr_run *run,
                    struct mr_spiller *spiller, struct mr_error *err)
{
    struct mr_pool *pool = store->pool;
    size_t bucket_count = store->buckets.count;
    size_t index_bytes = mr_round_up((bucket_count + 1) * sizeof(uint32_t), 64);
    size_t size = mr_round_up(index_bytes + run->bytes + MR_SLACK, 64);
    if (make_room(store, size, pool->limit_bytes, 0, spiller, err) < 0 ||
        promise_run(store, err) < 0)
        return -1;
    uint8_t *memory = mr_arena_take(&pool->arena, size, &run->segment, err);
    if (!memory)
        return -1;
    for (size_t i = 0; i < bucket_count; i++) {
        store->buckets.list[i].count += slab->tallies[i].count;
        store->buckets.list[i].bytes += slab->tallies[i].bytes;
    }

    pthread_mutex_unlock(&pool->lock);
    uint32_t *offsets = (uint32_t *)(void *)memory;
    MR_SIMD_CALL(mr_slab_arrange)(slab, bucket_count, offsets, memory + index_bytes);
    run->bucket_count = (uint32_t)bucket_count;
    run->offsets = offsets;
    run->items = memory + index_bytes;
    pthread_mutex_lock(&pool->lock);
    return 0;
}

int mr_store_add(struct mr_store *store, struct mr_slab *slab, struct mr_slab_position position,
                 struct mr_spiller *spiller, struct mr_error *err)
{
    struct mr_pool *pool = store->pool;
    struct mr_run run = {
        .position = position.turn << PART_BITS | position.part,
        .count = (uint32_t)slab->count,
        .bytes = (uint32_t)mr_slab_bytes(slab),
    };
    run.next_position = position.ends_turn ? (position.turn + 1) << PART_BITS : run.position + 1;

    pthread_mutex_lock(&pool->lock);
    int result = run.count ? fill_run(store, slab, &run, spiller, err) : promise_run(store, err);
    if (result == 0) {
        size_t at = find_run(store, run.position);
        replace_runs(store, at, 0, run);
        store->promised_runs--;
        absorb_if_empty(store, at + 1);
        absorb_if_empty(store, at);
        pthread_cond_broadcast(&pool->changed);
        if (pool->spill_early && store->spills_under_way == 0 &&
            pool->arena.used_bytes > pool->limit_bytes - pool->limit_bytes / 8)
            result = spill_generation(store, 0, spiller, err);
    }
    pthread_mutex_unlock(&pool->lock);
    return result < 0 ? -1 : 0;
}

int mr_store_extend(struct mr_store *store, enum mr_end end, struct mr_slice splitter,
                    struct mr_error *err)
{
    if (mr_buckets_at_end(&store->buckets, end) == 0)
        for (size_t i = 0; i < store->run_count; i++)
            store->runs[i].first_bucket++;
    mr_meter_count(store->pool->spill->meter, "buckets_added", 1);
    return mr_buckets_extend(&store->buckets, end, splitter, err);
}

static void free_spent_runs(struct mr_bucket_cursor *cursor, size_t first)
{
    struct mr_store *store = cursor->store;
    pthread_mutex_lock(&store->pool->lock);
    for (struct mr_run *run = store->runs + first; run < store->runs + cursor->run; run++) {
        if (run->segment && run->offsets[mr_run_entry(run, cursor->bucket + 1)] == run->bytes) {
            mr_arena_give_back(&store->pool->arena, run->segment);
            run->segment = NULL;
        }
    }
    pthread_mutex_unlock(&store->pool->lock);
}

/* Takes slices from the runs in memory that come next: at least one, and then those that fit. */
static int read_memory(struct mr_bucket_cursor *cursor, struct mr_buffer *to, size_t room,
                       struct mr_error *err)
{
    const struct mr_store *store = cursor->store;
    struct mr_slice parts[READ_PARTS];
    size_t count = 0, bytes = 0, first = cursor->run;
    for (; count < READ_PARTS && bytes < room && cursor->run < store->run_count; cursor->run++) {
        const struct mr_run *run = &store->runs[cursor->run];
        if (run->file)
            break;
        struct mr_slice slice = mr_run_slice(run, cursor->bucket);
        if (slice.size > 0)
            parts[count++] = slice;
        bytes += slice.size;
    }
    if (mr_buffer_reserve(to, bytes, err) < 0)
        return -1;
    mr_copy_parts(to->data + to->size, parts, count);
    to->size += bytes;
    if (cursor->is_last)
        free_spent_runs(cursor, first);
    return 0;
}

/* The indexes on disk have no checksums, but a wrong one makes the bucket the wrong size. */
static int check_complete(const struct mr_bucket_cursor *cursor, struct mr_error *err)
{
    const struct mr_store *store = cursor->store;
    if (cursor->done_bytes == store->buckets.list[cursor->bucket].bytes)
        return 0;
    const struct disk *disk = store->disks;
    while (!disk->file)
        disk++;
    return mr_spill_damaged(disk->file, err);
}

enum place { NOWHERE, IN_MEMORY, ON_DISK };

/* Moves on until the cursor is in a frame or at a run in memory. Returns which, or -1. */
static int find_next(struct mr_bucket_cursor *cursor, struct mr_error *err)
{
    const struct mr_store *store = cursor->store;
    for (; cursor->frames[0] >= cursor->frames[1]; cursor->run++) {
        if (cursor->run == store->run_count)
            return check_complete(cursor, err) < 0 ? -1 : NOWHERE;
        const struct mr_run *run = &store->runs[cursor->run];
        if (mr_run_slice(run, cursor->bucket).size > 0)
            return IN_MEMORY;
        size_t entry = mr_run_entry(run, cursor->bucket);
        if (run->file && entry < mr_run_entry(run, cursor->bucket + 1) &&
            mr_spill_read_index(run->file, run->index, entry, cursor->frames, err) < 0)
            return -1;
    }
    return ON_DISK;
}

int mr_store_read(struct mr_bucket_cursor *cursor, struct mr_spiller *spiller, struct mr_buffer *to,
                  size_t enough_bytes, struct mr_error *err)
{
    const struct mr_run *runs = cursor->store->runs;
    size_t first = to->size;
    for (int place; to->size < enough_bytes && (place = find_next(cursor, err)) != NOWHERE;) {
        size_t before = to->size;
        if (place < 0 ||
            (place == ON_DISK
                 ? mr_spill_read(runs[cursor->run - 1].file, spiller, &cursor->frames[0], to, err)
                 : read_memory(cursor, to, enough_bytes - before, err)) < 0)
            return -1;
        cursor->done_bytes += to->size - before;
    }
    return to->size > first;
}

/* Moves piece->frame on to the next. */
static int load_piece(struct mr_piece *piece, struct mr_spiller *spiller, struct mr_buffer *frame,
                      struct mr_slice *items, struct mr_error *err)
{
    frame->size = 0;
    if (piece->file && mr_spill_read(piece->file, spiller, &piece->frame, frame, err) < 0)
        return -1;
    *items = piece->file ? mr_buffer_slice(frame) : piece->items;
    return 0;
}

int mr_piece_load(struct mr_piece piece, struct mr_spiller *spiller, struct mr_buffer *frame,
                  struct mr_slice *items, struct mr_error *err)
{
    return load_piece(&piece, spiller, frame, items, err);
}

int mr_store_visit(struct mr_bucket_cursor *cursor, struct mr_spiller *spiller,
                   struct mr_buffer *frame, struct mr_piece *piece, struct mr_slice *items,
                   struct mr_error *err)
{
    const struct mr_run *runs = cursor->store->runs;
    int place = find_next(cursor, err);
    if (place <= NOWHERE)
        return place;
    if (place == ON_DISK)
        *piece = (struct mr_piece){runs[cursor->run - 1].file, .frame = cursor->frames[0]};
    else
        *piece = (struct mr_piece){.items = mr_run_slice(&runs[cursor->run++], cursor->bucket)};
    struct mr_piece next = *piece;
    if (load_piece(&next, spiller, frame, items, err) < 0)
        return -1;
    if (place == ON_DISK)
        cursor->frames[0] = next.frame;
    cursor->done_bytes += items->size;
    return 1;
}

int mr_store_release(struct mr_store *store, size_t bucket, struct mr_error *err)
{
    for (size_t i = 0; bucket > 0 && i < store->run_count; i++) {
        const struct mr_run *run = &store->runs[i];
        uint64_t first[2], last[2];
        size_t entries = mr_run_entry(run, bucket);
        if (!run->file || entries == 0)
            continue;
        if (mr_spill_read_index(run->file, run->index, 0, first, err) < 0 ||
            mr_spill_read_index(run->file, run->index, entries - 1, last, err) < 0)
            return -1;
        mr_spill_release(run->file, first[0], last[1]);
    }
    return 0;
}
