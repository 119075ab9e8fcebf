/* mr-reduce - group sorted records and reduce each group. */
#include <stdio.h>

#include "cli/formats.h"
#include "cli/grouping.h"
#include "cli/spec.h"
#include "cli/user_code.h"

#include "task/aggregate.h"
#include "task/reduce.h"

struct args {
    bool unsorted, combining, describe;
    struct mr_key_args keys;
    struct mr_format_args formats;
    struct mr_user_args user;
    struct mr_resource_args resources;
};

static const struct mr_option options[] = {
    MR_OPT_FLAG(0, "unsorted", struct args, unsorted,
                "sort the input first, for a built-in reducer"),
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

static int reduce_by_user(const char *spec, const struct mr_reduce_config *config,
                          const struct args *args, struct mr_source *input, struct mr_sink *output,
                          struct mr_error *err)
{
    struct mr_user_config user = mr_user_resolve(&args->user);
    user.keys_only = input->keys_only;
    user.memory_bytes = config->memory_bytes;
    user.spill = config->fold.spill;
    user.meter = config->meter;
    struct mr_groups *groups = mr_groups_new(config->grouping, err);
    if (!groups)
        return -1;
    struct mr_group_reader reader = mr_groups_reader(groups, input);
    int status = mr_is_user_code(spec)
                     ? mr_user_reduce(spec, &user, args->combining, reader, output, err)
                     : mr_aggregate_reduce(&user, args->combining, reader, output, err);
    mr_meter_count(config->meter, "groups", mr_groups_count(groups));
    mr_groups_free(groups);
    return status;
}

/* `reducer` is NULL unless the spec names a built-in one. */
static int reduce(struct mr_tool *tool, struct args *args, const char *spec,
                  const struct mr_reducer *reducer, struct mr_error *err)
{
    if (args->unsorted && !reducer)
        return mr_fail(err, MR_ERR_USAGE,
                       "--unsorted is for built-in reducers; pipe mr-sort into %s", spec);
    struct mr_resources resources = mr_resources_resolve(&args->resources, 0);
    args->formats.input.threads = resources.threads;
    resources.threads = reducer ? resources.threads : 1;
    /* For the input, and as much for the output. */
    size_t io_bytes = mr_min(resources.memory_bytes / 8, resources.threads * 4 * MR_MIB);
    args->formats.input.turn_bytes = mr_min(io_bytes / 2 / resources.threads, 256 * MR_KIB);
    struct mr_reduce_config config = {
        .fold = {reducer, .combining = args->combining,
                 .spill = {&resources.temp, .meter = tool->meter}},
        .memory_bytes = resources.memory_bytes - 2 * io_bytes,
        .threads = resources.threads,
        .meter = tool->meter,
    };
    struct mr_grouped_input input = {.unsorted = args->unsorted};
    struct mr_sink *output = NULL;
    int status = -1;
    if (mr_grouped_input_open(&input, spec, &args->keys, &args->formats, tool, &config, err) == 0 &&
        (output = mr_formats_open_output(&args->formats, tool, &input.result, false, &resources,
                                         io_bytes, err))) {
        if (args->formats.output.shape.format == MR_FORMAT_KV)
            config.fold.write_piece = mr_output_write_piece;
        status = reducer ? mr_grouped_input_reduce(&input, &config, output, err)
                         : reduce_by_user(spec, &config, args, input.source, output, err);
    }
    if (status == 0)
        status = mr_order_check_fields(input.order, err) < 0 ? -1 : mr_sink_finish(output, err);
    mr_sink_close(output);
    mr_grouped_input_close(&input);
    return status;
}

int main(int argc, char **argv)
{
    static struct args args = {.formats.input = {.text_as = MR_FORMAT_KV, .refuse_empty = true}};
    struct mr_error err;
    struct mr_reducer reducer = {0};
    struct mr_tool *tool = mr_tool_start(&command, argc, argv, &args);
    const char *spec = mr_spec_take(tool, "reducer", &err);
    bool built_in = spec && !mr_is_user_code(spec) && strcmp(spec, "aggregate") != 0;
    if (!spec || (built_in && mr_reducer_parse(spec, &reducer, &err) < 0))
        mr_die(tool, &err);
    choose_output(&args);
    const char *kind = mr_reducer_combines(&reducer) ? "built-in combine" : "built-in";
    int status = !args.describe ? reduce(tool, &args, spec, built_in ? &reducer : NULL, &err)
                 : puts(built_in ? kind : "user") < 0 ? mr_fail_errno(&err, "standard output")
                                                      : 0;
    mr_keys_free(&args.keys);
    if (status < 0)
        mr_die(tool, &err);
    return mr_tool_finish(tool);
}
