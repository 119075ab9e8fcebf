/* mr-partition - deal records into parts, keeping their order. */
#include <inttypes.h>

#include "cli/dealing.h"
#include "cli/keys.h"
#include "cli/ranges.h"
#include "cli/user_code.h"

struct args {
    struct mr_format_args formats;
    struct mr_key_args keys;
    struct mr_user_args user;
    struct mr_resource_args resources;
    uint64_t parts;
    const char *by, *directory, *points, *save_points;
};

static const struct mr_option own_options[] = {
    MR_OPT_COUNT('r', "parts", struct args, parts, "N", "make N parts", .tag = 1),
    MR_OPT_TEXT(0, "by", struct args, by, "METHOD",
                "hash (the default), range, hadoop, hadoop-fields:SPEC, exec:COMMAND, plugin:FILE"),
    MR_OPT_TEXT(0, "dir", struct args, directory, "DIR",
                "write DIR/part-00000 and so on, not one indexed file"),
    MR_OPT_TEXT(0, "points", struct args, points, "FILE", "divide ranges at the keys in FILE"),
    MR_OPT_TEXT(0, "save-points", struct args, save_points, "FILE",
                "save the ranges' points; without -o or --dir, do no more"),
    MR_OPT_END,
};

static const struct mr_option options[] = {
    {.help = "Partitioning", .group = own_options},
    MR_OPT_GROUP("Keys", mr_key_options, struct args, keys),
    MR_OPT_GROUP("Input", mr_input_options, struct args, formats),
    MR_OPT_GROUP("Output", mr_output_options, struct args, formats),
    MR_OPT_GROUP("User code", mr_user_options, struct args, user),
    MR_OPT_GROUP("Resources", mr_resource_options, struct args, resources),
    MR_OPT_END,
};

static void abandon(void *context)
{
    struct args *args = context;
    if (!args->directory && !args->save_points) {
        args->formats.default_output = MR_FORMAT_REC;
        mr_formats_abandon(&args->formats);
    }
}

static const struct mr_command command = {
    .name = "mr-partition",
    .usage = "-r N [FILE]...",
    .summary = "Deal records into parts, keeping their order and keeping equal keys together.",
    .options = options,
    .on_failure = abandon,
};

struct job {
    struct mr_source *input;
    struct mr_order *order;
    struct mr_resources resources;
    struct mr_ranges ranges;
};

static bool is_range(const struct args *args)
{
    return strcmp(args->by, "range") == 0;
}

static int check_args(struct args *args, struct mr_error *err)
{
    bool has_points = args->points || args->save_points;
    if (!args->by)
        args->by = has_points ? "range" : "hash";
    if (has_points && !is_range(args))
        return mr_fail(err, MR_ERR_USAGE, "split points are only for --by range");
    if (args->parts == 0 && !args->points)
        return mr_fail(err, MR_ERR_USAGE, "say how many parts to make with -r N");
    if (args->parts > MR_MAX_PARTS)
        return mr_fail(err, MR_ERR_USAGE, "there can be at most %d parts", MR_MAX_PARTS);
    if (args->directory && args->formats.output.path)
        return mr_fail(err, MR_ERR_USAGE, "use either -o or --dir");
    return mr_keys_prepare(&args->keys, &args->formats.input, err);
}

/* The input need not be sorted by the keys that divide it. */
static struct mr_order *choose_order(const struct args *args, const struct mr_shape *shape,
                                     struct mr_error *err)
{
    enum mr_order_use use = is_range(args) ? MR_FOR_GROUPING : MR_FOR_HASHING;
    return mr_keys_given(&args->keys) ? mr_order_new(&args->keys.spec, shape, use, err)
                                      : mr_keys_stream_order(&args->keys, shape, use, err);
}

static int find_points(struct mr_tool *tool, struct args *args, struct job *job, bool dealing,
                       struct mr_error *err)
{
    struct mr_ranges *ranges = &job->ranges;
    *ranges = (struct mr_ranges){job->order, .resources = &job->resources};
    if ((args->points
             ? mr_ranges_load(ranges, args->points, err)
             : mr_ranges_sample(ranges, &args->formats, tool, args->parts, dealing, err)) < 0)
        return -1;
    size_t count = ranges->points.count;
    if (args->parts == 0)
        args->parts = count + 1;
    if (count > 0 && count + 1 != args->parts) /* an empty input gives no points */
        return mr_fail(err, MR_ERR_USAGE, "%s: %zu points cannot make %" PRIu64 " parts",
                       args->points, count, args->parts);
    return args->save_points ? mr_ranges_save(ranges, args->save_points, err) : 0;
}

static int run(struct mr_tool *tool, struct args *args, struct job *job, struct mr_error *err)
{
    mr_formats_allow_threads(&args->formats, &args->resources);
    if (check_args(args, err) < 0 ||
        !(job->input = mr_formats_open_input(&args->formats, tool, err)) ||
        !(job->order = choose_order(args, mr_input_shape(job->input), err)))
        return -1;
    job->resources = mr_resources_resolve(&args->resources, job->input->size_bytes);
    mr_dealing_plan(&args->formats, &job->resources, args->parts);

    bool dealing = !args->save_points || args->directory || args->formats.output.path;
    if (is_range(args) && find_points(tool, args, job, dealing, err) < 0)
        return -1;
    if (!dealing)
        return mr_order_check_fields(job->order, err);
    struct mr_dealing config = {args->by,   (uint32_t)args->parts, args->directory,
                                job->order, &job->ranges.points,   mr_user_resolve(&args->user)};
    struct mr_source *records = job->ranges.again ? job->ranges.again : job->input;
    return mr_dealing_run(&config, records, &args->formats, job->resources, tool, err);
}

int main(int argc, char **argv)
{
    static struct args args;
    struct mr_tool *tool = mr_tool_start(&command, argc, argv, &args);
    struct job job = {0};
    struct mr_error err;
    if (run(tool, &args, &job, &err) < 0)
        mr_die(tool, &err);
    mr_ranges_free(&job.ranges);
    mr_order_free(job.order);
    mr_source_close(job.input);
    mr_keys_free(&args.keys);
    return mr_tool_finish(tool);
}
