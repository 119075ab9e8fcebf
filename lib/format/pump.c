#include "format/pump.h"

#include "base/memory.h"
#include "os/threads.h"

struct line {
    struct mr_source *source;
    struct mr_sink *sink;
    int claimed;
    uint64_t turn;
};

static int claim(struct line *line, struct mr_error *err)
{
    return line->claimed = line->source->ops->claim(line->source, &line->turn, err);
}

static int move_turn(struct line *line, struct mr_error *err)
{
    if (mr_sink_begin(line->sink, line->turn, err) < 0)
        return -1;
    struct mr_batch batch;
    for (ssize_t count; (count = line->source->ops->read(line->source, &batch, err)) != 0;)
        if (count < 0 || mr_sink_write(line->sink, &batch, err) < 0)
            return -1;
    return mr_sink_end(line->sink, err);
}

static int move_turns(void *context, unsigned worker, struct mr_error *err)
{
    struct line *line = (struct line *)context + worker;
    if (worker > 0)
        claim(line, err);
    while (line->claimed > 0)
        if (move_turn(line, err) < 0 || claim(line, err) < 0)
            return -1;
    return line->claimed;
}

static void cancel(void *context)
{
    struct line *line = context;
    mr_source_cancel(line->source);
    mr_sink_cancel(line->sink);
}

int mr_pump(struct mr_source *source, struct mr_sink *sink, unsigned threads, struct mr_error *err)
{
    struct line first = {source, sink, 0, 0};
    if (claim(&first, err) > 0 && (move_turn(&first, err) < 0 || claim(&first, err) < 0))
        return -1;
    if (first.claimed <= 0 || threads <= 1 || !source->ops->clone || !sink->ops->clone)
        return move_turns(&first, 0, err);

    struct line *lines = mr_alloc(threads, sizeof *lines, err);
    if (!lines)
        return -1;
    lines[0] = first;
    int result = 0;
    for (unsigned i = 1; result == 0 && i < threads; i++)
        if (!(lines[i].source = source->ops->clone(source, err)) ||
            !(lines[i].sink = sink->ops->clone(sink, err)))
            result = -1;
    if (result == 0)
        result = mr_run_workers(threads, move_turns, cancel, lines, err);
    for (unsigned i = 1; i < threads; i++) {
        mr_source_close(lines[i].source);
        if (result == 0)
            result = mr_sink_finish(lines[i].sink, err);
        mr_sink_close(lines[i].sink);
    }
    free(lines);
    return result;
}
