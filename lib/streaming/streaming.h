/* streaming.h - turn a Hadoop Streaming job into a command line for mr-run. */
#pragma once

#include "streaming/properties.h"
#include "streaming/words.h"

/* Options that Hadoop itself keeps as properties are kept so here. */
struct mr_streaming_job {
    struct mr_properties properties;
    struct mr_words inputs;          /* globs */
    struct mr_words files, archives; /* URI[#NAME] */
    struct mr_words environment;     /* NAME=VALUE */

    /* NULL if not given. */
    const char *output, *mapper, *combiner, *reducer, *partitioner;
    const char *input_format, *output_format, *io, *reducers;
    const char *map_debug, *reduce_debug;
    bool lazy_output;
};

/* Adds mr-run's options to `command` and its operands to `inputs`. Whatever would give another
 * result than Hadoop's is MR_ERR_USAGE; an existing output or a bad input is MR_ERR_DATA. */
MR_MUST_CHECK int mr_streaming_translate(struct mr_streaming_job *job, struct mr_words *command,
                                         struct mr_words *inputs, struct mr_error *err);
