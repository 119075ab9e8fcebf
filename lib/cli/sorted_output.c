#include "cli/sorted_output.h"

#include <locale.h>

#include "base/memory.h"
#include "base/simd.h"
#include "key/explain.h"
#include "task/stage.h"

enum {
    COUNT_COLUMNS = 7 /* as in uniq -c */
};

/* Unlike other stages, it owns the sink behind it. */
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

static struct mr_sink *open_annotator(const struct mr_order *explained, struct mr_sink *next,
                                      struct mr_error *err)
{
    struct annotator *annotator = next ? mr_alloc(1, sizeof *annotator, err) : NULL;
    if (!annotator) {
        mr_sink_close(next);
        return NULL;
    }
    struct mr_sink_ops ops = {annotate, mr_stage_finish, close_annotator, .clone = clone_annotator};
    mr_stage_init(&annotator->stage, ops, next);
    annotator->stage.is_clone = true;
    annotator->explained = explained;
    return &annotator->stage.sink;
}

static struct mr_sink *clone_annotator(struct mr_sink *sink, struct mr_error *err)
{
    struct mr_sink *next = annotator_of(sink)->stage.out.sink;
    return open_annotator(annotator_of(sink)->explained, next->ops->clone(next, err), err);
}

static struct mr_sink *open_explained(const struct mr_sorted_output *config, struct mr_tool *tool,
                                      struct mr_error *err)
{
    if (mr_format_has_values(config->shape->format)) {
        mr_error_set(err, MR_ERR_USAGE, "--debug is for lines and tables, not records");
        return NULL;
    }
    if (config->debug->locale)
        setlocale(LC_CTYPE, "");
    struct mr_buffer advice = {0};
    int result = mr_order_advise(config->order, config->debug, &advice, err);
    for (char *rest = (char *)advice.data; result == 0 && *rest;)
        mr_warn(tool, "%s", strsep(&rest, "\n"));
    mr_buffer_free(&advice);
    if (result < 0)
        return NULL;

    static const struct mr_shape lines = {.format = MR_FORMAT_LINES};
    mr_formats_plan_output(config->formats, tool, &lines, true, config->resources,
                           config->memory_bytes);
    config->formats->output.zero_terminated = false;
    config->formats->output.shape.preamble = config->shape->preamble;
    return open_annotator(config->order, mr_output_open(&config->formats->output, err), err);
}

struct mr_sink *mr_sorted_output_open(const struct mr_sorted_output *config, struct mr_tool *tool,
                                      struct mr_error *err)
{
    if (config->debug)
        return open_explained(config, tool, err);
    enum mr_format asked = config->formats->output.shape.format, given = config->shape->format;
    bool in_front = config->counted && !mr_format_has_values(asked ? asked : given);
    if (in_front && (asked ? asked : given) == MR_FORMAT_FIXED) {
        mr_error_set(err, MR_ERR_USAGE, "fixed-width records have no room for --count; give --to");
        return NULL;
    }
    if (config->counted && config->shape->partial) {
        mr_error_set(err, MR_ERR_USAGE,
                     "--count cannot count records that are already combined; use mr-reduce");
        return NULL;
    }
    bool unchanged = !config->counted || (in_front && !mr_format_has_values(given));
    struct mr_sink *output = mr_formats_open_output(config->formats, tool, config->shape, unchanged,
                                                    config->resources, config->memory_bytes, err);
    return in_front ? open_annotator(NULL, output, err) : output;
}
