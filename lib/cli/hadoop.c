#include "cli/hadoop.h"

static int parse_delimiter(const struct mr_option *option, void *member, const char *value,
                           struct mr_error *err)
{
    return mr_option_text(option, member, *value ? value : NULL, err);
}

/* These are how mr-streaming speaks to the tools. */
#define PRIVATE "", .flags = MR_OPTION_HIDDEN

const struct mr_option mr_hadoop_input_options[] = {
    MR_OPT(0, "writables", mr_option_choice, struct mr_hadoop_input_args, options.writables,
           "text|bare|raw|rawbytes", "how to read a SequenceFile's keys and values (text)"),
    MR_OPT_TEXTS(0, "lookup", struct mr_hadoop_input_args, lookups, "KEY",
                 "read only this key of a MapFile"),
    MR_OPT(0, "hadoop-records", mr_option_choice, struct mr_hadoop_input_args, options.records,
           "key|value|offset|kv", PRIVATE),
    MR_OPT(0, "hadoop-delimiter", parse_delimiter, struct mr_hadoop_input_args, options.delimiter,
           "TEXT", PRIVATE),
    MR_OPT_TEXT(0, "hadoop-kv-separator", struct mr_hadoop_input_args, options.kv_separator, "CHAR",
                PRIVATE),
    MR_OPT_COUNT(0, "hadoop-line-limit", struct mr_hadoop_input_args, options.line_limit, "N",
                 PRIVATE),
    MR_OPT_END,
};

const struct mr_option mr_hadoop_output_options[] = {
    MR_OPT_TEXT(0, "key-class", struct mr_hadoop_output_args, options.key_class, "CLASS",
                "the type of a SequenceFile's keys, such as text or long"),
    MR_OPT_TEXT(0, "value-class", struct mr_hadoop_output_args, options.value_class, "CLASS",
                "the type of its values"),
    MR_OPT(0, "metadata", mr_option_pair, struct mr_hadoop_output_args, metadata, "NAME=VALUE",
           "add to its header"),
    MR_OPT(0, "seq-compression", mr_option_choice, struct mr_hadoop_output_args,
           options.compression, "none|record|block", "what of it is compressed (block)",
           .tag = MR_SEQ_NONE),
    MR_OPT_TEXT(0, "hadoop-joiner", struct mr_hadoop_output_args, options.joiner, "TEXT", PRIVATE),
    MR_OPT_END,
};

struct mr_hadoop_input mr_hadoop_input_resolve(const struct mr_hadoop_input_args *args)
{
    struct mr_hadoop_input options = args->options;
    options.lookups = args->lookups.items;
    options.lookup_count = args->lookups.count;
    return options;
}

struct mr_hadoop_output mr_hadoop_output_resolve(const struct mr_hadoop_output_args *args)
{
    struct mr_hadoop_output options = args->options;
    options.metadata = args->metadata.items;
    options.metadata_count = args->metadata.count;
    return options;
}
