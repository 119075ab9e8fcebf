/* hadoop.h - the options of Hadoop's formats, which the shared input and output groups include. */
#pragma once

#include "cli/options.h"
#include "format/hadoop.h"

struct mr_hadoop_input_args {
    struct mr_hadoop_input options;
    struct mr_texts lookups;
};

struct mr_hadoop_output_args {
    struct mr_hadoop_output options;
    struct mr_texts metadata;
};

extern const struct mr_option mr_hadoop_input_options[], mr_hadoop_output_options[];

struct mr_hadoop_input mr_hadoop_input_resolve(const struct mr_hadoop_input_args *args);
struct mr_hadoop_output mr_hadoop_output_resolve(const struct mr_hadoop_output_args *args);
