/* A thread that fails lets the turns before its own end first. So of several bad records the first
 * is reported, on any number of threads. */
#include "format/pump.h"

#include "base/memory.h"
#include "os/threads.h"

#define NO_TURN UINT64_MAX
/* A thread holds a record in its source and its sink, in buffers that grow by steps. */
enum { RECORD_COPIES = 8 };

struct line {
    struct mr_source *source;
    struct mr_sink *sink;
    int claimed;
    uint64_t turn;
    uint64_t earliest_turn; /* that may be open on it; under the pump's lock */
    size_t longest_record;  /* of turn 0 */
};

struct pump {
    struct line *lines;
    unsigned count;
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
    for (ssize_t count; (count = line->source->ops->read(line->source, &batch, err)) != 0;) {
        for (ssize_t i = 0; line->turn == 0 && i < count; i++)
            line->longest_record = mr_max(line->longest_record,
                                          batch.records[i].key.size + batch.records[i].value.size);
        if (count < 0 || mr_sink_write(line->sink, &batch, err) < 0)
            return -1;
    }
    return mr_sink_end(line->sink, err);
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
    mr_source_cancel(pump->lines->source); /* a claim might wait on a pipe for ever */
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
            await_turns_before(pump, line->turn);
            return -1;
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

int mr_pump(struct mr_source *source, struct mr_sink *sink, unsigned threads, struct mr_error *err)
{
    return mr_pump_within(source, sink, threads, SIZE_MAX, err);
}

int mr_pump_within(struct mr_source *source, struct mr_sink *sink, unsigned threads,
                   size_t memory_bytes, struct mr_error *err)
{
    struct line first = {source, sink, .claimed = 0};
    struct pump pump = {&first, 1, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, false};
    if (claim(&first, err) > 0 && (move_turn(&first, err) < 0 || claim(&first, err) < 0))
        return -1;
    threads = (unsigned)mr_min(threads, memory_bytes / RECORD_COPIES / (first.longest_record + 1));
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
