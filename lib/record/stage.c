#include "record/stage.h"

static struct mr_stage *stage_of(struct mr_sink *sink)
{
    return MR_CONTAINER_OF(sink, struct mr_stage, sink);
}

static int pass_begin(struct mr_sink *sink, uint64_t turn, struct mr_error *err)
{
    return mr_sink_begin(stage_of(sink)->out.sink, turn, err);
}

static int pass_end(struct mr_sink *sink, struct mr_error *err)
{
    return mr_sink_end(stage_of(sink)->out.sink, err);
}

static void pass_cancel(struct mr_sink *sink)
{
    mr_sink_cancel(stage_of(sink)->out.sink);
}

static int pass_unload(struct mr_sink *sink, struct mr_error *err)
{
    return mr_sink_unload(stage_of(sink)->out.sink, err);
}

void mr_stage_init(struct mr_stage *stage, struct mr_sink_ops ops, struct mr_sink *next)
{
    if (next->ops->clone) {
        ops.begin = pass_begin;
        ops.end = pass_end;
        ops.cancel = pass_cancel;
        if (!ops.unload && next->ops->unload)
            ops.unload = pass_unload;
    } else {
        ops.clone = NULL;
    }
    stage->ops = ops;
    stage->sink.ops = &stage->ops;
    stage->out.sink = next;
}

int mr_stage_finish(struct mr_sink *sink, struct mr_error *err)
{
    struct mr_stage *stage = stage_of(sink);
    return stage->owns_next ? mr_sink_finish(stage->out.sink, err) : 0;
}

struct mr_sink *mr_stage_clone(struct mr_sink *sink, mr_stage_opener *open, struct mr_error *err)
{
    struct mr_sink *next = stage_of(sink)->out.sink;
    struct mr_sink *next_clone = next->ops->clone(next, err);
    struct mr_sink *clone = next_clone ? open(sink, next_clone, err) : NULL;
    if (clone)
        stage_of(clone)->owns_next = true;
    else
        mr_sink_close(next_clone);
    return clone;
}

void mr_stage_release(struct mr_stage *stage)
{
    if (stage->owns_next)
        mr_sink_close(stage->out.sink);
    mr_emitter_free(&stage->out);
}
