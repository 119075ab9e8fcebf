/* mr-map - turn input into records: input, mapper, combiner, output. */
#include <stdio.h>

#include "base/memory.h"
#include "cli/formats.h"
#include "cli/spec.h"
#include "cli/user_code.h"
#include "task/map.h"

struct args {
    const char *combiner;
    bool offsets;
    bool describe;
    struct mr_format_args formats;
    struct mr_user_args user;
    struct mr_resource_args resources;
};

static const struct mr_option options[] = {
    MR_OPT_TEXT(0, "combine", struct args, combiner, "REDUCER",
                "aggregate the records in memory, for REDUCER to finish"),
    MR_OPT('t', "field-separator", mr_option_separator, struct args, formats.input.separator,
           "CHAR", "split fields at CHAR"),
    MR_OPT_FLAG(0, "offsets", struct args, offsets,
                "make each line a value, with its byte offset as the key"),
    MR_OPT_FLAG(0, "describe", struct args, describe,
                "check the mapper, print 'built-in' or 'user', and read nothing"),
    MR_OPT_GROUP("Input", mr_input_options, struct args, formats),
    MR_OPT_GROUP(NULL, mr_split_options, struct args, formats),
    MR_OPT_GROUP("Output", mr_output_options, struct args, formats),
    MR_OPT_GROUP("User code", mr_user_options, struct args, user),
    MR_OPT_GROUP("Resources", mr_resource_options, struct args, resources),
    MR_OPT_END,
};

static void abandon(void *context)
{
    struct args *args = context;
    if (!args->describe)
        mr_formats_abandon(&args->formats);
}

static const struct mr_command command = {
    .name = "mr-map",
    .usage = "MAPPER [FILE]...",
    .summary = "Turn files, standard input or splits into key and value records.",
    .notes = "MAPPER is words, lines, ngrams:N, grep[.GROUP]:REGEX, fields:KEYS[:VALUES],\n"
             "identity, swap, exec:COMMAND or plugin:FILE.",
    .options = options,
    .on_failure = abandon,
};

/* Tells user code where its input comes from. */
static struct mr_user_config user_config(const struct args *args)
{
    struct mr_user_config config = mr_user_resolve(&args->user);
    const struct mr_descriptors *pieces = mr_input_pieces(args->formats.unfiltered);
    if (pieces->count == 1 && strcmp(pieces->items[0].path, "-") != 0) {
        config.input_file = pieces->items[0].path;
        config.input_start = pieces->items[0].offset;
        config.input_bytes = pieces->items[0].length;
    }
    return config;
}

static int map_input(struct mr_tool *tool, struct args *args, const char *mapper,
                     struct mr_source *input, const struct mr_resources *resources,
                     struct mr_error *err)
{
    struct mr_format_args *formats = &args->formats;
    size_t io_bytes = mr_min(resources->memory_bytes / 16, resources->threads * 4 * MR_MIB);
    struct mr_map_config config = {
        .mapper = {mapper, mr_input_shape(formats->unfiltered), formats->input.separator,
                   formats->input.zero_terminated, args->offsets},
        .combiner = args->combiner,
        .user = user_config(args),
    };
    config.user.threads = resources->threads;
    config.user.memory_bytes = resources->memory_bytes - 2 * io_bytes;
    config.user.spill = (struct mr_spill_config){&resources->temp, .meter = tool->meter};
    config.user.meter = tool->meter;

    struct mr_shape shape;
    bool unchanged;
    if (mr_map_shape(&config, &shape, &unchanged, err) < 0)
        return -1;
    struct mr_sink *output =
        mr_formats_open_output(formats, tool, &shape, unchanged, resources, io_bytes, err);
    int status =
        !output || mr_map(&config, input, output, err) < 0 ? -1 : mr_sink_finish(output, err);
    mr_sink_close(output);
    return status;
}

static const char *kind_of(const char *mapper)
{
    if (!mr_is_user_code(mapper))
        return "built-in";
    return mr_user_code_is_threaded(mapper) ? "user threaded" : "user";
}

static int run(struct mr_tool *tool, struct args *args, struct mr_error *err)
{
    const char *mapper = mr_spec_take(tool, "mapper", err);
    if (!mapper)
        return -1;
    if (mr_map_check(mapper, args->combiner, err) < 0)
        return -1;
    if (args->describe)
        return puts(kind_of(mapper)) < 0 ? mr_fail_errno(err, "standard output") : 0;

    struct mr_resources resources = mr_resources_resolve(&args->resources, 0);
    struct mr_input_config *config = &args->formats.input;
    const char **names = mr_mapper_column_names(mapper, &config->column_name_count, err);
    config->column_names = names;
    config->follow_splits = true;
    config->threads = resources.threads;
    config->read_ahead_bytes = resources.memory_bytes / 32;
    config->turn_bytes = mr_min(resources.memory_bytes / resources.threads / 16, 256 * MR_KIB);
    struct mr_source *input = names ? mr_formats_open_input(&args->formats, tool, err) : NULL;
    int status = input ? map_input(tool, args, mapper, input, &resources, err) : -1;
    mr_source_close(input);
    free((void *)names);
    return status;
}

int main(int argc, char **argv)
{
    static struct args args = {.formats.default_output = MR_FORMAT_REC};
    struct mr_error err;
    struct mr_tool *tool = mr_tool_start(&command, argc, argv, &args);
    if (run(tool, &args, &err) < 0)
        mr_die(tool, &err);
    return mr_tool_finish(tool);
}
