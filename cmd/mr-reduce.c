/* mr-reduce - group sorted records and reduce each group. */
#include <stdio.h>

#include "base/memory.h"
#include "cli/formats.h"
#include "cli/keys.h"
#include "cli/spec.h"
#include "cli/user_code.h"
#include "task/aggregate.h"
#include "task/groups.h"
#include "task/reduce.h"

struct args {
    bool combining;
    bool describe;
    struct mr_key_args keys;
    struct mr_format_args formats;
    struct mr_user_args user;
    struct mr_resource_args resources;
};

static const struct mr_option options[] = {
    MR_OPT_FLAG(0, "combining", struct args, combining,
                "act as a combiner: write partial states, as a record stream"),
    MR_OPT_FLAG(0, "describe", struct args, describe,
                "check the reducer, print what kind it is, and read nothing"),
    MR_OPT_GROUP("Grouping", mr_key_options, struct args, keys),
    MR_OPT_GROUP(NULL, mr_modifier_options, struct args, keys),
    MR_OPT_GROUP("Input", mr_input_options, struct args, formats),
    MR_OPT_GROUP("Output", mr_output_options, struct args, formats),
    MR_OPT_GROUP("User code", mr_user_options, struct args, user),
    MR_OPT_GROUP("Resources", mr_resource_options, struct args, resources),
    MR_OPT_END,
};

static void choose_output(struct args *args)
{
    args->formats.default_output = args->combining ? MR_FORMAT_REC : MR_FORMAT_KV;
}

static void abandon(void *context)
{
    struct args *args = context;
    choose_output(args);
    if (!args->describe)
        mr_formats_abandon(&args->formats);
}

static const struct mr_command command = {
    .name = "mr-reduce",
    .usage = "REDUCER [FILE]...",
    .summary = "Group sorted records, checking their order, and reduce each group.",
    .notes = "REDUCER is identity, aggregate, exec:COMMAND, plugin:FILE, or a list with commas of\n"
             "count, sum, min, max, mean, median, first, last, distinct, collect and top:N.",
    .options = options,
    .on_failure = abandon,
};

struct task {
    const char *spec;
    bool built_in;
    struct mr_reducer reducer;
    struct mr_resources resources;
    size_t io_bytes; /* for the input, and as much for the output */
    struct mr_source *input;
    const struct mr_shape *shape;
    struct mr_order *order;
    struct mr_order *prefix; /* that -k names, if the stream has an order of its own */
    struct mr_groups *groups;
    struct mr_sink *output;
};

static int open_groups(struct mr_tool *tool, struct args *args, struct task *task,
                       struct mr_error *err)
{
    struct mr_input_config *config = &args->formats.input;
    config->text_as = MR_FORMAT_KV;
    config->refuse_empty = true;
    config->threads = task->resources.threads;
    config->turn_bytes = mr_min(task->io_bytes / 2, 256 * MR_KIB);
    if (mr_keys_prepare(&args->keys, config, err) < 0 ||
        !(task->input = mr_formats_open_input(&args->formats, tool, err)))
        return -1;
    const struct mr_shape *shape = task->shape = mr_input_shape(task->input);
    if (mr_reducer_check_partial(task->spec, shape->partial, err) < 0)
        return -1;

    task->order = shape->order
                      ? mr_order_parse(shape->order, &args->keys.spec, MR_FOR_GROUPING, err)
                      : mr_keys_stream_order(&args->keys, shape, MR_FOR_GROUPING, err);
    if (!task->order ||
        (shape->order && mr_keys_given(&args->keys) &&
         !(task->prefix = mr_keys_stream_order(&args->keys, shape, MR_FOR_GROUPING, err))))
        return -1;
    /* Partial states keep their whole keys, so that they can still be merged. */
    bool on_prefix = task->prefix && !(task->built_in && args->combining);
    task->groups =
        mr_groups_new(task->input, task->order, on_prefix ? task->prefix : task->order, err);
    return task->groups ? 0 : -1;
}

static struct mr_shape output_shape(const struct args *args, const struct task *task)
{
    bool identity = task->built_in && task->reducer.column_count == 0;
    struct mr_shape shape = {.partial = identity ? task->shape->partial : NULL};
    if (identity || args->combining)
        shape.order = task->shape->order ? task->shape->order : mr_order_describe(task->order);
    else if (task->built_in)
        shape.order = mr_order_describe(task->prefix ? task->prefix : task->order);
    if (task->built_in && args->combining && !identity)
        shape.partial = task->spec;
    return shape;
}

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

static int reduce(struct mr_tool *tool, struct args *args, struct task *task, struct mr_error *err)
{
    struct mr_group_reader groups = mr_groups_reader(task->groups);
    struct mr_user_config user = mr_user_resolve(&args->user);
    user.keys_only = !mr_format_has_values(task->shape->format);
    user.memory_bytes = task->resources.memory_bytes - 2 * task->io_bytes;
    user.spill = (struct mr_spill_config){&task->resources.temp, .meter = tool->meter};
    user.meter = tool->meter;
    if (mr_is_user_code(task->spec))
        return mr_user_reduce(task->spec, &user, args->combining, groups, task->output, err);
    if (!task->built_in)
        return mr_aggregate_reduce(&user, args->combining, groups, task->output, err);

    const struct mr_keyspec *keys = &args->keys.spec;
    struct mr_reduce_config config = {
        .reducer = &task->reducer,
        .partial_input = task->shape->partial,
        .combining = args->combining,
        .key_fields = args->combining || user.keys_only ? 0 : last_key_field(keys),
        .key_separator = keys->has_separator ? keys->separator : '\t',
        .write_piece =
            args->formats.output.shape.format == MR_FORMAT_KV ? mr_output_write_piece : NULL,
        .memory_bytes = user.memory_bytes,
        .spill = user.spill,
    };
    return mr_reduce(&config, groups, task->output, err);
}

static int run(struct mr_tool *tool, struct args *args, struct task *task, struct mr_error *err)
{
    task->spec = mr_spec_take(tool, "reducer", err);
    if (!task->spec)
        return -1;
    task->built_in = !mr_is_user_code(task->spec) && strcmp(task->spec, "aggregate") != 0;
    if (task->built_in && mr_reducer_parse(task->spec, &task->reducer, err) < 0)
        return -1;
    if (args->describe) {
        const char *kind = mr_reducer_combines(&task->reducer) ? "built-in combine" : "built-in";
        return puts(task->built_in ? kind : "user") < 0 ? mr_fail_errno(err, "standard output") : 0;
    }

    task->resources = mr_resources_resolve(&args->resources, 0);
    task->io_bytes = mr_min(task->resources.memory_bytes / 8, 8 * MR_MIB);
    if (open_groups(tool, args, task, err) < 0)
        return -1;
    struct mr_shape shape = output_shape(args, task);
    choose_output(args);
    task->output = mr_formats_open_output(&args->formats, tool, &shape, false, &task->resources,
                                          task->io_bytes, err);
    if (!task->output || reduce(tool, args, task, err) < 0 ||
        mr_order_check_fields(task->order, err) < 0)
        return -1;
    mr_meter_count(tool->meter, "groups", mr_groups_count(task->groups));
    return mr_sink_finish(task->output, err);
}

int main(int argc, char **argv)
{
    static struct args args;
    struct task task = {0};
    struct mr_error err;
    struct mr_tool *tool = mr_tool_start(&command, argc, argv, &args);
    int status = run(tool, &args, &task, &err);
    mr_sink_close(task.output);
    mr_groups_free(task.groups);
    mr_order_free(task.prefix);
    mr_order_free(task.order);
    mr_source_close(task.input);
    mr_keys_free(&args.keys);
    if (status < 0)
        mr_die(tool, &err);
    return mr_tool_finish(tool);
}
