/* mr-merge - merge sorted inputs, checking their order. */
#include "cli/merging.h"

struct args {
    struct mr_format_args formats;
    struct mr_key_args keys;
    struct mr_resource_args resources;
    bool stable, unique, count, no_check;
    uint64_t limit, batch_size;
};

static const struct mr_option merge_options[] = {
    MR_OPT_FLAG('s', "stable", struct args, stable,
                "keep lines with equal keys in the order of their files"),
    MR_OPT_FLAG('u', "unique", struct args, unique, "keep the first record of each key"),
    MR_OPT_FLAG(0, "count", struct args, count, "the same, with how many there were"),
    MR_OPT_COUNT(0, "limit", struct args, limit, "N", "stop after writing N records"),
    MR_OPT_FLAG(0, "no-check", struct args, no_check, "let disorder through, as sort -m does"),
    MR_OPT_COUNT(0, "batch-size", struct args, batch_size, "N", "merge at most N inputs at once",
                 .tag = 2),
    MR_OPT_END,
};

static const struct mr_option options[] = {
    MR_OPT_GROUP("Ordering", mr_key_options, struct args, keys),
    MR_OPT_GROUP(NULL, mr_modifier_options, struct args, keys),
    {.help = "Merging", .group = merge_options},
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
    .name = "mr-merge",
    .usage = "[FILE]...",
    .summary = "Merge sorted files into one, checking their order.",
    .notes = "Record streams say how they are sorted, and need no ordering options.",
    .options = options,
    .on_failure = abandon,
};

int main(int argc, char **argv)
{
    static struct args args = {.limit = UINT64_MAX};
    struct mr_tool *tool = mr_tool_start(&command, argc, argv, &args);
    struct mr_merging request = {&args.formats, &args.keys, &args.resources, args.stable,
                                 .merge = {
                                     .repeats = mr_repeats_of(args.unique, args.count),
                                     .has_limit = args.limit != UINT64_MAX,
                                     .limit = args.limit,
                                     .unchecked = args.no_check,
                                     .batch_size = args.batch_size,
                                 }};

    struct mr_error err;
    if (mr_keys_prepare(&args.keys, &args.formats.input, &err) < 0 ||
        mr_merge_files(tool, &request, &err) < 0)
        mr_die(tool, &err);
    mr_keys_free(&args.keys);
    return mr_tool_finish(tool);
}
