#include "cli/formats.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "format/formats.h"
#include "format/rec.h"
#include "format/select.h"
#include "os/io.h"

static int parse_from(const struct mr_option *option, void *member, const char *value,
                      struct mr_error *err)
{
    struct mr_input_config *input = member;
    return mr_format_parse(value ? value : option->name, &input->format, &input->fixed_bytes, err);
}

static int parse_to(const struct mr_option *option, void *member, const char *value,
                    struct mr_error *err)
{
    (void)option;
    struct mr_shape *shape = member;
    return mr_format_parse(value, &shape->format, &shape->fixed_bytes, err);
}

static int parse_header(const struct mr_option *option, void *member, const char *value,
                        struct mr_error *err)
{
    return mr_option_count(option, member, value ? value : "1", err);
}

static int parse_comments(const struct mr_option *option, void *member, const char *value,
                          struct mr_error *err)
{
    return *value ? mr_option_text(option, member, value, err)
                  : mr_fail(err, MR_ERR_USAGE, "the prefix is empty");
}

static int parse_part(const struct mr_option *option, void *member, const char *value,
                      struct mr_error *err)
{
    struct mr_input_config *input = member;
    input->has_part = true;
    return mr_option_count(option, &input->part, value, err);
}

static int parse_codec(const struct mr_option *option, void *member, const char *value,
                       struct mr_error *err)
{
    (void)option;
    return mr_codec_parse(value, member, err);
}

static int parse_output(const struct mr_option *option, void *member, const char *value,
                        struct mr_error *err)
{
    const char *earlier = *(const char **)member;
    if (earlier && strcmp(earlier, value) != 0)
        return mr_fail(err, MR_ERR_USAGE, "there can be only one output file");
    return mr_option_text(option, member, value, err);
}

int mr_option_separator(const struct mr_option *option, void *member, const char *value,
                        struct mr_error *err)
{
    (void)option;
    if (strcmp(value, "\\t") == 0)
        value = "\t";
    if (strlen(value) != 1)
        return mr_fail(err, MR_ERR_USAGE, "%s is not one byte",
                       mr_quote(value, strlen(value)).text);
    *(uint8_t *)member = (uint8_t)*value;
    return 0;
}

#define ARGS struct mr_format_args

const struct mr_option mr_input_options[] = {
    MR_OPT(0, "from", parse_from, ARGS, input, "FORMAT",
           "read lines, kv, csv, tsv, fixed:N, rec, raw, seq or mapfile"),
    MR_OPT(0, "csv", parse_from, ARGS, input, NULL, "the same as --from csv"),
    MR_OPT(0, "tsv", parse_from, ARGS, input, NULL, "the same as --from tsv"),
    MR_OPT(0, "header", parse_header, ARGS, input.header_rows, "N",
           "the first N lines (default 1) of each file are a header",
           .flags = MR_OPTION_OPTIONAL_VALUE),
    MR_OPT(0, "comments", parse_comments, ARGS, input.comment_prefix, "PREFIX",
           "lines that start with PREFIX are not data"),
    MR_OPT_FLAG('z', "zero-terminated", ARGS, input.zero_terminated,
                "lines end in NUL, not newline", .flags = MR_OPTION_GNU),
    MR_OPT_FLAG(0, "escape", ARGS, input.escaped, "read and write kv with backslash escapes"),
    MR_OPT_FLAG(0, "no-detect", ARGS, input.no_detect,
                "do not recognise record streams or compression"),
    MR_OPT(0, "part", parse_part, ARGS, input, "N", "read only part N of partitioned files"),
    MR_OPT_TEXT(0, "files0-from", ARGS, files0_from, "FILE",
                "read the files that FILE names, each ended by a NUL", .flags = MR_OPTION_GNU),
    MR_OPT_GROUP(NULL, mr_hadoop_input_options, ARGS, hadoop_input),
    MR_OPT_END,
};

const struct mr_option mr_split_options[] = {
    MR_OPT_TEXTS(0, "split", ARGS, splits, "DESCRIPTOR", "read this line of mr-split's output"),
    MR_OPT_TEXT(0, "records", ARGS, records, "LIST",
                "read only these records, counted from 1, as in 1-10,12,20-"),
    MR_OPT_END,
};

const struct mr_option mr_output_options[] = {
    MR_OPT('o', "output", parse_output, ARGS, output.path, "FILE",
           "write FILE, which is replaced only when it is whole", .flags = MR_OPTION_GNU),
    MR_OPT(0, "to", parse_to, ARGS, output.shape, "FORMAT", "write this format"),
    MR_OPT(0, "compress-output", parse_codec, ARGS, output.codec, "CODEC",
           "compress the output: zstd, lz4, zlib, gzip or bzip2"),
    MR_OPT_GROUP(NULL, mr_hadoop_output_options, ARGS, hadoop_output),
    MR_OPT_END,
};

static int read_file_list(struct mr_format_args *args, struct mr_texts *paths, struct mr_error *err)
{
    const char *name = args->files0_from;
    if (paths->count > 0)
        return mr_fail(err, MR_ERR_USAGE, "%s: files cannot be named together with --files0-from",
                       paths->items[0]);
    struct mr_buffer *list = &args->file_list;
    struct mr_stream *stream = mr_stream_open(name, &(struct mr_stream_config){0}, err);
    ssize_t got = stream ? 1 : -1;
    while (got > 0 && (got = mr_buffer_reserve(list, 64 * MR_KIB, err)) == 0 &&
           (got = mr_stream_read(stream, list->data + list->size, 64 * MR_KIB, err)) > 0)
        list->size += (size_t)got;
    mr_stream_close(stream);
    if (got < 0)
        return -1;

    list->data[list->size] = '\0';
    for (size_t at = 0; at < list->size; at += strlen((char *)list->data + at) + 1) {
        const char *path = (char *)list->data + at;
        if (*path == '\0')
            return mr_fail(err, MR_ERR_USAGE, "%s:%zu: the file name is empty", name,
                           paths->count + 1);
        if (strcmp(path, "-") == 0 && strcmp(name, "-") == 0)
            return mr_fail(err, MR_ERR_USAGE, "a list on standard input cannot name '-'");
        if (mr_texts_add(paths, path, err) < 0)
            return -1;
    }
    return 0;
}

int mr_formats_list_files(struct mr_format_args *args, struct mr_tool *tool, struct mr_error *err)
{
    args->input.meter = tool->meter;
    args->input.hadoop = mr_hadoop_input_resolve(&args->hadoop_input);
    if (args->input.hadoop.lookup_count > 0) {
        if (args->input.format && args->input.format != MR_FORMAT_MAPFILE)
            return mr_fail(err, MR_ERR_USAGE, "--lookup needs a MapFile");
        args->input.format = MR_FORMAT_MAPFILE;
    }
    args->input.detected = &args->detected_input;
    if (args->listed_files)
        return 0;
    args->listed_files = true;
    if (args->files0_from)
        return read_file_list(args, &tool->operands, err);
    if (args->splits.count > 0 && tool->operands.count > 0)
        return mr_fail(err, MR_ERR_USAGE, "%s: files cannot be named together with --split",
                       tool->operands.items[0]);
    return tool->operands.count + args->splits.count > 0 ? 0
                                                         : mr_texts_add(&tool->operands, "-", err);
}

void mr_formats_allow_threads(struct mr_format_args *args, const struct mr_resource_args *resources)
{
    args->input.threads =
        resources->threads ? (unsigned)mr_min(resources->threads, MR_MAX_THREADS) : MR_EVERY_CPU;
    args->input.read_ahead_bytes =
        resources->memory_bytes ? resources->memory_bytes / 32 : MR_SHARE_OF_MEMORY;
}

static struct mr_source *open_splits(struct mr_format_args *args, struct mr_error *err)
{
    struct mr_descriptors pieces = {0};
    for (size_t i = 0; i < args->splits.count; i++) {
        if (mr_descriptors_parse(&pieces, mr_slice_of_text(args->splits.items[i]), err) < 0) {
            mr_descriptors_free(&pieces);
            return NULL;
        }
    }
    return mr_input_open_pieces(&pieces, &args->input, err);
}

struct mr_source *mr_formats_open_input(struct mr_format_args *args, struct mr_tool *tool,
                                        struct mr_error *err)
{
    if (mr_formats_list_files(args, tool, err) < 0)
        return NULL;
    struct mr_source *input =
        args->splits.count > 0
            ? open_splits(args, err)
            : mr_input_open(tool->operands.items, tool->operands.count, &args->input, err);
    if (!input)
        return NULL;
    args->unfiltered = input;
    const struct mr_descriptors *pieces = mr_input_pieces(input);
    uint64_t total = 0;
    for (size_t i = 0; input->size_bytes > 0 && i < pieces->count; i++)
        total += pieces->items[i].length;
    mr_meter_phase(tool->meter, "reading", total);
    return args->records ? mr_select_listed(input, args->records, err) : input;
}

static bool replaces_an_input(const char *path, const struct mr_texts *inputs)
{
    struct stat output, input;
    if (!path || stat(path, &output) < 0)
        return false;
    for (size_t i = 0; i < inputs->count; i++)
        if ((strcmp(inputs->items[i], "-") == 0 ? fstat(STDIN_FILENO, &input)
                                                : stat(inputs->items[i], &input)) == 0 &&
            input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            return true;
    return false;
}

void mr_formats_plan_output(struct mr_format_args *args, const struct mr_tool *tool,
                            const struct mr_shape *shape, bool unchanged,
                            const struct mr_resources *resources, size_t memory_bytes)
{
    struct mr_output_config *output = &args->output;
    struct mr_shape asked = output->shape;
    output->shape = *shape;
    if (asked.format || args->default_output)
        output->shape.format = asked.format ? asked.format : args->default_output;
    if (asked.fixed_bytes)
        output->shape.fixed_bytes = asked.fixed_bytes;
    output->from = unchanged ? shape : NULL;
    output->hadoop = mr_hadoop_output_resolve(&args->hadoop_output);
    output->no_detect = args->input.no_detect;
    output->zero_terminated = args->input.zero_terminated;
    output->escaped = args->input.escaped;
    output->durable = replaces_an_input(output->path, &tool->operands);
    output->threads = resources->threads;
    output->memory_bytes = memory_bytes;
    output->temp = &resources->temp;
    output->meter = tool->meter;
}

struct mr_sink *mr_formats_open_output(struct mr_format_args *args, const struct mr_tool *tool,
                                       const struct mr_shape *shape, bool unchanged,
                                       const struct mr_resources *resources, size_t memory_bytes,
                                       struct mr_error *err)
{
    mr_formats_plan_output(args, tool, shape, unchanged, resources, memory_bytes);
    struct mr_sink *output = mr_output_open(&args->output, err);
    args->opened_output = output != NULL;
    return output;
}

void mr_formats_abandon(struct mr_format_args *args)
{
    const enum mr_format guesses[] = {args->output.shape.format, args->default_output,
                                      args->input.format, args->detected_input};
    enum mr_format format = MR_FORMAT_UNSET;
    for (size_t i = 0; i < MR_COUNT_OF(guesses) && !format; i++)
        format = guesses[i];
    struct mr_error ignored; /* the tool is already failing */
    if (format == MR_FORMAT_REC && !args->opened_output && !args->output.path &&
        !isatty(STDOUT_FILENO))
        args->opened_output =
            mr_write_all(STDOUT_FILENO, MR_REC_MAGIC, MR_REC_MAGIC_BYTES, "-", &ignored) == 0;
}
