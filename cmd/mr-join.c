/* mr-join - merge join of two sorted inputs. */
#include "cli/formats.h"
#include "cli/join_keys.h"

struct args {
    enum mr_join_kind kind;
    const char *missing;
    struct mr_texts left_keys;
    struct mr_texts right_keys;
    struct mr_key_args keys;
    struct mr_format_args formats;
    struct mr_resource_args resources;
};

static int parse_kind(const struct mr_option *option, void *member, const char *value,
                      struct mr_error *err)
{
    enum mr_join_kind *kind = member;
    (void)value;
    if (*kind != MR_JOIN_INNER && (int)*kind != option->tag)
        return mr_fail(
            err, MR_ERR_USAGE,
            "another kind of join has been chosen; for both --left and --right, give --full");
    *kind = (enum mr_join_kind)option->tag;
    return 0;
}

#define KIND(name, kind_, help) \
    MR_OPT(0, name, parse_kind, struct args, kind, NULL, help, .tag = (kind_))

static const struct mr_option options[] = {
    KIND("inner", MR_JOIN_INNER, "write only pairs (the default)"),
    KIND("left", MR_JOIN_LEFT, "also the left records that have no match"),
    KIND("right", MR_JOIN_RIGHT, "also the right records that have no match"),
    KIND("full", MR_JOIN_FULL, "also both"),
    KIND("anti", MR_JOIN_ANTI, "only the left records that have no match"),
    MR_OPT_TEXT(0, "missing", struct args, missing, "TEXT",
                "what stands for an absent side's values"),
    MR_OPT_TEXTS('1', "left-key", struct args, left_keys, "KEY",
                 "in place of -k, for the left input"),
    MR_OPT_TEXTS('2', "right-key", struct args, right_keys, "KEY", "the same for the right input"),
    MR_OPT_GROUP("Keys", mr_key_options, struct args, keys),
    MR_OPT_GROUP(NULL, mr_modifier_options, struct args, keys),
    MR_OPT_GROUP("Input", mr_input_options, struct args, formats),
    MR_OPT_GROUP("Output", mr_output_options, struct args, formats),
    MR_OPT_GROUP("Resources", mr_resource_options, struct args, resources),
    MR_OPT_END,
};

static void abandon(void *args)
{
    mr_formats_abandon(&((struct args *)args)->formats);
}

static const struct mr_command command = {
    .name = "mr-join",
    .usage = "LEFT RIGHT",
    .summary = "Pair the records or rows of two sorted inputs that have equal keys.",
    .options = options,
    .on_failure = abandon,
};

struct input {
    struct mr_input_config config;
    struct mr_join_keys keys;
};

static int open_side(struct input *input, struct mr_join_side *side, const char *const *path,
                     const struct mr_texts *keys, const struct args *args, struct mr_error *err)
{
    struct mr_input_config *config = &input->config;
    *config = args->formats.input;
    if (mr_join_keys_prepare(&input->keys, &args->keys, keys, config, err) < 0)
        return -1;
    bool has_columns = config->separator || config->column_name_count > 0;
    config->text_as = has_columns ? MR_FORMAT_LINES : MR_FORMAT_KV;
    if (!has_columns && !config->format && config->header_rows > 0)
        config->format = MR_FORMAT_TSV;
    side->source = mr_input_open(path, 1, config, err);
    return side->source ? mr_join_keys_compile(&input->keys, side, err) : -1;
}

static int check_operands(const struct mr_texts *paths, struct mr_error *err)
{
    if (paths->count != 2)
        return mr_fail(err, MR_ERR_USAGE, "it takes two inputs, LEFT and RIGHT");
    if (strcmp(paths->items[0], "-") == 0 && strcmp(paths->items[1], "-") == 0)
        return mr_fail(err, MR_ERR_USAGE, "only one input can be standard input");
    return 0;
}

static int check_shapes(const struct mr_join_config *config, const struct mr_texts *paths,
                        struct mr_error *err)
{
    const struct mr_shape *left = mr_input_shape(config->left.source);
    const struct mr_shape *right = mr_input_shape(config->right.source);
    const char *cause = NULL;
    if (left->partial || right->partial)
        cause = "a combiner's partial states must first go through mr-reduce";
    else if (mr_format_has_values(left->format) != mr_format_has_values(right->format))
        cause = "one holds records and the other rows; convert one with mr-cat";
    else if ((left->format == MR_FORMAT_KV) != (right->format == MR_FORMAT_KV))
        cause = "one is text and the other is not; convert one with mr-cat";
    return cause ? mr_fail(err, MR_ERR_USAGE, "%s and %s cannot be joined: %s", paths->items[0],
                           paths->items[1], cause)
                 : 0;
}

static int write_join(struct mr_tool *tool, struct args *args, struct mr_join_config *config,
                      const struct mr_resources *resources, struct mr_error *err)
{
    struct mr_shape shape = *mr_input_shape(config->left.source);
    config->has_values = mr_format_has_values(shape.format);
    struct mr_buffer header = {0};
    bool anti = config->kind == MR_JOIN_ANTI;
    if (!anti) {
        if (!config->has_values && mr_join_header(config, &header, err) < 0)
            return -1;
        shape.preamble = mr_buffer_slice(&header);
        shape.order = config->left.column_count == 0 ? shape.order : NULL;
        shape.seq = NULL;
    }
    struct mr_sink *sink = mr_formats_open_output(
        &args->formats, tool, &shape, anti || !config->has_values, resources,
        mr_min(resources->memory_bytes / 8, resources->threads * 4 * MR_MIB), err);
    int result = sink && mr_join(config, sink, err) == 0 ? mr_sink_finish(sink, err) : -1;
    mr_sink_close(sink);
    mr_buffer_free(&header);
    return result;
}

int main(int argc, char **argv)
{
    static struct args args = {.missing = ""};
    static struct input left, right;
    struct mr_error err;
    struct mr_tool *tool = mr_tool_start(&command, argc, argv, &args);
    struct mr_resources resources = mr_resources_resolve(&args.resources, 0);
    args.formats.input.threads = resources.threads;
    args.formats.input.turn_bytes = 128 * MR_KIB;
    size_t memory_bytes = resources.memory_bytes / 4 * 3;
    resources.threads = mr_join_threads(resources.threads, memory_bytes);
    struct mr_join_config config = {.kind = args.kind,
                                    .missing = args.missing,
                                    .memory_bytes = memory_bytes,
                                    .threads = resources.threads,
                                    .spill = {.temp = &resources.temp, .meter = tool->meter},
                                    .meter = tool->meter};
    if (mr_formats_list_files(&args.formats, tool, &err) < 0 ||
        check_operands(&tool->operands, &err) < 0 ||
        open_side(&left, &config.left, &tool->operands.items[0], &args.left_keys, &args, &err) <
            0 ||
        open_side(&right, &config.right, &tool->operands.items[1], &args.right_keys, &args, &err) <
            0 ||
        check_shapes(&config, &tool->operands, &err) < 0 ||
        mr_join_keys_check(&left.keys, &right.keys, &err) < 0)
        mr_die(tool, &err);
    uint64_t sizes[] = {config.left.source->size_bytes, config.right.source->size_bytes};
    mr_meter_phase(tool->meter, "joining", sizes[0] && sizes[1] ? sizes[0] + sizes[1] : 0);
    if (write_join(tool, &args, &config, &resources, &err) < 0)
        mr_die(tool, &err);
    mr_source_close(config.left.source);
    mr_source_close(config.right.source);
    mr_join_keys_free(&left.keys);
    mr_join_keys_free(&right.keys);
    return mr_tool_finish(tool);
}
