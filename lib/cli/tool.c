#include "cli/tool.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/help.h"
#include "cli/progress.h"
#include "os/cleanup.h"

struct common_args {
    bool stats, no_progress, help, version, list_options;
};

static const struct mr_option common_options[] = {
    MR_OPT_FLAG(0, "stats", struct common_args, stats, "print counters on standard error"),
    MR_OPT_FLAG(0, "no-progress", struct common_args, no_progress, "show no progress bar"),
    MR_OPT_FLAG(0, "help", struct common_args, help, "print this help", .flags = MR_OPTION_GNU),
    MR_OPT_FLAG(0, "version", struct common_args, version, "print the version",
                .flags = MR_OPTION_GNU),
    MR_OPT_FLAG(0, "list-options", struct common_args, list_options, "", .flags = MR_OPTION_HIDDEN),
    MR_OPT_END,
};

struct process {
    struct mr_tool tool;
    const struct mr_command *command;
    void *args;
    struct common_args common;
    struct mr_monitor *monitor;
    int report_fd;
    const char *printed_group;
    struct mr_error report_error;
    bool report_failed;
};

static struct process *process_of(struct mr_tool *tool)
{
    return MR_CONTAINER_OF(tool, struct process, tool);
}

/* A file that we open must not become a closed standard stream. The stand-in is open the wrong
 * way round, so that using the stream still fails. */
static int fill_closed_streams(struct mr_error *err)
{
    struct pollfd streams[] = {{.fd = STDIN_FILENO}, {.fd = STDOUT_FILENO}, {.fd = STDERR_FILENO}};
    poll(streams, MR_COUNT_OF(streams), 0);
    for (size_t i = 0; i < MR_COUNT_OF(streams); i++)
        if (streams[i].revents & POLLNVAL && open("/dev/null", i == 0 ? O_WRONLY : O_RDONLY) < 0)
            return mr_fail_errno(err, "/dev/null");
    return 0;
}

static int prepare(struct process *process, struct mr_error *err)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    mr_heap_keep_below(2 * MR_MIB);
    if (fill_closed_streams(err) < 0)
        return -1;

    const char *report = getenv("MRKIT_REPORT");
    if (report && *report) {
        process->report_fd = open(report, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
        if (process->report_fd < 0)
            return mr_fail_errno(err, "MRKIT_REPORT: %s", report);
        unsetenv("MRKIT_REPORT"); /* tools that the user's code runs are not part of the task */
    }
    process->tool.meter = mr_meter_new(err);
    return process->tool.meter ? 0 : -1;
}

static bool answer_question(const struct process *process)
{
    const struct common_args *asked = &process->common;
    if (asked->help) {
        mr_help_print(process->command, common_options);
    } else if (asked->version) {
        printf("%s (mrkit) %s\n", process->command->name, MR_VERSION);
    } else if (asked->list_options) {
        mr_help_list(process->command->options);
        mr_help_list(common_options);
    }
    return asked->help || asked->version || asked->list_options;
}

static bool bar_is_welcome(const struct process *process)
{
    return !process->common.no_progress && isatty(STDERR_FILENO);
}

struct mr_tool *mr_tool_start(const struct mr_command *command, int argc, char **argv, void *args)
{
    (void)argc;
    static struct process process; /* so that a tool can die before it can allocate */
    process = (struct process){.command = command, .args = args, .report_fd = -1};
    struct mr_tool *tool = &process.tool;
    tool->name = command->name;

    struct mr_error err;
    if (prepare(&process, &err) < 0)
        mr_die(tool, &err);
    struct mr_option_set common = {common_options, &process.common};
    int parsed = mr_options_parse(command, argv, args, common, &tool->operands, &err);
    if (parsed == 0 && answer_question(&process))
        exit(mr_tool_finish(tool));
    if (parsed < 0) {
        mr_error_append(&err, "\nTry '%s --help'.", tool->name);
        mr_die(tool, &err);
    }

    if (process.common.stats)
        mr_meter_start_clocks(tool->meter);
    bool bar = bar_is_welcome(&process);
    if (bar || process.report_fd >= 0) {
        process.monitor = mr_monitor_start(tool->name, tool->meter, bar, process.report_fd, &err);
        if (!process.monitor)
            mr_die(tool, &err);
    }
    return tool;
}

static void publish_counter(void *context, const char *group, const char *name, int64_t value)
{
    struct process *process = context;
    if (process->common.stats) {
        if (!process->printed_group || strcmp(process->printed_group, group) != 0)
            fprintf(stderr, "%s\n",
                    strcmp(group, MR_TOOL_COUNTERS) == 0 ? process->tool.name : group);
        process->printed_group = group;
        fprintf(stderr, "\t%s=%" PRId64 "\n", name, value);
    }
    if (process->report_fd >= 0 && !process->report_failed) {
        char digits[24];
        snprintf(digits, sizeof digits, "%" PRId64, value);
        const char *fields[] = {"counter", process->tool.name, group, name, digits};
        process->report_failed = mr_report_line(process->report_fd, fields, MR_COUNT_OF(fields),
                                                &process->report_error) < 0;
    }
}

static void stop_monitor(struct process *process)
{
    mr_monitor_stop(process->monitor);
    process->monitor = NULL;
}

int mr_tool_finish(struct mr_tool *tool)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        struct mr_error err;
        mr_error_set_errno(&err, "standard output: cannot write");
        mr_die(tool, &err);
    }
    struct process *process = process_of(tool);
    stop_monitor(process);
    mr_meter_visit(tool->meter, publish_counter, process);
    if (process->report_failed) /* a job acts on the counters */
        mr_die(tool, &process->report_error);
    return 0;
}

static const char *kind_name(enum mr_error_kind kind)
{
    switch (kind) {
    case MR_ERR_USAGE:
        return "usage";
    case MR_ERR_DATA:
        return "data";
    case MR_ERR_DAMAGE:
        return "damage";
    case MR_ERR_USER_CODE:
        return "user-code";
    default:
        return "system";
    }
}

void mr_die(struct mr_tool *tool, const struct mr_error *err)
{
    struct process *process = process_of(tool);
    stop_monitor(process);
    if (err->kind != MR_ERR_CLOSED) {
        fprintf(stderr, "%s: %s\n", tool->name, err->message);
        const char *fields[] = {"error", tool->name, kind_name(err->kind), err->message};
        struct mr_error second;
        if (process->report_fd >= 0 &&
            mr_report_line(process->report_fd, fields, MR_COUNT_OF(fields), &second) < 0)
            fprintf(stderr, "%s: %s\n", tool->name, second.message);
        if (process->command->on_failure)
            process->command->on_failure(process->args);
    }
    mr_cleanup_run();
    if (err->kind == MR_ERR_CLOSED) {
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
    }
    fflush(stdout);
    _exit(MR_EXIT_TROUBLE);
}

void mr_warn(struct mr_tool *tool, const char *format, ...)
{
    char text[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    mr_monitor_clear(process_of(tool)->monitor);
    fprintf(stderr, "%s: %s\n", tool->name, text);
}
