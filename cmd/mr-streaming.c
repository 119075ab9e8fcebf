/* mr-streaming - take Hadoop Streaming's command line and run it through mr-run. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/streaming.h"
#include "cli/tool.h"
#include "os/child.h"
#include "os/io.h"
#include "os/temp.h"

enum { EXIT_FAILED = 1, EXIT_NOT_LAUNCHED = 5 };

struct args {
    struct mr_streaming_args given;
    struct mr_words command, inputs;
    int status;
};

static const struct mr_option options[] = {
    MR_OPT_GROUP(NULL, mr_streaming_options, struct args, given),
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
    if (mr_streaming_translate(&args->given.job, words, &args->inputs, err) < 0) {
        args->status = err->kind == MR_ERR_DATA ? EXIT_NOT_LAUNCHED : EXIT_FAILED;
        return -1;
    }
    mr_words_add(words, "--stats");
    mr_words_add(words, "--files0-from=-");
    for (size_t i = 0; i < args->given.run_options.count; i++)
        mr_words_add(words, "%s", args->given.run_options.items[i]);
    for (size_t i = 0; args->given.verbose && i < words->count; i++)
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
    mr_streaming_double_dashes(argv, &words);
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
