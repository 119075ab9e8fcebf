/* A thread fills a chunk without the lock, and then waits for the turn before to be queued. It
 * still holds its turn then, so it can say where its first record is, should that prove out of
 * order. */
#include "task/join_feed.h"

#include <pthread.h>

#include "base/memory.h"
#include "base/simd.h"

/* A lone thread's chunks stay in the second cache. */
#define LONE_CHUNK_BYTES (64 * MR_KIB)
#define KEPT_CHUNK_BYTES (2 * MR_MIB)

struct queue {
    struct mr_join_chunk *first, *last;
    size_t queued, filling;
    uint64_t due_turn;
    bool has_last_match;
    struct mr_buffer last_match;
    bool claimed_all;
    enum { SOUND, CLAIM_FAILED, TURN_FAILED } state; /* a failed claim comes after every turn */
    struct mr_error error;
};

struct mr_join_feed {
    unsigned threads;
    size_t memory_bytes;

    pthread_mutex_t lock; /* guards the rest, and the chunks' private members */
    pthread_cond_t changed;
    struct queue queues[MR_SIDES];
    struct mr_join_chunk *spare;
    size_t live_bytes; /* of chunks that are queued or in use */
    bool lead_taken, cancelled;
};

static size_t chunk_bytes(const struct mr_join_chunk *chunk)
{
    return chunk->bytes.capacity + chunk->entries.capacity + chunk->starts.capacity;
}

static void free_chunks(struct mr_join_chunk *chunk)
{
    for (struct mr_join_chunk *next; chunk; chunk = next) {
        next = chunk->next;
        mr_buffer_free(&chunk->bytes);
        mr_buffer_free(&chunk->entries);
        mr_buffer_free(&chunk->starts);
        free(chunk);
    }
}

/* Holds the lock. */
static void recycle(struct mr_join_feed *feed, struct mr_join_chunk *chunk)
{
    bool kept = chunk_bytes(chunk) <= KEPT_CHUNK_BYTES;
    chunk->next = kept ? feed->spare : NULL;
    if (kept)
        feed->spare = chunk;
    else
        free_chunks(chunk);
}

static int append(struct mr_join_chunk *chunk, const struct mr_join_reader *reader,
                  const struct mr_batch *batch, struct mr_error *err)
{
    const struct mr_join_config *config = reader->halves.config;
    const struct mr_record *records = batch->records;
    const struct mr_record *halves =
        config->kind == MR_JOIN_ANTI ? records : reader->halves.records;
    const struct mr_slice *codes = mr_checker_codes(reader->checker);
    const struct mr_order order = *reader->halves.side->order;
    bool keeps_key = reader->halves.side == &config->right &&
                     (config->kind == MR_JOIN_RIGHT || config->kind == MR_JOIN_FULL);
    size_t count = batch->count, size = 0, key_copies = (size_t)order.by_key + keeps_key;
    for (size_t i = 0; i < count; i++)
        size += codes[i].size + key_copies * records[i].key.size + halves[i].key.size +
                halves[i].value.size;
    if (mr_buffer_reserve(&chunk->bytes, size, err) < 0 ||
        mr_buffer_reserve(&chunk->entries, (count + 1) * sizeof(struct mr_join_entry), err) < 0)
        return -1;

    struct mr_join_entry *entry =
        (struct mr_join_entry *)(void *)chunk->entries.data + chunk->count;
    uint8_t *base = chunk->bytes.data, *to = base + chunk->bytes.size;
    for (size_t i = 0; i < count; i++) {
        struct mr_record half = halves[i];
        size_t match_at = (size_t)(to - base);
        if (order.coded)
            to = mr_copy_short(to, codes[i].data, codes[i].size);
        if (order.by_key)
            to = mr_copy_short(to, records[i].key.data, records[i].key.size);
        *entry++ = (struct mr_join_entry){match_at, (size_t)(to - base), (uint32_t)half.key.size,
                                          (uint32_t)half.value.size};
        to = mr_copy_short(to, half.key.data, half.key.size);
        to = mr_copy_short(to, half.value.data, half.value.size);
        if (keeps_key)
            to = mr_copy_short(to, records[i].key.data, records[i].key.size);
    }
    entry->match_at = chunk->bytes.size = (size_t)(to - base);
    chunk->count += count;
    chunk->starts.size = chunk->count;
    chunk->entries.size = chunk->count * sizeof *entry;
    return 0;
}

/* The checker compares a turn's first record with the last of this reader's previous turn. If those
 * are out of order, then so are the two turns, or else an earlier record, whose error wins. */
static int add_batch(struct mr_join_chunk *chunk, struct mr_join_reader *reader,
                     const struct mr_batch *batch, struct mr_error *err)
{
    if (mr_buffer_reserve(&chunk->starts, batch->count, err) < 0 ||
        (chunk->count == 0 && mr_buffer_assign(&reader->first_key, batch->records->key, err) < 0))
        return -1;
    bool *starts = (bool *)chunk->starts.data + chunk->count;
    ssize_t ordered = mr_checker_scan(reader->checker, batch, starts, err);
    if (ordered < 0)
        return -1;
    struct mr_batch sorted = {batch->records, (size_t)ordered, .origin = batch->origin};
    if ((reader->halves.config->kind != MR_JOIN_ANTI &&
         mr_halves_make(&reader->halves, &sorted, err) < 0) ||
        append(chunk, reader, &sorted, err) < 0)
        return -1;
    return sorted.count < batch->count ? mr_fail_disorder(batch, sorted.count, err) : 0;
}

static int fill(struct mr_join_chunk *chunk, struct mr_join_reader *reader, size_t limit_bytes,
                struct mr_error *err)
{
    chunk->count = chunk->bytes.size = chunk->entries.size = chunk->starts.size = 0;
    while (reader->in_turn && chunk->bytes.size + chunk->entries.size < limit_bytes) {
        struct mr_batch batch;
        ssize_t count = reader->source->ops->read(reader->source, &batch, err);
        reader->in_turn = count != 0;
        if (count < 0 || (count > 0 && add_batch(chunk, reader, &batch, err) < 0))
            return -1;
    }
    return 0;
}

/* Compares the chunk's first record with the last that was queued, and queues it. Holds the lock.
 */
static int enqueue(struct queue *queue, struct mr_join_chunk *chunk, struct mr_join_reader *reader,
                   struct mr_error *err)
{
    int rise = mr_compare_fast(mr_join_match(chunk, 0), mr_buffer_slice(&queue->last_match));
    if (queue->has_last_match && (reader->halves.side->order->descending ? rise > 0 : rise < 0))
        return mr_fail_disorder_of_turn(reader->source, mr_buffer_slice(&reader->first_key), err);
    chunk->starts.data[0] = rise != 0 || !queue->has_last_match;
    queue->has_last_match = true;
    if (mr_buffer_assign(&queue->last_match, mr_join_match(chunk, chunk->count - 1), err) < 0)
        return -1;
    chunk->next = NULL;
    chunk->users = 1;
    *(queue->first ? &queue->last->next : &queue->first) = chunk;
    queue->last = chunk;
    queue->queued++;
    return 0;
}

/* Reads a turn, or some of one, into the queue. Holds the lock, except while it reads. */
static void prepare(struct mr_join_feed *feed, struct queue *queue, struct mr_join_reader *reader)
{
    struct mr_error err;
    struct mr_join_chunk *chunk = feed->spare;
    feed->spare = chunk ? chunk->next : NULL;
    queue->filling++;
    pthread_mutex_unlock(&feed->lock);

    bool lone = feed->threads == 1;
    uint64_t turn = 0;
    int claimed = -1, status = 0;
    if (chunk || (chunk = mr_alloc(1, sizeof *chunk, &err)))
        claimed = reader->in_turn ? 1 : reader->source->ops->claim(reader->source, &turn, &err);
    reader->in_turn = claimed > 0;
    if (claimed > 0)
        status = fill(chunk, reader, lone ? LONE_CHUNK_BYTES : SIZE_MAX, &err);

    pthread_mutex_lock(&feed->lock);
    while (claimed > 0 && !lone && queue->due_turn != turn && !feed->cancelled)
        pthread_cond_wait(&feed->changed, &feed->lock);
    bool wanted = claimed > 0 && queue->state != TURN_FAILED && !feed->cancelled;
    bool queued = wanted && chunk->count > 0;
    if (queued && enqueue(queue, chunk, reader, &err) < 0) {
        queued = false;
        status = -1;
    }
    if (queued)
        feed->live_bytes += chunk_bytes(chunk);
    else if (chunk)
        recycle(feed, chunk);
    if ((wanted && status < 0) ||
        (claimed < 0 && (queue->state == SOUND || queue->error.kind == MR_ERR_CANCELLED))) {
        queue->state = wanted ? TURN_FAILED : CLAIM_FAILED;
        queue->error = err;
    }
    queue->claimed_all |= claimed <= 0 || status < 0;
    queue->due_turn += claimed > 0;
    queue->filling--;
    pthread_cond_broadcast(&feed->changed);
}

/* The side that is least far ahead, if it is worth reading further; or else MR_SIDES. */
static enum mr_side side_to_read(const struct mr_join_feed *feed)
{
    enum mr_side chosen = MR_SIDES;
    size_t least = feed->live_bytes < feed->memory_bytes ? feed->threads : 0;
    for (enum mr_side side = MR_LEFT; side < MR_SIDES; side++) {
        const struct queue *queue = &feed->queues[side];
        if (!queue->claimed_all && queue->queued + queue->filling < least) {
            least = queue->queued + queue->filling;
            chosen = side;
        }
    }
    return chosen;
}

/* Releases the lock. */
static int leave(struct mr_join_feed *feed, struct mr_error *err)
{
    bool cancelled = feed->cancelled;
    pthread_mutex_unlock(&feed->lock);
    return cancelled ? mr_fail(err, MR_ERR_CANCELLED, "cancelled") : 0;
}

int mr_join_feed_take_lead(struct mr_join_feed *feed, struct mr_join_reader *readers,
                           struct mr_error *err)
{
    pthread_mutex_lock(&feed->lock);
    while (!feed->cancelled) {
        enum mr_side side = readers ? side_to_read(feed) : MR_SIDES;
        if (side != MR_SIDES)
            prepare(feed, &feed->queues[side], &readers[side]);
        else if (feed->lead_taken)
            pthread_cond_wait(&feed->changed, &feed->lock);
        else
            break;
    }
    feed->lead_taken = true;
    return leave(feed, err);
}

void mr_join_feed_pass_lead(struct mr_join_feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    feed->lead_taken = false;
    pthread_cond_broadcast(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
}

int mr_join_feed_next(struct mr_join_feed *feed, struct mr_join_reader *readers, enum mr_side side,
                      struct mr_join_chunk **chunk, struct mr_error *err)
{
    struct queue *queue = &feed->queues[side];
    pthread_mutex_lock(&feed->lock);
    while (!queue->first && !feed->cancelled && queue->state != TURN_FAILED &&
           (queue->filling > 0 || !queue->claimed_all)) {
        if (queue->filling > 0)
            pthread_cond_wait(&feed->changed, &feed->lock);
        else
            prepare(feed, queue, &readers[side]);
    }
    if ((*chunk = queue->first)) {
        queue->first = queue->first->next;
        queue->queued--;
        pthread_cond_broadcast(&feed->changed);
    }
    bool failed = !*chunk && queue->state != SOUND;
    if (failed)
        *err = queue->error;
    if (leave(feed, err) < 0 || failed)
        return -1;
    return *chunk ? 0 : mr_order_check_fields(readers[side].halves.side->order, err);
}

void mr_join_feed_hold(struct mr_join_feed *feed, struct mr_join_chunk *chunk)
{
    pthread_mutex_lock(&feed->lock);
    if (chunk)
        chunk->users++;
    pthread_mutex_unlock(&feed->lock);
}

void mr_join_feed_release(struct mr_join_feed *feed, struct mr_join_chunk *chunk)
{
    pthread_mutex_lock(&feed->lock);
    if (chunk && --chunk->users == 0) {
        feed->live_bytes -= chunk_bytes(chunk);
        recycle(feed, chunk);
    }
    pthread_mutex_unlock(&feed->lock);
}

void mr_join_feed_cancel(struct mr_join_feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    feed->cancelled = true;
    pthread_cond_broadcast(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
}

struct mr_join_feed *mr_join_feed_new(unsigned threads, size_t memory_bytes, struct mr_error *err)
{
    struct mr_join_feed *feed = mr_alloc(1, sizeof *feed, err);
    if (feed)
        *feed = (struct mr_join_feed){threads, memory_bytes, .lock = PTHREAD_MUTEX_INITIALIZER,
                                      .changed = PTHREAD_COND_INITIALIZER};
    return feed;
}

void mr_join_feed_free(struct mr_join_feed *feed)
{
    if (!feed)
        return;
    for (enum mr_side side = MR_LEFT; side < MR_SIDES; side++) {
        free_chunks(feed->queues[side].first);
        mr_buffer_free(&feed->queues[side].last_match);
    }
    free_chunks(feed->spare);
    free(feed);
}
