/* Two cursors advance in step. The left side of a matching group streams past; the right side is
 * used where it lies if it ends within its chunk, and is otherwise replayed from a backlog.
 *
 * The thread that has the lead joins one group, which may reach over any number of chunks. It then
 * cuts from the two current chunks all the groups that are sure to end within them, passes the lead
 * on, and joins that range by itself. The group and the range are one turn of the output.
 */
#include "task/join.h"

#include "base/memory.h"
#include "base/simd.h"
#include "os/threads.h"
#include "record/emitter.h"
#include "task/backlog.h"
#include "task/join_feed.h"

/* Enough for a thread's chunks even if the records are a byte or two each. */
#define THREAD_BYTES (8 * MR_MIB)

struct cursor {
    struct mr_join_chunk *chunk; /* NULL at the end of the input */
    size_t at;
    size_t end;
    enum mr_side side;
    bool goes_on; /* into the next chunk; a range does not */
};

struct join {
    const struct mr_join_config *config;
    struct mr_join_feed *feed;
    struct mr_buffer missing;
    struct mr_buffer absent_right;
    struct worker **workers;
    unsigned worker_count;

    /* These go with the lead. */
    struct cursor cursors[MR_SIDES];
    struct mr_backlog *backlog;
    uint64_t turns;
};

struct worker {
    struct join *join;
    struct mr_join_reader readers[MR_SIDES];
    struct mr_buffer absent_left;
    struct mr_emitter out;
    uint64_t groups;
    uint64_t unmatched[MR_SIDES];
};

static bool at_end(const struct cursor *cursor)
{
    return cursor->at == cursor->end;
}

static int refill(struct worker *worker, struct cursor *cursor, struct mr_error *err)
{
    struct mr_join_feed *feed = worker->join->feed;
    mr_join_feed_release(feed, cursor->chunk);
    int status = mr_join_feed_next(feed, worker->readers, cursor->side, &cursor->chunk, err);
    cursor->at = 0;
    cursor->end = cursor->chunk ? cursor->chunk->count : 0;
    return status;
}

static MR_ALWAYS_INLINE int advance(struct worker *worker, struct cursor *cursor, size_t count,
                                    struct mr_error *err)
{
    cursor->at += count;
    return MR_UNLIKELY(at_end(cursor) && cursor->goes_on) ? refill(worker, cursor, err) : 0;
}

static bool in_same_group(const struct cursor *cursor)
{
    return !at_end(cursor) && !cursor->chunk->starts.data[cursor->at];
}

/* How many records of this chunk, from the current one on, are in its group. */
static size_t run_length(const struct cursor *cursor)
{
    size_t end = cursor->at + 1;
    while (end < cursor->end && !cursor->chunk->starts.data[end])
        end++;
    return end - cursor->at;
}

static MR_ALWAYS_INLINE int compare(const struct join *join, struct mr_slice a, struct mr_slice b)
{
    int result = mr_compare_short(a, b);
    return join->config->left.order->descending ? -result : result;
}

static MR_ALWAYS_INLINE int emit_pair(struct worker *worker, struct mr_record left,
                                      struct mr_record right, struct mr_error *err)
{
    const struct mr_join_config *config = worker->join->config;
    size_t size = left.key.size + right.key.size + left.value.size + right.value.size + 1;
    if (MR_UNLIKELY(size > MR_MAX_RECORD_BYTES))
        return mr_fail(err, MR_ERR_DATA, "the joined record for %s is longer than 1.5 GiB",
                       mr_quote(left.key.data, left.key.size).text);
    uint8_t *start = mr_emitter_reserve(&worker->out, size, err);
    if (!start)
        return -1;
    uint8_t *key_end = mr_copy_short(start, left.key.data, left.key.size);
    key_end = mr_copy_short(key_end, right.key.data, right.key.size);
    if (config->left.dialect.crlf)
        *key_end++ = '\r';
    uint8_t *end = key_end;
    if (config->has_values) {
        end = mr_copy_short(end, left.value.data, left.value.size);
        *end++ = '\t';
        end = mr_copy_short(end, right.value.data, right.value.size);
    }
    struct mr_slice key = mr_emitter_keep(&worker->out, start, key_end);
    return mr_emit(&worker->out, key, mr_emitter_keep(&worker->out, key_end, end), err);
}

static int emit_unmatched(struct worker *worker, enum mr_side side,
                          const struct mr_join_chunk *chunk, size_t index, struct mr_error *err)
{
    const struct join *join = worker->join;
    struct mr_record half = mr_join_half(chunk, index);
    struct mr_record absent = {mr_buffer_slice(&join->absent_right),
                               mr_buffer_slice(&join->missing)};
    if (join->config->kind == MR_JOIN_ANTI)
        return mr_emit_copy(&worker->out, half.key, half.value, err);
    if (side == MR_LEFT)
        return emit_pair(worker, half, absent, err);
    if (mr_halves_absent_left(&worker->readers[MR_LEFT].halves, &worker->readers[MR_RIGHT].halves,
                              mr_join_own_key(chunk, index), &worker->absent_left, err) < 0)
        return -1;
    absent.key = mr_buffer_slice(&worker->absent_left);
    return emit_pair(worker, absent, half, err);
}

static bool keeps_unmatched(enum mr_join_kind kind, enum mr_side side)
{
    return kind == MR_JOIN_FULL ||
           (side == MR_LEFT ? kind == MR_JOIN_LEFT || kind == MR_JOIN_ANTI : kind == MR_JOIN_RIGHT);
}

static MR_ALWAYS_INLINE int pass_group(struct worker *worker, struct cursor *cursor,
                                       enum mr_side side, struct mr_error *err)
{
    bool kept = keeps_unmatched(worker->join->config->kind, side);
    do {
        worker->unmatched[side]++;
        if ((kept && emit_unmatched(worker, side, cursor->chunk, cursor->at, err) < 0) ||
            advance(worker, cursor, 1, err) < 0)
            return -1;
    } while (in_same_group(cursor));
    return 0;
}

/* Adds the group's halves to the backlog, if there is one. */
static MR_ALWAYS_INLINE int consume_group(struct worker *worker, struct cursor *cursor,
                                          struct mr_backlog *backlog, struct mr_error *err)
{
    do {
        struct mr_record half = mr_join_half(cursor->chunk, cursor->at);
        if ((backlog && mr_backlog_add(backlog, &half, 1, err) < 0) ||
            advance(worker, cursor, 1, err) < 0)
            return -1;
    } while (in_same_group(cursor));
    return 0;
}

static int pair_with_backlog(struct worker *worker, struct mr_record left, struct mr_error *err)
{
    struct mr_backlog *backlog = worker->join->backlog;
    struct mr_record rights[MR_BATCH_RECORDS];
    ssize_t count;
    mr_backlog_rewind(backlog);
    while ((count = mr_backlog_read(backlog, rights, MR_BATCH_RECORDS, err)) > 0) {
        for (ssize_t i = 0; i < count; i++)
            if (emit_pair(worker, left, rights[i], err) < 0)
                return -1;
        mr_meter_pulse(worker->join->config->meter);
    }
    return (int)count;
}

static MR_ALWAYS_INLINE int join_group(struct worker *worker, struct cursor *left,
                                       struct cursor *right, struct mr_error *err)
{
    struct join *join = worker->join;
    worker->groups++;
    if (join->config->kind == MR_JOIN_ANTI)
        return consume_group(worker, left, NULL, err) < 0 ? -1
                                                          : consume_group(worker, right, NULL, err);

    size_t count = run_length(right);
    bool in_place = !right->goes_on || right->at + count < right->end;
    if (!in_place && consume_group(worker, right, join->backlog, err) < 0)
        return -1;
    do {
        struct mr_record half = mr_join_half(left->chunk, left->at);
        for (size_t i = 0; in_place && i < count; i++)
            if (emit_pair(worker, half, mr_join_half(right->chunk, right->at + i), err) < 0)
                return -1;
        if ((!in_place && pair_with_backlog(worker, half, err) < 0) ||
            advance(worker, left, 1, err) < 0)
            return -1;
    } while (in_same_group(left));
    if (in_place)
        return advance(worker, right, count, err);
    mr_backlog_clear(join->backlog);
    return 0;
}

/* Deals with the next group. One of the cursors has one. */
static MR_ALWAYS_INLINE int step(struct worker *worker, struct cursor *left, struct cursor *right,
                                 struct mr_error *err)
{
    int order = at_end(left)    ? 1
                : at_end(right) ? -1
                                : compare(worker->join, mr_join_match(left->chunk, left->at),
                                          mr_join_match(right->chunk, right->at));
    if (order == 0)
        return join_group(worker, left, right, err);
    return order < 0 ? pass_group(worker, left, MR_LEFT, err)
                     : pass_group(worker, right, MR_RIGHT, err);
}

/* Moves the cursor to its first record that is not before `bound`, and returns what it passed. */
static struct cursor cut_before(struct join *join, struct cursor *cursor, struct mr_slice bound)
{
    struct cursor range = *cursor;
    for (size_t high = cursor->end; cursor->at < high;) {
        size_t middle = cursor->at + (high - cursor->at) / 2;
        if (compare(join, mr_join_match(cursor->chunk, middle), bound) < 0)
            cursor->at = middle + 1;
        else
            high = middle;
    }
    range.end = cursor->at;
    mr_join_feed_hold(join->feed, range.chunk);
    return range;
}

/* The earlier of the two chunks' last keys. */
static struct mr_slice range_bound(const struct join *join)
{
    const struct mr_join_chunk *left = join->cursors[MR_LEFT].chunk,
                               *right = join->cursors[MR_RIGHT].chunk;
    if (!left && !right)
        return MR_EMPTY_SLICE;
    struct mr_slice a =
        left ? mr_join_match(left, left->count - 1) : mr_join_match(right, right->count - 1);
    struct mr_slice b = right ? mr_join_match(right, right->count - 1) : a;
    return compare(join, a, b) < 0 ? a : b;
}

/* Passes the lead on. */
static int join_range(struct worker *worker, struct mr_error *err)
{
    struct join *join = worker->join;
    struct mr_slice bound = range_bound(join);
    struct cursor left = cut_before(join, &join->cursors[MR_LEFT], bound);
    struct cursor right = cut_before(join, &join->cursors[MR_RIGHT], bound);
    mr_join_feed_pass_lead(join->feed);
    left.goes_on = right.goes_on = false;
    int status = 0;
    while (status == 0 && (!at_end(&left) || !at_end(&right)))
        status = step(worker, &left, &right, err);
    mr_join_feed_release(join->feed, left.chunk);
    mr_join_feed_release(join->feed, right.chunk);
    return status;
}

/* Returns 1, 0 if the join is complete, or -1. */
static int take_turn(struct worker *worker, struct mr_error *err)
{
    struct join *join = worker->join;
    struct cursor *left = &join->cursors[MR_LEFT], *right = &join->cursors[MR_RIGHT];
    if (mr_join_feed_take_lead(join->feed, join->worker_count > 1 ? worker->readers : NULL, err) <
        0)
        return -1;
    if (at_end(left) && at_end(right)) {
        mr_join_feed_pass_lead(join->feed);
        return 0;
    }
    if (mr_sink_begin(worker->out.sink, join->turns++, err) < 0 ||
        step(worker, left, right, err) < 0 || join_range(worker, err) < 0 ||
        mr_emitter_flush(&worker->out, err) < 0 || mr_sink_end(worker->out.sink, err) < 0)
        return -1;
    return 1;
}

static int work(void *context, unsigned index, struct mr_error *err)
{
    struct worker *worker = ((struct join *)context)->workers[index];
    int status;
    while ((status = take_turn(worker, err)) > 0)
        continue;
    return status < 0 || index == 0 ? status : mr_sink_finish(worker->out.sink, err);
}

static void cancel(void *context)
{
    struct join *join = context;
    mr_join_feed_cancel(join->feed);
    mr_source_cancel(join->config->left.source);
    mr_source_cancel(join->config->right.source);
    mr_sink_cancel(join->workers[0]->out.sink);
}

static int make_header_half(struct mr_halves *halves, struct mr_error *err)
{
    struct mr_record header = {halves->side->header, MR_EMPTY_SLICE};
    halves->records[0] = (struct mr_record){MR_EMPTY_SLICE, MR_EMPTY_SLICE};
    return mr_halves_make(halves, &(struct mr_batch){&header, header.key.size > 0, .origin = NULL},
                          err);
}

/* The first worker has the original handles, and the others have clones. */
static int add_worker(struct join *join, struct mr_sink *sink, struct mr_error *err)
{
    const struct mr_join_config *config = join->config;
    struct worker *first = join->workers[0], *worker = mr_alloc(1, sizeof *worker, err);
    if (!worker)
        return -1;
    join->workers[join->worker_count++] = worker;
    worker->join = join;
    for (enum mr_side which = MR_LEFT; which < MR_SIDES; which++) {
        const struct mr_join_side *side = which == MR_LEFT ? &config->left : &config->right;
        struct mr_join_reader *reader = &worker->readers[which];
        reader->halves.config = config;
        reader->halves.side = side;
        reader->halves.width = first ? first->readers[which].halves.width : 0;
        reader->source = first ? side->source->ops->clone(side->source, err) : side->source;
        if (!reader->source || !(reader->checker = mr_checker_new(side->order, false, err)) ||
            (!first && make_header_half(&reader->halves, err) < 0))
            return -1;
    }
    worker->out.sink = first ? sink->ops->clone(sink, err) : sink;
    return worker->out.sink ? 0 : -1;
}

static void free_worker(struct worker *worker, bool has_clones)
{
    for (enum mr_side side = MR_LEFT; side < MR_SIDES; side++) {
        struct mr_join_reader *reader = &worker->readers[side];
        mr_source_close(has_clones ? reader->source : NULL);
        mr_checker_free(reader->checker);
        mr_halves_free(&reader->halves);
        mr_buffer_free(&reader->first_key);
    }
    mr_sink_close(has_clones ? worker->out.sink : NULL);
    mr_buffer_free(&worker->absent_left);
    mr_emitter_free(&worker->out);
    free(worker);
}

/* Reads the first chunks, which give the tables' widths. */
static int start(struct join *join, struct mr_sink *sink, struct mr_error *err)
{
    const struct mr_join_config *config = join->config;
    struct mr_slice missing =
        config->has_values ? mr_slice_of_text(config->missing) : MR_EMPTY_SLICE;
    if (!(join->workers = mr_alloc(config->threads, sizeof(struct worker *), err)) ||
        !(join->feed = mr_join_feed_new(config->threads, config->memory_bytes / 8, err)) ||
        !(join->backlog = mr_backlog_new(config->memory_bytes / 2, &config->spill, err)) ||
        mr_buffer_assign(&join->missing, missing, err) < 0 || add_worker(join, sink, err) < 0)
        return -1;
    struct worker *first = join->workers[0];
    if (refill(first, &join->cursors[MR_LEFT], err) < 0 ||
        refill(first, &join->cursors[MR_RIGHT], err) < 0)
        return -1;
    return mr_halves_absent_right(&first->readers[MR_RIGHT].halves, &join->absent_right, err);
}

static bool can_share(const struct join *join, enum mr_side side)
{
    return at_end(&join->cursors[side]) ||
           mr_halves_are_settled(&join->workers[0]->readers[side].halves);
}

static int run(struct join *join, struct mr_sink *sink, struct mr_error *err)
{
    /* Inputs of one chunk each take three turns at most, and are not worth any threads. */
    int more = 1;
    while (more > 0 && (join->turns < 4 || !can_share(join, MR_LEFT) || !can_share(join, MR_RIGHT)))
        more = take_turn(join->workers[0], err);
    if (more <= 0)
        return more;
    while (join->worker_count < join->config->threads)
        if (add_worker(join, sink, err) < 0)
            return -1;
    return mr_run_workers(join->worker_count, work, cancel, join, err);
}

unsigned mr_join_threads(unsigned threads, size_t memory_bytes)
{
    return (unsigned)mr_clamp(memory_bytes / 3 / THREAD_BYTES, 1, threads);
}

int mr_join(const struct mr_join_config *config, struct mr_sink *sink, struct mr_error *err)
{
    struct join join = {config, .cursors = {{.side = MR_LEFT, .goes_on = true},
                                            {.side = MR_RIGHT, .goes_on = true}}};
    int status = start(&join, sink, err) < 0 ? -1 : run(&join, sink, err);
    for (unsigned i = 0; i < join.worker_count; i++) {
        struct worker *worker = join.workers[i];
        mr_meter_count(config->meter, "groups", worker->groups);
        mr_meter_count(config->meter, "unmatched_left_records", worker->unmatched[MR_LEFT]);
        mr_meter_count(config->meter, "unmatched_right_records", worker->unmatched[MR_RIGHT]);
        free_worker(worker, i > 0);
    }
    for (enum mr_side side = MR_LEFT; join.feed && side < MR_SIDES; side++)
        mr_join_feed_release(join.feed, join.cursors[side].chunk);
    mr_join_feed_free(join.feed);
    mr_backlog_free(join.backlog);
    mr_buffer_free(&join.missing);
    mr_buffer_free(&join.absent_right);
    free(join.workers);
    return status;
}

int mr_join_header(const struct mr_join_config *config, struct mr_buffer *header,
                   struct mr_error *err)
{
    if (config->left.header.size == 0 && config->right.header.size == 0)
        return 0;
    struct mr_halves left = {.config = config, .side = &config->left};
    struct mr_halves right = {.config = config, .side = &config->right};
    const struct mr_slice *rest = &right.records[0].key;
    const char *ending = config->left.dialect.crlf ? "\r\n" : "\n";
    bool failed =
        make_header_half(&left, err) < 0 || make_header_half(&right, err) < 0 ||
        (config->left.header.size > 0
             ? mr_buffer_assign(header, left.records[0].key, err)
             : mr_halves_absent_left(&left, &right, config->right.header, header, err)) < 0 ||
        mr_buffer_append(header, rest->data, rest->size, err) < 0 ||
        mr_buffer_append(header, ending, strlen(ending), err) < 0;
    mr_halves_free(&left);
    mr_halves_free(&right);
    return failed ? -1 : 0;
}
