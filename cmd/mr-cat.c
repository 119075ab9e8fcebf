/* mr-cat - convert between formats; inspect, verify and sample. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/formats.h"
#include "format/formats.h"
#include "format/pump.h"
#include "format/seq_header.h"
#include "format/tally.h"
#include "task/sampling.h"

struct args {
    struct mr_format_args formats;
    struct mr_resource_args resources;
    struct mr_sampling sampling;
    bool verify, info;
};

static const struct mr_option sampling_options[] = {
    MR_OPT_COUNT(0, "every", struct mr_sampling, every, "N", "keep the first record of every N",
                 .tag = 1),
    MR_OPT_COUNT(0, "key-md5", struct mr_sampling, md5_divisor, "N",
                 "keep about one key in N, chosen by its MD5", .tag = 1),
    MR_OPT_TEXT(0, "key-regex", struct mr_sampling, regex, "REGEX",
                "keep the records whose whole key matches"),
    MR_OPT_END,
};

static const struct mr_option options[] = {
    MR_OPT_FLAG(0, "verify", struct args, verify, "read and check everything, and write nothing"),
    MR_OPT_FLAG(0, "info", struct args, info, "the same, and describe the input"),
    MR_OPT_GROUP("Sampling", sampling_options, struct args, sampling),
    MR_OPT_GROUP("Input", mr_input_options, struct args, formats),
    MR_OPT_GROUP(NULL, mr_split_options, struct args, formats),
    MR_OPT_GROUP("Output", mr_output_options, struct args, formats),
    MR_OPT_GROUP("Resources", mr_resource_options, struct args, resources),
    MR_OPT_END,
};

static void abandon(void *args)
{
    mr_formats_abandon(&((struct args *)args)->formats);
}

static const struct mr_command command = {
    "mr-cat", "[FILE]...", "Convert records between formats; inspect, verify or sample them.",
    .options = options, .on_failure = abandon};

static void describe(const struct mr_shape *shape, struct mr_tally tally)
{
    printf("format\t%s\n", mr_format_name(shape->format));
    if (shape->order)
        printf("order\t%s\n", shape->order);
    if (shape->partial)
        printf("partial\t%s\n", shape->partial);
    for (size_t i = 0; shape->table && i < shape->table->name_count; i++)
        printf("column\t%.*s\n", (int)shape->table->names[i].size, shape->table->names[i].data);
    printf("records\t%" PRIu64 "\nkey_bytes\t%" PRIu64 "\nvalue_bytes\t%" PRIu64 "\n",
           tally.records, tally.key_bytes, tally.value_bytes);
}

static int describe_seq(const struct mr_seq_header *header, struct mr_error *err)
{
    struct mr_buffer text = {0};
    int result = mr_seq_header_describe(header, &text, err);
    if (result == 0)
        fwrite(text.data, 1, text.size, stdout);
    mr_buffer_free(&text);
    return result;
}

static int inspect(const struct args *args, struct mr_source *input, struct mr_resources resources,
                   struct mr_error *err)
{
    struct mr_tally tally;
    if (mr_tally(input, resources.threads, resources.memory_bytes, &tally, err) < 0)
        return -1;
    if (!args->info)
        return 0;
    const struct mr_shape *shape = mr_input_shape(args->formats.unfiltered);
    describe(shape, tally);
    return shape->seq ? describe_seq(shape->seq, err) : 0;
}

static int convert(struct args *args, struct mr_tool *tool, struct mr_source *input,
                   struct mr_resources resources, struct mr_error *err)
{
    /* As kv, the lines of any text stay as they are. */
    const struct mr_shape *shape = mr_input_shape(args->formats.unfiltered);
    bool is_text = shape->format <= MR_FORMAT_TSV && !args->formats.input.escaped;
    args->formats.default_output = is_text ? shape->format : MR_FORMAT_KV;
    size_t memory = mr_min(resources.memory_bytes / 2, resources.threads * 8 * MR_MIB);
    struct mr_sink *output =
        mr_formats_open_output(&args->formats, tool, shape, true, &resources, memory, err);
    if (!output)
        return -1;
    int result = mr_pump(input, output, resources.threads, resources.memory_bytes, err);
    if (result == 0)
        result = mr_sink_finish(output, err);
    mr_sink_close(output);
    return result;
}

int main(int argc, char **argv)
{
    static struct args args = {
        .formats.input = {.follow_splits = true, .late_comments = MR_COMMENTS_KEEP}};
    struct mr_tool *tool = mr_tool_start(&command, argc, argv, &args);
    struct mr_error err;
    mr_formats_allow_threads(&args.formats, &args.resources);
    struct mr_source *input = mr_formats_open_input(&args.formats, tool, &err);
    if (!input || !(input = mr_sampling_open(input, &args.sampling, &err)))
        mr_die(tool, &err);
    struct mr_resources resources = mr_resources_resolve(&args.resources, input->size_bytes);
    size_t share = resources.memory_bytes / resources.threads / 8;
    /* On a few megabytes, faulting in large buffers would take a fifth of the time. */
    size_t ample =
        input->size_bytes ? mr_clamp(input->size_bytes / 64, 256 * MR_KIB, MR_MIB) : MR_MIB;
    mr_input_set_turn_bytes(args.formats.unfiltered, mr_min(share, ample));
    int result = args.verify || args.info ? inspect(&args, input, resources, &err)
                                          : convert(&args, tool, input, resources, &err);
    mr_source_close(input);
    if (result < 0)
        mr_die(tool, &err);
    return mr_tool_finish(tool);
}
