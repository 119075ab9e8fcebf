/* formats.h - the options that say what a tool reads and writes, and opening by them. */
#pragma once

#include "cli/hadoop.h"
#include "cli/resources.h"
#include "cli/tool.h"
#include "format/input.h"
#include "format/output.h"

/* Before opening, a tool may set what no option does: input.text_as, refuse_empty, follow_splits,
 * separator, column_names, late_comments, turn_bytes and threads; output.from and comments_of. */
struct mr_format_args {
    struct mr_input_config input;
    struct mr_output_config output; /* output.shape holds only --to */
    const char *files0_from;
    struct mr_texts splits;
    const char *records;
    struct mr_hadoop_input_args hadoop_input;
    struct mr_hadoop_output_args hadoop_output;

    /* Set while opening. */
    enum mr_format default_output; /* a tool that writes one format by default starts with it */
    enum mr_format detected_input;
    struct mr_source *unfiltered; /* the input itself, for the calls of format/input.h */
    bool listed_files, opened_output;
    struct mr_buffer file_list;
};

mr_option_parser mr_option_separator; /* uint8_t: the -t of a tool that has no keys */

extern const struct mr_option mr_input_options[];  /* --from --csv --header -z --part ... */
extern const struct mr_option mr_split_options[];  /* --split --records */
extern const struct mr_option mr_output_options[]; /* -o --to --compress */

/* Makes tool->operands the paths to read: those of --files0-from, or "-" if there are none. A tool
 * whose first operand is not a file removes it first. Opening the input calls this. */
MR_MUST_CHECK int mr_formats_list_files(struct mr_format_args *args, struct mr_tool *tool,
                                        struct mr_error *err);

/* Lets the input decompress on the threads that -j allows, without yet asking the system. */
void mr_formats_allow_threads(struct mr_format_args *args,
                              const struct mr_resource_args *resources);

/* Starts the meter's "reading" phase. */
struct mr_source *mr_formats_open_input(struct mr_format_args *args, struct mr_tool *tool,
                                        struct mr_error *err);

/* Completes args->output. `shape` describes the records; its format gives way to --to and then to
 * default_output. If `unchanged`, they are whole records of an input of that shape. */
void mr_formats_plan_output(struct mr_format_args *args, const struct mr_tool *tool,
                            const struct mr_shape *shape, bool unchanged,
                            const struct mr_resources *resources, size_t memory_bytes);
/* The same, and opens it. */
struct mr_sink *mr_formats_open_output(struct mr_format_args *args, const struct mr_tool *tool,
                                       const struct mr_shape *shape, bool unchanged,
                                       const struct mr_resources *resources, size_t memory_bytes,
                                       struct mr_error *err);

/* For mr_command.on_failure. If records were to go to standard output and it has not been opened,
 * leaves the start of a stream there, so that the next tool fails too. */
void mr_formats_abandon(struct mr_format_args *args);
