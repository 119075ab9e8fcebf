#include "task/annotator.h"

#include "base/memory.h"
#include "base/simd.h"
#include "key/explain.h"
#include "record/stage.h"

#define COUNT_COLUMNS 7 /* as in uniq -c */

struct annotator {
    struct mr_stage stage;
    const struct mr_order *explained; /* or NULL, to write counts */
    struct mr_buffer text;
};

static struct annotator *annotator_of(struct mr_sink *sink)
{
    return MR_CONTAINER_OF(sink, struct annotator, stage.sink);
}

static int emit_counted(struct mr_emitter *out, const struct mr_record *record,
                        struct mr_error *err)
{
    struct mr_slice line = record->key, count = record->value;
    size_t columns = mr_max(count.size, COUNT_COLUMNS);
    uint8_t *start = mr_emitter_reserve(out, columns + 1 + line.size, err);
    if (!start)
        return -1;
    memset(start, ' ', COUNT_COLUMNS);
    *mr_copy_short(start + columns - count.size, count.data, count.size) = ' ';
    uint8_t *end = mr_copy_fast(start + columns + 1, line.data, line.size);
    return mr_emit(out, mr_emitter_keep(out, start, end), MR_EMPTY_SLICE, err);
}

static int emit_explained(struct annotator *annotator, struct mr_slice line, struct mr_error *err)
{
    struct mr_buffer *text = &annotator->text;
    if (mr_buffer_assign(text, line, err) < 0)
        return -1;
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] == '\t')
            text->data[i] = '>';
    if (mr_buffer_append(text, "\n", 1, err) < 0 ||
        mr_order_underline(annotator->explained, line, text, err) < 0)
        return -1;
    text->size--; /* the output ends the last line */
    return mr_emit_copy(&annotator->stage.out, mr_buffer_slice(text), MR_EMPTY_SLICE, err);
}

static int annotate(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct annotator *annotator = annotator_of(sink);
    for (const struct mr_record *record = batch->records; record < batch->records + batch->count;
         record++)
        if ((annotator->explained ? emit_explained(annotator, record->key, err)
                                  : emit_counted(&annotator->stage.out, record, err)) < 0)
            return -1;
    return mr_emitter_flush(&annotator->stage.out, err);
}

static void close_annotator(struct mr_sink *sink)
{
    struct annotator *annotator = annotator_of(sink);
    mr_stage_release(&annotator->stage);
    mr_buffer_free(&annotator->text);
    free(annotator);
}

static struct mr_sink *clone_annotator(struct mr_sink *sink, struct mr_error *err);

struct mr_sink *mr_annotator_open(const struct mr_order *explained, struct mr_sink *next,
                                  struct mr_error *err)
{
    struct annotator *annotator = next ? mr_alloc(1, sizeof *annotator, err) : NULL;
    if (!annotator) {
        mr_sink_close(next);
        return NULL;
    }
    struct mr_sink_ops ops = {annotate, mr_stage_finish, close_annotator, .clone = clone_annotator};
    mr_stage_init(&annotator->stage, ops, next);
    annotator->stage.owns_next = true;
    annotator->explained = explained;
    return &annotator->stage.sink;
}

static struct mr_sink *clone_annotator(struct mr_sink *sink, struct mr_error *err)
{
    struct mr_sink *next = annotator_of(sink)->stage.out.sink;
    return mr_annotator_open(annotator_of(sink)->explained, next->ops->clone(next, err), err);
}
