/* mr-streaming - take Hadoop Streaming's command line and run it through mr-run. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/tool.h"
#include "os/child.h"
#include "os/io.h"
#include "os/temp.h"
#include "streaming/paths.h"
#include "streaming/streaming.h"

enum { EXIT_FAILED = 1, EXIT_NOT_LAUNCHED = 5 };

struct args {
    struct mr_streaming_job job;
    struct mr_words command, inputs;
    struct mr_texts run_options;
    bool verbose, ignored_flag;
    const char *ignored;
    int status;
};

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

#define TEXT(name, member, ...) MR_OPT_TEXT(0, name, struct args, job.member, __VA_ARGS__)
#define WITH(parser, name, member, ...) \
    MR_OPT(0, name, parser, struct args, job.member, __VA_ARGS__)
#define IGNORED(name, value_name) MR_OPT_TEXT(0, name, struct args, ignored, value_name, "ignored")
#define IGNORED_FLAG(name) MR_OPT_FLAG(0, name, struct args, ignored_flag, "ignored")

static const struct mr_option options[] = {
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
    MR_OPT_FLAG(0, "lazyOutput", struct args, job.lazy_output, "leave out empty parts"),
    WITH(add_list, "files", files, "FILE", "ship these, each PATH[#NAME], separated by commas"),
    WITH(add_list, "file", files, "FILE", "the same"),
    WITH(add_list, "cacheFile", files, "FILE", "the same"),
    WITH(add_list, "archives", archives, "FILE", "ship these archives, unpacked"),
    WITH(add_list, "cacheArchive", archives, "FILE", "the same"),
    WITH(add_variable, "cmdenv", environment, "NAME=VALUE", "set a variable for the commands"),
    TEXT("mapdebug", map_debug, "COMMAND", "run this when a map task has failed"),
    TEXT("reducedebug", reduce_debug, "COMMAND", "run this when a reduce task has failed"),
    MR_OPT('D', "jobconf", define, struct args, job.properties, "NAME=VALUE", "set a property"),
    WITH(load_conf, "conf", properties, "FILE", "read properties from an XML file"),
    WITH(set_file_system, "fs", properties, "URI", "the file system, which must be file:///"),
    WITH(set_file_system, "dfs", properties, "URI", "the same"),
    WITH(refuse, "inputreader", properties, "CLASS", "refused"),
    IGNORED("libjars", "FILE"),
    IGNORED("jt", "ADDRESS"),
    IGNORED("additionalconfspec", "FILE"),
    IGNORED_FLAG("background"),
    IGNORED_FLAG("debug"),
    MR_OPT_FLAG(0, "verbose", struct args, verbose, "print the arguments of mr-run first"),
    MR_OPT_TEXTS(0, "run-option", struct args, run_options, "WORD",
                 "pass a word, such as -j8, to mr-run"),
    MR_OPT_END,
};

static void exit_as_hadoop(void *args)
{
    _exit(((struct args *)args)->status);
}

static const struct mr_command command = {
    .name = "mr-streaming",
    .usage = "-input PATH -output DIR",
    .summary = "Run a Hadoop Streaming job, without Hadoop.",
    .notes = "As in Hadoop, one dash is enough before any of these.",
    .options = options,
    .on_failure = exit_as_hadoop,
};

/* Hadoop's long options have one dash, and our parser's have two. */
static void double_dashes(char **argv, struct mr_words *doubled)
{
    bool is_value = true;
    for (; *argv; argv++) {
        const char *word = *argv, *name = word + strspn(word, "-");
        bool is_option = !is_value && name > word, is_define = is_option && *name == 'D';
        if (is_option && strcmp(name, "info") == 0)
            name = "help";
        const struct mr_option *option = options;
        while (option->name && strcmp(option->name, name) != 0)
            option++;
        mr_words_add(doubled, "%s%s", is_option && !is_define ? "--" : "",
                     is_option && !is_define ? name : word);
        is_value = is_define ? name[1] == '\0' : is_option && option->value_name;
    }
}

/* mr-run is installed beside us. */
static int add_driver(struct mr_words *words, struct mr_error *err)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return mr_fail_errno(err, "cannot find mr-run: /proc/self/exe");
    mr_words_add(words, "%.*smr-run", (int)(basename(self) - self), self);
    free(self);
    return 0;
}

/* The inputs may be too many for a command line. Returns a descriptor. */
static int write_list(const struct mr_words *inputs, struct mr_error *err)
{
    const char *directory = mr_temp_dir(&(struct mr_temp_dirs){0}, 0);
    int fd = mr_temp_open(directory, err);
    uint64_t offset = 0;
    for (size_t i = 0; fd >= 0 && i < inputs->count; i++) {
        size_t size = strlen(inputs->items[i]) + 1;
        if (mr_pwrite_all(fd, inputs->items[i], size, offset, directory, err) < 0)
            return -1;
        offset += size;
    }
    return fd;
}

static int run(struct args *args, struct mr_error *err)
{
    struct mr_words *words = &args->command;
    if (add_driver(words, err) < 0)
        return -1;
    if (mr_streaming_translate(&args->job, words, &args->inputs, err) < 0) {
        args->status = err->kind == MR_ERR_DATA ? EXIT_NOT_LAUNCHED : EXIT_FAILED;
        return -1;
    }
    mr_words_add(words, "--stats");
    mr_words_add(words, "--files0-from=-");
    for (size_t i = 0; i < args->run_options.count; i++)
        mr_words_add(words, "%s", args->run_options.items[i]);
    for (size_t i = 0; args->verbose && i < words->count; i++)
        fprintf(stderr, "%s%s\n", i > 0 ? "    " : "", words->items[i]);

    struct mr_child_config config = {.argv = (const char *const *)words->items,
                                     .streams = {{MR_CHILD_FD, write_list(&args->inputs, err)}}};
    struct mr_child driver;
    int status;
    if (config.streams[0].fd < 0 || mr_words_check(words, err) < 0 ||
        mr_child_start(&driver, &config, err) < 0 || mr_child_wait(&driver, &status, err) < 0)
        return -1;
    return status == 0 ? 0
                       : mr_fail(err, MR_ERR_USER_CODE, "the job failed: mr-run %s",
                                 mr_child_ending(status).text);
}

int main(int argc, char **argv)
{
    static struct args args = {.status = EXIT_FAILED};
    static struct mr_words words;
    double_dashes(argv, &words);
    struct mr_tool *tool = mr_tool_start(&command, argc, words.failed ? argv : words.items, &args);
    struct mr_error err;
    if (tool->operands.count > 0) {
        mr_error_set(&err, MR_ERR_USAGE, "%s belongs to no option", tool->operands.items[0]);
        mr_die(tool, &err);
    }
    if (run(&args, &err) < 0)
        mr_die(tool, &err);
    return mr_tool_finish(tool);
}
