/* mr-split - cut inputs at record boundaries. */
#include <stdio.h>
#include <unistd.h>

#include "cli/formats.h"
#include "format/split.h"
#include "format/walk.h"
#include "os/directory.h"
#include "os/io.h"

#define LEAST_DEFAULT_BYTES (4 * MR_MIB)
#define MOST_DEFAULT_BYTES (64 * MR_MIB)
enum { DEFAULT_SPLITS = 16 };

struct args {
    struct mr_split_config split;
    struct mr_format_args formats;
    struct mr_texts columns;
    const char *directory;
};

static const struct mr_option options[] = {
    MR_OPT_SIZE(0, "size", struct args, split.bytes, "SIZE", "make splits of about SIZE"),
    MR_OPT_COUNT('n', "count", struct args, split.count, "N", "make about N splits", .tag = 1),
    MR_OPT_COUNT('l', "lines", struct args, split.records, "N", "make splits of N records",
                 .tag = 1),
    MR_OPT_FLAG(0, "pack", struct args, split.pack, "let small files share a split"),
    MR_OPT_TEXT(0, "dir", struct args, directory, "DIR",
                "write the splits as DIR/part-00000 and so on"),
    MR_OPT('t', "field-separator", mr_option_separator, struct args, formats.input.separator,
           "CHAR", "the separator of a table"),
    MR_OPT_TEXTS(0, "column", struct args, columns, "NAME", "the header is the row that has NAME"),
    MR_OPT_GROUP("Input", mr_input_options, struct args, formats),
    MR_OPT_END,
};

/* A cut line makes the next command of a pipeline fail too. */
static void abandon(void *context)
{
    const struct args *args = context;
    if (!args->directory && !isatty(STDOUT_FILENO))
        fputs(MR_DESCRIPTOR_MAGIC, stdout);
}

static const struct mr_command command = {
    .name = "mr-split",
    .usage = "[FILE|DIR]...",
    .summary = "Cut inputs at record boundaries, and print a line for each split for mr-map.",
    .options = options,
    .on_failure = abandon,
};

static int settle(struct args *args, struct mr_error *err)
{
    struct mr_split_config *split = &args->split;
    int ways = (split->bytes > 0) + (split->count > 0) + (split->records > 0);
    if (ways > 1)
        return mr_fail(err, MR_ERR_USAGE, "choose one of --size, --count and --lines");

    struct mr_input_config *input = &args->formats.input;
    if (input->has_part && !args->directory)
        return mr_fail(err, MR_ERR_USAGE, "--part needs --dir");
    input->column_names = args->columns.items;
    input->column_name_count = args->columns.count;
    input->late_comments = MR_COMMENTS_KEEP;
    return 0;
}

/* Small enough to keep several cores busy, and from the input alone, as splits can show in a
 * result. */
static uint64_t default_bytes(const struct mr_descriptors *files)
{
    uint64_t share = 0;
    for (size_t i = 0; i < files->count && share < MOST_DEFAULT_BYTES; i++)
        share += files->items[i].file_bytes / DEFAULT_SPLITS;
    /* In steps, so that a small change to one file leaves the other files' splits as they were. */
    uint64_t bytes = LEAST_DEFAULT_BYTES;
    while (2 * bytes <= mr_min(share, MOST_DEFAULT_BYTES))
        bytes *= 2;
    return bytes;
}

static int print_splits(const struct args *args, const struct mr_descriptors *files,
                        struct mr_error *err)
{
    struct mr_buffer lines = {0};
    int result = mr_split_describe(files, &args->split, &args->formats.input, &lines, err);
    if (result == 0)
        result = mr_write_all(STDOUT_FILENO, lines.data, lines.size, "standard output", err);
    mr_buffer_free(&lines);
    return result;
}

/* Parts of an earlier split would pass for parts of this one, or may even be its input. */
static int refuse_part(void *context, const char *directory, const char *name, struct mr_error *err)
{
    (void)context;
    if (strncmp(name, "part-", strlen("part-")) != 0)
        return 0;
    return mr_fail(err, MR_ERR_USAGE, "%s already holds %s; remove the old parts", directory, name);
}

static int write_splits(struct args *args, const struct mr_tool *tool, struct mr_descriptors *files,
                        struct mr_error *err)
{
    for (size_t i = 0; i < files->count; i++) {
        if (files->items[i].file_bytes != UINT64_MAX)
            continue;
        if (args->split.count)
            return mr_fail(err, MR_ERR_USAGE, "%s: its size is unknown; use --size or --lines",
                           files->items[i].path);
        files->items[i].file_bytes = 0;
    }
    if (access(args->directory, F_OK) == 0 &&
        mr_directory_visit(args->directory, refuse_part, NULL, err) < 0)
        return -1;
    struct mr_source *input = mr_input_open_pieces(files, &args->formats.input, err);
    if (!input)
        return -1;
    struct mr_resources resources = {.threads = 1};
    mr_formats_plan_output(&args->formats, tool, mr_input_shape(input), true, &resources,
                           4 * MR_MIB);
    int result = mr_split_write(input, &args->split, &args->formats.output, args->directory, err);
    mr_source_close(input);
    return result;
}

static int run(struct args *args, struct mr_tool *tool, struct mr_error *err)
{
    if (settle(args, err) < 0 || mr_formats_list_files(&args->formats, tool, err) < 0)
        return -1;
    struct mr_descriptors files = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < tool->operands.count; i++)
        result = mr_walk(tool->operands.items[i], &files, err);
    if (!args->split.bytes && !args->split.count && !args->split.records)
        args->split.bytes = default_bytes(&files);
    if (result == 0)
        result = args->directory ? write_splits(args, tool, &files, err)
                                 : print_splits(args, &files, err);
    mr_descriptors_free(&files);
    return result;
}

int main(int argc, char **argv)
{
    static struct args args;
    struct mr_error err;
    struct mr_tool *tool = mr_tool_start(&command, argc, argv, &args);
    if (run(&args, tool, &err) < 0)
        mr_die(tool, &err);
    return mr_tool_finish(tool);
}
