#include "cli/grouping.h"

#include <stdlib.h>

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
    const struct mr_shape *shape = mr_input_shape(input->source);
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
    const struct mr_shape *shape = mr_input_shape(input->source);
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
