/* Every input is read ahead by up to two chunks. A thread that claims a turn first fills whatever
 * chunks are wanting, so reading, decompressing and encoding run in parallel across inputs. Then
 * it cuts off a piece: every record that nothing still unread could precede. It merges that by
 * itself, as the turn is read. Since the cuts are made in memory, pipes and compressed inputs
 * divide as well as files do. */
#include "merge/merger.h"

#include "base/memory.h"
#include "merge/feed.h"
#include "merge/tree.h"

enum {
    CHUNKS_AHEAD = 2 /* one for each span of a cursor */
};

struct lane {
    struct mr_feed feed; /* belongs to the thread that is filling it */
    struct mr_chunk *chunks[CHUNKS_AHEAD];
    size_t held;
    size_t taken; /* of the first chunk's entries */
    bool wanted;  /* it is in the queue, or being filled */
    bool ended;
    struct lane *next_wanted;
};

struct merger {
    const struct mr_merge_config *config;
    struct mr_chunk_pool pool;
    size_t lane_count;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct lane *queue, **queue_end;
    size_t dry_lanes; /* that hold no chunk and have not ended */
    uint64_t next_turn;
    bool cancelled;
    struct lane lanes[];
};

struct handle {
    struct mr_source base;
    struct merger *merger;
    bool is_original;
    struct mr_chunk **pinned; /* by the piece in hand */
    size_t pinned_count;
    struct mr_tree tree;
};

/* A piece ends at this string. It takes records equal to it only from the first few inputs. */
struct cut {
    struct mr_slice string; /* NULL data if every input has ended */
    size_t inclusive_inputs;
    bool descending;
};

static void want_if_short(struct merger *merger, struct lane *lane)
{
    bool holds_giant = lane->held > 0 && lane->chunks[0]->capacity > merger->pool.chunk_bytes;
    if (lane->wanted || lane->ended || lane->held == CHUNKS_AHEAD || holds_giant)
        return;
    lane->wanted = true;
    lane->next_wanted = NULL;
    *merger->queue_end = lane;
    merger->queue_end = &lane->next_wanted;
}

/* Lets go of the lock meanwhile. */
static int fill_wanted(struct merger *merger, struct mr_error *err)
{
    struct lane *lane = merger->queue;
    merger->queue = lane->next_wanted;
    if (!merger->queue)
        merger->queue_end = &merger->queue;

    pthread_mutex_unlock(&merger->lock);
    struct mr_chunk *chunk = MR_SIMD_CALL(mr_feed_next)(&lane->feed, err);
    pthread_mutex_lock(&merger->lock);
    if (!chunk)
        return -1;
    merger->dry_lanes -= lane->held == 0;
    lane->chunks[lane->held++] = chunk;
    lane->ended = chunk->ends_input;
    lane->wanted = false;
    want_if_short(merger, lane);
    pthread_cond_broadcast(&merger->changed);
    return 0;
}

static int compare_to_cut(struct mr_chunk *chunk, size_t index, const struct cut *cut)
{
    struct mr_slice string = mr_ranked_string(mr_chunk_entry(chunk, index), chunk->bytes);
    return cut->descending ? mr_slice_compare(cut->string, string)
                           : mr_slice_compare(string, cut->string);
}

/* At the earliest frontier. If that starts a run of equal records in its input, the cut is before
 * them all, which keeps repeats in one piece. Otherwise it is among them, by input, so that a run
 * of any length divides. Either way, all that the frontier's input holds is taken. */
static struct cut choose_cut(struct merger *merger)
{
    struct cut cut = {.descending = merger->config->order->descending};
    for (size_t i = 0; i < merger->lane_count; i++) {
        struct lane *lane = &merger->lanes[i];
        if (lane->ended)
            continue;
        struct mr_chunk *chunk = lane->chunks[lane->held - 1];
        if (cut.string.data && compare_to_cut(chunk, chunk->count, &cut) >= 0)
            continue;
        const struct mr_ranked *frontier = mr_chunk_entry(chunk, chunk->count);
        cut.string = mr_ranked_string(frontier, chunk->bytes);
        cut.inclusive_inputs = mr_rank_is_repeat(frontier->rank) ? i + 1 : 0;
    }
    return cut;
}

/* The first entry from `low` on that is past the cut. */
static size_t find_cut(struct mr_chunk *chunk, size_t low, const struct cut *cut, size_t input)
{
    const int past = input < cut->inclusive_inputs ? 1 : 0;
    size_t high = chunk->count;
    if (low == high || !cut->string.data || compare_to_cut(chunk, high - 1, cut) < past)
        return high;
    if (compare_to_cut(chunk, low, cut) >= past)
        return low;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_to_cut(chunk, middle, cut) < past)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void take_from_lane(struct handle *handle, size_t input, const struct cut *cut)
{
    struct lane *lane = &handle->merger->lanes[input];
    struct mr_cursor *cursor = &handle->tree.cursors[input];
    *cursor = (struct mr_cursor){0};
    for (struct mr_span *span = &cursor->now; lane->held > 0; span = &cursor->then) {
        struct mr_chunk *chunk = lane->chunks[0];
        size_t end = find_cut(chunk, lane->taken, cut, input);
        bool used_up = end == chunk->count;
        if (end == lane->taken && !used_up)
            break;
        *span = (struct mr_span){mr_chunk_entry(chunk, lane->taken), mr_chunk_entry(chunk, end),
                                 chunk->bytes};
        handle->pinned[handle->pinned_count++] = used_up ? chunk : mr_chunk_retain(chunk);
        lane->taken = used_up ? 0 : end;
        if (!used_up)
            break;
        lane->chunks[0] = lane->chunks[1];
        lane->held--;
    }
    handle->merger->dry_lanes += lane->held == 0 && !lane->ended;
    want_if_short(handle->merger, lane);
}

static void unpin(struct handle *handle)
{
    while (handle->pinned_count > 0)
        mr_chunk_release(&handle->merger->pool, handle->pinned[--handle->pinned_count]);
}

static int claim_locked(struct handle *handle, uint64_t *turn, struct mr_error *err)
{
    struct merger *merger = handle->merger;
    while (!merger->cancelled && (merger->queue || merger->dry_lanes > 0)) {
        if (!merger->queue)
            pthread_cond_wait(&merger->changed, &merger->lock);
        else if (fill_wanted(merger, err) < 0)
            return -1;
    }
    if (merger->cancelled)
        return mr_fail(err, MR_ERR_CANCELLED, "the merge was cancelled");

    struct cut cut = choose_cut(merger);
    for (size_t i = 0; i < merger->lane_count; i++)
        take_from_lane(handle, i, &cut);
    if (handle->pinned_count == 0)
        return 0;
    *turn = merger->next_turn++;
    return 1;
}

static int claim(struct mr_source *source, uint64_t *turn, struct mr_error *err)
{
    struct handle *handle = MR_CONTAINER_OF(source, struct handle, base);
    struct merger *merger = handle->merger;
    unpin(handle);
    pthread_mutex_lock(&merger->lock);
    int result = claim_locked(handle, turn, err);
    merger->cancelled |= result < 0;
    pthread_cond_broadcast(&merger->changed);
    pthread_mutex_unlock(&merger->lock);
    if (result > 0)
        MR_SIMD_CALL(mr_tree_build)(&handle->tree);
    return result;
}

static ssize_t read_batch(struct mr_source *source, struct mr_batch *batch, struct mr_error *err)
{
    (void)err;
    struct mr_tree *tree = &MR_CONTAINER_OF(source, struct handle, base)->tree;
    *batch = (struct mr_batch){tree->records, MR_SIMD_CALL(mr_tree_pop)(tree), .origin = NULL};
    return (ssize_t)batch->count;
}

static void cancel(struct mr_source *source)
{
    struct merger *merger = MR_CONTAINER_OF(source, struct handle, base)->merger;
    pthread_mutex_lock(&merger->lock);
    merger->cancelled = true;
    pthread_cond_broadcast(&merger->changed);
    pthread_mutex_unlock(&merger->lock);
    for (size_t i = 0; i < merger->lane_count; i++)
        mr_source_cancel(merger->lanes[i].feed.source);
}

static void free_merger(struct merger *merger)
{
    for (size_t i = 0; i < merger->lane_count; i++) {
        struct lane *lane = &merger->lanes[i];
        while (lane->held > 0)
            mr_chunk_release(&merger->pool, lane->chunks[--lane->held]);
        mr_chunk_release(&merger->pool, lane->feed.latest);
        mr_encoder_free(lane->feed.encoder);
    }
    mr_chunk_pool_empty(&merger->pool);
    free(merger);
}

static void free_handle(struct handle *handle)
{
    free(handle->pinned);
    free(handle->tree.cursors);
    free(handle);
}

static void close_handle(struct mr_source *source)
{
    struct handle *handle = MR_CONTAINER_OF(source, struct handle, base);
    unpin(handle);
    if (handle->is_original)
        free_merger(handle->merger);
    free_handle(handle);
}

static struct handle *new_handle(struct merger *merger, struct mr_source base, struct mr_error *err)
{
    struct handle *handle = mr_alloc(1, sizeof *handle, err);
    if (!handle)
        return NULL;
    handle->base = base;
    handle->merger = merger;
    struct mr_tree *tree = &handle->tree;
    tree->repeats = merger->config->repeats;
    tree->descending = merger->config->order->descending;
    tree->input_count = merger->lane_count;
    tree->cursors = mr_alloc(merger->lane_count, sizeof *tree->cursors, err);
    handle->pinned = mr_alloc(merger->lane_count, CHUNKS_AHEAD * sizeof(struct mr_chunk *), err);
    if (!tree->cursors || !handle->pinned) {
        free_handle(handle);
        return NULL;
    }
    return handle;
}

static struct mr_source *clone_handle(struct mr_source *source, struct mr_error *err)
{
    struct mr_source base = {source->ops, source->size_bytes, .keys_only = source->keys_only};
    struct handle *handle =
        new_handle(MR_CONTAINER_OF(source, struct handle, base)->merger, base, err);
    return handle ? &handle->base : NULL;
}

static const struct mr_source_ops ops = {
    .claim = claim,
    .read = read_batch,
    .close = close_handle,
    .clone = clone_handle,
    .cancel = cancel,
};

static int add_lane(struct merger *merger, struct mr_merger_input input, struct mr_error *err)
{
    const struct mr_order *order = merger->config->order;
    struct lane *lane = &merger->lanes[merger->lane_count];
    struct mr_feed *feed = &lane->feed;
    feed->config = merger->config;
    feed->pool = &merger->pool;
    feed->source = input.source;
    feed->is_run = input.is_run;
    feed->number = merger->lane_count++;
    merger->dry_lanes++;
    want_if_short(merger, lane);
    return order->coded && !(feed->encoder = mr_encoder_new(order, err)) ? -1 : 0;
}

struct mr_source *mr_merger_open(const struct mr_merger_input *inputs, size_t count,
                                 const struct mr_merge_config *config, size_t chunk_bytes,
                                 struct mr_error *err)
{
    struct merger *merger = mr_alloc(1, sizeof *merger + count * sizeof(struct lane), err);
    if (!merger)
        return NULL;
    *merger = (struct merger){
        .config = config,
        .pool = {PTHREAD_MUTEX_INITIALIZER, NULL,
                 mr_round_up(chunk_bytes, sizeof(struct mr_ranked))},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .queue_end = &merger->queue,
    };
    struct mr_source base = {&ops, .keys_only = config->repeats != MR_REPEATS_COUNT};
    int result = 0;
    for (size_t i = 0; i < count && result == 0; i++) {
        result = add_lane(merger, inputs[i], err);
        base.size_bytes += inputs[i].source->size_bytes;
        base.keys_only &= inputs[i].source->keys_only;
    }
    struct handle *handle = result == 0 ? new_handle(merger, base, err) : NULL;
    if (!handle) {
        free_merger(merger);
        return NULL;
    }
    handle->is_original = true;
    return &handle->base;
}
