/* mr-sort - sort lines, table rows or records, however many there are. */
#include "cli/merging.h"
#include "cli/sorted_output.h"
#include "cli/sorting.h"
#include "sort/sort.h"

struct args {
    struct mr_key_args keys;
    struct mr_sorting_args sorting;
    struct mr_format_args formats;
    struct mr_resource_args resources;
    bool as_sort; /* called by that name, and so a drop-in for sort(1) */
};

static const struct mr_option options[] = {
    MR_OPT_GROUP("Ordering", mr_key_options, struct args, keys),
    MR_OPT_GROUP(NULL, mr_modifier_options, struct args, keys),
    MR_OPT_GROUP("Sorting", mr_sorting_options, struct args, sorting),
    MR_OPT_GROUP("Input", mr_input_options, struct args, formats),
    MR_OPT_GROUP("Output", mr_output_options, struct args, formats),
    MR_OPT_GROUP("Resources", mr_resource_options, struct args, resources),
    MR_OPT_END,
};

static int take_old_key(void *args, char *const *words, bool literal, struct mr_error *err)
{
    return mr_keys_take_old_form(&((struct args *)args)->keys, words, literal, err);
}

static void abandon(void *context)
{
    struct args *args = context;
    if (!args->sorting.check)
        mr_formats_abandon(&args->formats);
}

static int merge(struct args *args, struct mr_tool *tool, struct mr_error *err)
{
    const struct mr_sorting_args *sorting = &args->sorting;
    struct mr_merging request = {
        .formats = &args->formats,
        .keys = &args->keys,
        .resources = &args->resources,
        .stable = sorting->stable,
        .debug = sorting->debug,
        .merge = {.repeats = mr_repeats_of(sorting->unique, sorting->count),
                  .has_limit = sorting->limit != UINT64_MAX,
                  .limit = sorting->limit,
                  .unchecked = args->as_sort,
                  .batch_size = sorting->batch_size,
                  .spill = sorting->spill},
    };
    return mr_merge_files(tool, &request, err);
}

static int sort(struct args *args, struct mr_tool *tool, struct mr_source *input,
                const struct mr_order *order, struct mr_error *err)
{
    struct mr_resources resources = mr_resources_resolve(&args->resources, input->size_bytes);
    struct mr_sort_config config = {
        .order = order,
        .repeats = mr_repeats_of(args->sorting.unique, args->sorting.count),
        .has_limit = args->sorting.limit != UINT64_MAX,
        .limit = args->sorting.limit,
        .memory_bytes = resources.memory_bytes,
        .threads = resources.threads,
        .spill = args->sorting.spill,
        .meter = tool->meter,
    };
    config.spill.temp = &resources.temp;
    struct mr_sort_shares shares = mr_sort_shares(&config, input->size_bytes);
    mr_input_set_turn_bytes(input, shares.turn_bytes);
    resources.threads = shares.threads;

    struct mr_shape shape = *mr_input_shape(input);
    shape.order = mr_order_describe(order);
    args->formats.output.comments_of = input;
    struct mr_sorted_output wanted = {
        .formats = &args->formats,
        .shape = &shape,
        .order = order,
        .counted = args->sorting.count,
        .debug = args->sorting.debug ? &args->keys.spec : NULL,
        .resources = &resources,
        .memory_bytes = shares.output_bytes,
    };
    struct mr_sink *output = mr_sorted_output_open(&wanted, tool, err);
    int result =
        output && mr_sort(input, output, &config, err) == 0 ? mr_sink_finish(output, err) : -1;
    mr_sink_close(output);
    return result;
}

/* Returns the exit status, or -1. */
static int run(struct args *args, struct mr_tool *tool, struct mr_error *err)
{
    const struct mr_sorting_args *sorting = &args->sorting;
    struct mr_input_config *config = &args->formats.input;
    if (args->keys.spec.locale && !mr_locale_is_installed())
        mr_warn(tool, "the environment's locale is not installed, so the order is byte order");
    args->keys.spec.locale |= args->as_sort;
    config->no_detect |= args->as_sort;
    if (mr_keys_prepare(&args->keys, config, err) < 0 ||
        mr_formats_list_files(&args->formats, tool, err) < 0 ||
        mr_sorting_validate(sorting, &args->formats, &tool->operands, err) < 0)
        return -1;
    if (sorting->merge && !sorting->check)
        return merge(args, tool, err);

    config->turn_bytes = sorting->check ? 256 * MR_KIB : config->turn_bytes;
    config->late_comments = sorting->check ? MR_COMMENTS_DROP : MR_COMMENTS_COLLECT;
    mr_formats_allow_threads(&args->formats, &args->resources);
    struct mr_source *input = mr_formats_open_input(&args->formats, tool, err);
    if (!input)
        return -1;
    bool by_keys_alone = sorting->stable || sorting->unique || sorting->count;
    struct mr_order *order = mr_order_new(&args->keys.spec, mr_input_shape(input),
                                          by_keys_alone ? MR_FOR_GROUPING : MR_FOR_SORTING, err);
    int result = -1;
    if (order && sorting->check)
        result = mr_sorting_check(sorting, tool, input, order,
                                  config->zero_terminated ? '\0' : '\n', &args->resources, err);
    else if (order)
        result = sort(args, tool, input, order, err);
    mr_order_free(order);
    mr_source_close(input);
    return result;
}

int main(int argc, char **argv)
{
    static struct args args = {.sorting.limit = UINT64_MAX};
    args.as_sort = argc > 0 && strcmp(basename(argv[0]), "sort") == 0;
    const struct mr_command command = {
        .name = args.as_sort ? "sort" : "mr-sort",
        .usage = "[FILE]...",
        .summary = "Sort lines, table rows or records, as LC_ALL=C sort does.",
        .notes = "MODS are the letters of the ordering options, for one key: -k3,3 -k4,4nr.\n"
                 "In fixed-width records a KEY is a range of bytes: -k1-10.",
        .options = options,
        .intercept = take_old_key,
        .on_failure = abandon,
    };
    struct mr_tool *tool = mr_tool_start(&command, argc, argv, &args);
    struct mr_error err;
    int status = run(&args, tool, &err);
    if (status < 0)
        mr_die(tool, &err);
    mr_keys_free(&args.keys);
    return mr_tool_finish(tool) | status;
}
