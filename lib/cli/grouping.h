/* grouping.h - a reducer's input: the order that it must have, its groups, and what they become. */
#pragma once

#include "cli/formats.h"
#include "cli/keys.h"
#include "task/reduce.h"

struct mr_grouped_input {
    bool unsorted; /* it is to be sorted first, whatever order it says it has */
    struct mr_source *source;
    struct mr_shape shape;
    struct mr_order *order;
    struct mr_order *prefix; /* that -k names, if the stream has an order of its own */
    struct mr_shape result;  /* of the reducer's output, but for its format */
};

/* Reads `reducer` and `combining` of config->fold, the first NULL unless `spec` is a built-in, and
 * fills in what depends on the input. Set only `unsorted` first, and close `input` even after a
 * failure. */
MR_MUST_CHECK int mr_grouped_input_open(struct mr_grouped_input *input, const char *spec,
                                        struct mr_key_args *keys, struct mr_format_args *formats,
                                        struct mr_tool *tool, struct mr_reduce_config *config,
                                        struct mr_error *err);
void mr_grouped_input_close(struct mr_grouped_input *input);

/* Runs a built-in reducer on all of the input. The caller finishes the output. */
MR_MUST_CHECK int mr_grouped_input_reduce(struct mr_grouped_input *input,
                                          struct mr_reduce_config *config, struct mr_sink *output,
                                          struct mr_error *err);
