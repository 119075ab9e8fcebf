#include "cli/grouping.h"

#include <stdlib.h>

#include "format/pump.h"
#include "sort/sort.h"

/* The last field that the -k options reach, or 0 if one runs to the end of the key. */
static size_t last_key_field(const struct mr_keyspec *spec)
{
    size_t last = 0;
    for (size_t i = 0; i < spec->key_count; i++) {
        const char *comma = strchr(spec->keys[i], ',');
        if (!comma)
            return 0;
        last = mr_max(last, strtoul(comma + 1, NULL, 10));
    }
    return last;
}

static struct mr_shape result_shape(const struct mr_grouped_input *input,
                                    const struct mr_fold_config *fold)
{
    const struct mr_shape *shape = &input->shape;
    bool identity = fold->reducer && fold->reducer->column_count == 0;
    struct mr_shape result = {.partial = identity ? shape->partial : NULL};
    if (identity || fold->combining)
        result.order = shape->order ? shape->order : mr_order_describe(input->order);
    else if (fold->reducer)
        result.order = mr_order_describe(input->prefix ? input->prefix : input->order);
    if (fold->reducer && fold->combining && !identity)
        result.partial = fold->reducer->name;
    return result;
}

int mr_grouped_input_open(struct mr_grouped_input *input, const char *spec,
                          struct mr_key_args *keys, struct mr_format_args *formats,
                          struct mr_tool *tool, struct mr_reduce_config *config,
                          struct mr_error *err)
{
    if (mr_keys_prepare(keys, &formats->input, err) < 0 ||
        !(input->source = mr_formats_open_input(formats, tool, err)))
        return -1;
    input->shape = *mr_input_shape(input->source);
    if (input->unsorted)
        input->shape.order = NULL;
    const struct mr_shape *shape = &input->shape;
    if (mr_reducer_check_partial(spec, shape->partial, err) < 0)
        return -1;
    input->order = shape->order ? mr_order_parse(shape->order, &keys->spec, MR_FOR_GROUPING, err)
                                : mr_keys_stream_order(keys, shape, MR_FOR_GROUPING, err);
    if (!input->order ||
        (shape->order && mr_keys_given(keys) &&
         !(input->prefix = mr_keys_stream_order(keys, shape, MR_FOR_GROUPING, err))))
        return -1;

    /* Partial states keep their whole keys, so that they can still be merged. */
    struct mr_fold_config *fold = &config->fold;
    bool writes_states = fold->reducer && fold->combining;
    config->grouping = (struct mr_grouping){input->order, writes_states ? NULL : input->prefix};
    fold->partial_input = shape->partial;
    fold->key_fields = writes_states || input->source->keys_only ? 0 : last_key_field(&keys->spec);
    fold->key_separator = keys->spec.has_separator ? keys->spec.separator : '\t';
    input->result = result_shape(input, fold);
    return 0;
}

void mr_grouped_input_close(struct mr_grouped_input *input)
{
    mr_order_free(input->prefix);
    mr_order_free(input->order);
    mr_source_close(input->source);
}

int mr_grouped_input_reduce(struct mr_grouped_input *input, struct mr_reduce_config *config,
                            struct mr_sink *output, struct mr_error *err)
{
    struct mr_sort_config sort = {input->order, .threads = config->threads,
                                  .spill = config->fold.spill, .meter = config->meter};
    if (input->unsorted) {
        size_t for_folds =
            config->memory_bytes / (mr_reducer_keeps_many(config->fold.reducer) ? 2 : 16);
        sort.memory_bytes = config->memory_bytes - for_folds;
        config->memory_bytes = for_folds;
        struct mr_sort_shares shares = mr_sort_shares(&sort, input->source->size_bytes);
        mr_input_set_turn_bytes(input->source, shares.turn_bytes);
        config->threads = shares.threads;
    }
    struct mr_sink *stage = mr_reduce_open(config, output, err);
    if (!stage)
        return -1;
    /* The stage has memory for no more clones than it says. */
    sort.threads = config->threads > 1 ? config->threads : sort.threads;
    int status = input->unsorted
                     ? mr_sort(input->source, stage, &sort, err)
                     : mr_pump(input->source, stage, config->threads, config->memory_bytes, err);
    if (status == 0)
        status = mr_sink_finish(stage, err);
    mr_sink_close(stage);
    return status;
}
