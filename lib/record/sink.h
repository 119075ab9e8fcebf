/* sink.h - anything that takes records: an output, or a stage in front of another sink.
 *
 * One thread simply calls mr_sink_write. For several, each has its own clone and brackets its
 * writes with begin and end. Turns are numbered from 0 without gaps, each handle takes its own in
 * rising order, and the result is as if they had been written in order. A thread that is ahead
 * waits once the sink's memory is used up; the thread with the lowest open turn never waits for
 * another. What is written outside any turn follows all the turns ended so far.
 *
 * Order: write..., finish and close each clone, then finish and close the original. Closing
 * without finishing abandons the output. A stage borrows the sink behind it and leaves finishing
 * that to its owner; a stage's clone owns a clone of that sink.
 */
#pragma once

#include "record/record.h"

struct mr_sink;

struct mr_sink_ops {
    /* The records need to stay valid only during the call. */
    int (*write)(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err);
    /* Passes on whatever is held back. For the original of an output, this commits it. */
    int (*finish)(struct mr_sink *sink, struct mr_error *err);
    void (*close)(struct mr_sink *sink);

    /* All four are NULL in a sink that serves one thread. */
    struct mr_sink *(*clone)(struct mr_sink *sink, struct mr_error *err);
    int (*begin)(struct mr_sink *sink, uint64_t turn, struct mr_error *err);
    int (*end)(struct mr_sink *sink, struct mr_error *err);
    /* Makes every handle fail with MR_ERR_CANCELLED instead of waiting. Any thread may call. */
    void (*cancel)(struct mr_sink *sink);

    /* After the last turn, on all handles at once: passes on, in any order, what finishing would.
     * May be NULL, and need not be called. */
    int (*unload)(struct mr_sink *sink, struct mr_error *err);
};

struct mr_sink {
    const struct mr_sink_ops *ops;
};

MR_MUST_CHECK static inline int mr_sink_write(struct mr_sink *sink, const struct mr_batch *batch,
                                              struct mr_error *err)
{
    return sink->ops->write(sink, batch, err);
}

MR_MUST_CHECK static inline int mr_sink_finish(struct mr_sink *sink, struct mr_error *err)
{
    return sink->ops->finish(sink, err);
}

MR_MUST_CHECK static inline int mr_sink_begin(struct mr_sink *sink, uint64_t turn,
                                              struct mr_error *err)
{
    return sink->ops->begin ? sink->ops->begin(sink, turn, err) : 0;
}

MR_MUST_CHECK static inline int mr_sink_end(struct mr_sink *sink, struct mr_error *err)
{
    return sink->ops->end ? sink->ops->end(sink, err) : 0;
}

MR_MUST_CHECK static inline int mr_sink_unload(struct mr_sink *sink, struct mr_error *err)
{
    return sink->ops->unload ? sink->ops->unload(sink, err) : 0;
}

static inline void mr_sink_cancel(struct mr_sink *sink)
{
    if (sink->ops->cancel)
        sink->ops->cancel(sink);
}

static inline void mr_sink_close(struct mr_sink *sink) /* accepts NULL */
{
    if (sink)
        sink->ops->close(sink);
}
