#include "cli/streaming.h"

#include <string.h>

#include "base/memory.h"
#include "streaming/paths.h"

static int add_list(const struct mr_option *option, void *words, const char *value,
                    struct mr_error *err)
{
    (void)option;
    mr_words_add_list(words, value);
    return mr_words_check(words, err);
}

static const char *find_equals(const char *value, struct mr_error *err)
{
    const char *equals = strchr(value, '=');
    if (!equals || equals == value)
        mr_error_set(err, MR_ERR_USAGE, "%s is not NAME=VALUE",
                     mr_quote(value, strlen(value)).text);
    return equals == value ? NULL : equals;
}

static int add_variable(const struct mr_option *option, void *words, const char *value,
                        struct mr_error *err)
{
    (void)option;
    mr_words_add(words, "%s", value);
    return find_equals(value, err) ? 0 : -1;
}

static int define(const struct mr_option *option, void *properties, const char *value,
                  struct mr_error *err)
{
    (void)option;
    const char *equals = find_equals(value, err);
    char *name = equals ? mr_format(err, "%.*s", (int)(equals - value), value) : NULL;
    int result =
        name ? mr_properties_set(properties, name, equals + 1, MR_PROPERTY_COMMAND_LINE, err) : -1;
    free(name);
    return result;
}

static int set_file_system(const struct mr_option *option, void *properties, const char *value,
                           struct mr_error *err)
{
    (void)option;
    return mr_properties_set(properties, "fs.defaultFS", value, MR_PROPERTY_COMMAND_LINE, err);
}

static int load_conf(const struct mr_option *option, void *properties, const char *value,
                     struct mr_error *err)
{
    (void)option;
    const char *path = mr_local_path(value, err);
    return path ? mr_properties_load(properties, path, err) : -1;
}

static int refuse(const struct mr_option *option, void *member, const char *value,
                  struct mr_error *err)
{
    (void)option, (void)member;
    return mr_fail(err, MR_ERR_USAGE, "%s is not supported", value);
}

#define ARGS struct mr_streaming_args
#define TEXT(name, member, ...) MR_OPT_TEXT(0, name, ARGS, job.member, __VA_ARGS__)
#define WITH(parser, name, member, ...) MR_OPT(0, name, parser, ARGS, job.member, __VA_ARGS__)
#define IGNORED(name, value_name) MR_OPT_TEXT(0, name, ARGS, ignored, value_name, "ignored")
#define IGNORED_FLAG(name) MR_OPT_FLAG(0, name, ARGS, ignored_flag, "ignored")

const struct mr_option mr_streaming_options[] = {
    WITH(add_list, "input", inputs, "FILE", "files, directories or globs, separated by commas"),
    TEXT("output", output, "DIR", "the directory for the parts, which must not exist"),
    TEXT("mapper", mapper, "COMMAND", "the mapper; it is run without a shell"),
    TEXT("combiner", combiner, "COMMAND", "the combiner"),
    TEXT("reducer", reducer, "COMMAND", "the reducer, or aggregate, or NONE"),
    TEXT("numReduceTasks", reducers, "N", "how many reduce tasks and parts there are (1)"),
    TEXT("partitioner", partitioner, "CLASS", "HashPartitioner or KeyFieldBasedPartitioner"),
    TEXT("inputformat", input_format, "CLASS", "one of Hadoop's text or SequenceFile formats"),
    TEXT("outputformat", output_format, "CLASS", "Text, SequenceFile or MapFile OutputFormat"),
    TEXT("io", io, "KIND", "text, keyonlytext or rawbytes"),
    MR_OPT_FLAG(0, "lazyOutput", ARGS, job.lazy_output, "leave out empty parts"),
    WITH(add_list, "files", files, "FILE", "ship these, each PATH[#NAME], separated by commas"),
    WITH(add_list, "file", files, "FILE", "the same"),
    WITH(add_list, "cacheFile", files, "FILE", "the same"),
    WITH(add_list, "archives", archives, "FILE", "ship these archives, unpacked"),
    WITH(add_list, "cacheArchive", archives, "FILE", "the same"),
    WITH(add_variable, "cmdenv", environment, "NAME=VALUE", "set a variable for the commands"),
    TEXT("mapdebug", map_debug, "COMMAND", "run this when a map task has failed"),
    TEXT("reducedebug", reduce_debug, "COMMAND", "run this when a reduce task has failed"),
    MR_OPT('D', "jobconf", define, ARGS, job.properties, "NAME=VALUE", "set a property"),
    WITH(load_conf, "conf", properties, "FILE", "read properties from an XML file"),
    WITH(set_file_system, "fs", properties, "URI", "the file system, which must be file:///"),
    WITH(set_file_system, "dfs", properties, "URI", "the same"),
    WITH(refuse, "inputreader", properties, "CLASS", "refused"),
    IGNORED("libjars", "FILE"),
    IGNORED("jt", "ADDRESS"),
    IGNORED("additionalconfspec", "FILE"),
    IGNORED_FLAG("background"),
    IGNORED_FLAG("debug"),
    MR_OPT_FLAG(0, "verbose", ARGS, verbose, "print the arguments of mr-run first"),
    MR_OPT_TEXTS(0, "run-option", ARGS, run_options, "WORD", "pass a word, such as -j8, to mr-run"),
    MR_OPT_END,
};

void mr_streaming_double_dashes(char **argv, struct mr_words *doubled)
{
    bool is_value = true;
    for (; *argv; argv++) {
        const char *word = *argv, *name = word + strspn(word, "-");
        bool is_option = !is_value && name > word, is_define = is_option && *name == 'D';
        if (is_option && strcmp(name, "info") == 0)
            name = "help";
        const struct mr_option *option = mr_streaming_options;
        while (option->name && strcmp(option->name, name) != 0)
            option++;
        mr_words_add(doubled, "%s%s", is_option && !is_define ? "--" : "",
                     is_option && !is_define ? name : word);
        is_value = is_define ? name[1] == '\0' : is_option && option->value_name;
    }
}
