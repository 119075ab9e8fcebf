/* A thread that fails lets the turns before its own end first. So of several bad records the first
 * is reported, on any number of threads. */
#include "format/pump.h"

#include "base/memory.h"
#include "os/threads.h"

#define NO_TURN UINT64_MAX
/* A thread holds a record in its source and its sink, in buffers that grow by steps. */
enum { RECORD_COPIES = 8 };
#define AMPLE_BYTES_A_THREAD (256 * MR_MIB)

struct line {
    struct mr_source *source;
    struct mr_sink *sink;
    int claimed;
    uint64_t turn;
    uint64_t earliest_turn; /* that may be open on it; under the pump's lock */
    size_t longest_record;
    bool turn_was_empty;
};

struct pump {
    struct line *lines;
    unsigned count;
    size_t memory_bytes;
    size_t longest_record; /* of any line; under the lock */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool cancelled;
};

static int claim(struct line *line, struct mr_error *err)
{
    line->turn = NO_TURN;
    return line->claimed = line->source->ops->claim(line->source, &line->turn, err);
}

static int move_turn(struct line *line, struct mr_error *err)
{
    if (mr_sink_begin(line->sink, line->turn, err) < 0)
        return -1;
    struct mr_batch batch;
    line->turn_was_empty = true;
    for (ssize_t count; (count = line->source->ops->read(line->source, &batch, err)) != 0;) {
        if (count < 0)
            return -1;
        line->turn_was_empty = false;
        const struct mr_record *last = &batch.records[count - 1]; /* a long one ends its batch */
        line->longest_record = mr_max(line->longest_record, last->key.size + last->value.size);
        if (mr_sink_write(line->sink, &batch, err) < 0)
            return -1;
    }
    return mr_sink_end(line->sink, err);
}

/* How many threads can each hold the longest record so far. */
static size_t affordable_threads(struct pump *pump, const struct line *line)
{
    pthread_mutex_lock(&pump->lock);
    size_t longest = pump->longest_record = mr_max(pump->longest_record, line->longest_record);
    pthread_mutex_unlock(&pump->lock);
    return mr_max(pump->memory_bytes / RECORD_COPIES / (longest + 1), 1);
}

static void announce(struct pump *pump, struct line *line, uint64_t earliest_turn)
{
    pthread_mutex_lock(&pump->lock);
    line->earliest_turn = earliest_turn;
    pthread_cond_broadcast(&pump->changed);
    pthread_mutex_unlock(&pump->lock);
}

static void await_turns_before(struct pump *pump, uint64_t turn)
{
    pthread_mutex_lock(&pump->lock);
    for (unsigned i = 0; i < pump->count; i++)
        while (!pump->cancelled && pump->lines[i].earliest_turn < turn)
            pthread_cond_wait(&pump->changed, &pump->lock);
    pthread_mutex_unlock(&pump->lock);
}

static int move_turns(void *context, unsigned worker, struct mr_error *err)
{
    struct pump *pump = context;
    struct line *line = &pump->lines[worker];
    if (worker > 0)
        claim(line, err);
    for (;; claim(line, err)) {
        announce(pump, line, line->turn);
        if (line->claimed == 0)
            return 0;
        if (line->claimed < 0 || move_turn(line, err) < 0) {
            mr_source_cancel(line->source); /* a claim might wait on a pipe for ever */
            await_turns_before(pump, line->turn);
            return -1;
        }
        /* It lies inside a long record. Learn how long before racing on to load the next. */
        if (line->turn_was_empty && pump->memory_bytes / pump->count < AMPLE_BYTES_A_THREAD)
            await_turns_before(pump, line->turn);
        if (worker >= affordable_threads(pump, line)) {
            announce(pump, line, NO_TURN);
            return 0;
        }
    }
}

static int unload(void *context, unsigned worker, struct mr_error *err)
{
    return mr_sink_unload(((struct pump *)context)->lines[worker].sink, err);
}

static void cancel(void *context)
{
    struct pump *pump = context;
    mr_source_cancel(pump->lines->source);
    mr_sink_cancel(pump->lines->sink);
    pthread_mutex_lock(&pump->lock);
    pump->cancelled = true;
    pthread_cond_broadcast(&pump->changed);
    pthread_mutex_unlock(&pump->lock);
}

int mr_pump(struct mr_source *source, struct mr_sink *sink, unsigned threads, size_t memory_bytes,
            struct mr_error *err)
{
    struct line first = {source, sink, .claimed = 0};
    struct pump pump = {
        &first, 1, memory_bytes, 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, false};
    if (claim(&first, err) > 0 && (move_turn(&first, err) < 0 || claim(&first, err) < 0))
        return -1;
    threads = (unsigned)mr_min(threads, affordable_threads(&pump, &first));
    if (first.claimed <= 0 || threads <= 1 || !source->ops->clone || !sink->ops->clone)
        return move_turns(&pump, 0, err);

    struct line *lines = pump.lines = mr_alloc(threads, sizeof *lines, err);
    if (!lines)
        return -1;
    pump.count = threads;
    lines[0] = first;
    int result = 0;
    for (unsigned i = 1; result == 0 && i < threads; i++)
        if (!(lines[i].source = source->ops->clone(source, err)) ||
            !(lines[i].sink = sink->ops->clone(sink, err)))
            result = -1;
    if (result == 0)
        result = mr_run_workers(threads, move_turns, cancel, &pump, err);
    if (result == 0 && sink->ops->unload)
        result = mr_run_workers(threads, unload, cancel, &pump, err);
    for (unsigned i = 1; i < threads; i++) {
        mr_source_close(lines[i].source);
        if (result == 0)
            result = mr_sink_finish(lines[i].sink, err);
        mr_sink_close(lines[i].sink);
    }
    free(lines);
    return result;
}
