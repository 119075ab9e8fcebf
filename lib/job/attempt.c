#include "job/attempt.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/meter.h"
#include "job/compose.h"
#include "job/environment.h"
#include "job/report.h"
#include "job/watch.h"
#include "os/child.h"
#include "os/cleanup.h"
#include "os/directory.h"
#include "os/temp.h"

/* Like pipefail, but a killed tool outranks what the others made of its death. */
static const char pipeline_status[] = "\nfor each in \"${PIPESTATUS[@]}\"; do\n"
                                      "((each > 128 && each != 141)) && exit $each\n"
                                      "((each)) && set -- $each\n"
                                      "done; exit ${1:-0}";

struct attempt {
    const struct mr_job *job;
    const struct mr_task *task;
    const struct mr_attempt_config *config;
    struct mr_path directory, report, work, temp;
    int log_fd;
    bool timed_out;
};

static int link_shipped(void *context, const char *directory, const char *name,
                        struct mr_error *err)
{
    const struct attempt *attempt = context;
    struct mr_path link = mr_path("%s/%s", attempt->work.text, name);
    if (symlink(mr_path("%s/%s", directory, name).text, link.text) < 0)
        return mr_fail_errno(err, "cannot make %s", link.text);
    return 0;
}

static int make_directories(struct attempt *attempt, struct mr_error *err)
{
    const struct mr_job *job = attempt->job;
    if (!attempt->task->step->user_code)
        return 0;
    /* On a cluster the job directory is on the network, and the node's own disk is better. */
    struct mr_temp_dirs node = {0};
    const char *parent = mr_job_next(job, NULL, "local_directory", NULL);
    if (!*job->launcher)
        parent = attempt->directory.text;
    struct mr_path temp = mr_path("%s/tmp.XXXXXX", parent ? parent : mr_temp_dir(&node, 0));
    if (!mkdtemp(temp.text))
        return mr_fail_errno(err, "cannot make %s", temp.text);
    attempt->temp = temp;
    if (mr_directory_make(mr_path("%s/side", attempt->directory.text).text, err) < 0)
        return -1;
    if (!job->isolate)
        return 0;
    attempt->work = mr_path("%s/work", attempt->directory.text);
    if (mr_directory_make(attempt->work.text, err) < 0)
        return -1;
    return mr_directory_visit(mr_path("%s/files", job->directory).text, link_shipped, attempt, err);
}

static int write_script(const struct attempt *attempt, struct mr_buffer *script,
                        struct mr_error *err)
{
    const struct mr_step *step = attempt->task->step;
    FILE *text = mr_compose_open(script, err);
    if (!text)
        return -1;
    if (attempt->job->task_memory_bytes)
        fprintf(text, "ulimit -d %" PRIu64 " || exit\n", attempt->job->task_memory_bytes / MR_KIB);
    struct mr_path output = mr_path("%s/output", attempt->directory.text);
    struct mr_command_config command = {
        .text = attempt->config->save_input ? step->save_command : step->command,
        .output = output.text,
        .records = attempt->config->records,
    };
    mr_task_print_command(text, attempt->job, attempt->task, &command);
    fputs(pipeline_status, text);
    fputc('\0', text);
    return mr_compose_close(text, err);
}

static int start(struct attempt *attempt, struct mr_child *shell, struct mr_error *err)
{
    const struct mr_job *job = attempt->job;
    if (make_directories(attempt, err) < 0 ||
        mr_environment_set(job, attempt->task, attempt->config->label, attempt->temp.text, err) < 0)
        return -1;
    if (job->niceness)
        (void)setpriority(PRIO_PROCESS, 0, (int)job->niceness - 20); /* raising needs privilege */
    struct mr_buffer script = {0};
    int result = write_script(attempt, &script, err);
    struct mr_child_config config = {
        .argv =
            (const char *[]){"bash", "--norc", "-p", "-c", (char *)script.data, "mr-task", NULL},
        .directory = *attempt->work.text ? attempt->work.text : job->caller_directory,
        .streams = {{MR_CHILD_NULL, 0},
                    {MR_CHILD_FD, attempt->log_fd},
                    {MR_CHILD_FD, attempt->log_fd}},
    };
    if (result == 0)
        result = mr_child_start(shell, &config, err);
    mr_buffer_free(&script);
    return result;
}

/* Returns when the pipeline has ended, or must be ended. The tools report only when they have got
 * further, so a report or a log that grows is progress. */
static void watch(struct attempt *attempt, const struct mr_child *shell)
{
    off_t seen_bytes = -1;
    double seen_at = 0, timeout = (double)attempt->job->timeout_ms / 1000;
    while (!mr_child_has_exited(shell) && !mr_watch_stopping()) {
        struct stat report, log;
        if (stat(attempt->report.text, &report) < 0 || fstat(attempt->log_fd, &log) < 0)
            return;
        double now = mr_monotonic_seconds();
        if (report.st_size + log.st_size != seen_bytes) {
            seen_bytes = report.st_size + log.st_size;
            seen_at = now;
        }
        /* The tools report only twice a second. */
        attempt->timed_out = timeout > 0 && now - seen_at > timeout + 0.5;
        if (attempt->timed_out)
            return;
        mr_watch_pause();
    }
}

static bool is_hopeless(const struct mr_report *report)
{
    return strcmp(report->error_kind, "usage") == 0 || strcmp(report->error_kind, "data") == 0 ||
           (strcmp(report->error_kind, "damage") == 0 && strcmp(report->error_tool, "mr-map") == 0);
}

static int judge(const struct attempt *attempt, int status, struct mr_buffer *line,
                 struct mr_error *err)
{
    if (attempt->timed_out)
        return mr_buffer_printf(line, err, "exit\tfailed\ttimed out: no progress for %g s\n",
                                (double)attempt->job->timeout_ms / 1000);
    if (status == 0)
        return mr_buffer_printf(line, err, "exit\tsucceeded\n");
    bool tool_killed = WIFEXITED(status) && WEXITSTATUS(status) > 128;
    if (tool_killed || WIFSIGNALED(status))
        return mr_buffer_printf(
            line, err, "exit\tfailed\tits pipeline %s\n",
            mr_child_ending(tool_killed ? WEXITSTATUS(status) - 128 : status).text);

    struct mr_report report = {0};
    int result = mr_report_load(attempt->directory.text, &report, err);
    if (result == 0 && *report.error)
        result = mr_buffer_printf(line, err, "exit\t%s\t%s: %s\n",
                                  is_hopeless(&report) ? "hopeless" : "failed", report.error_tool,
                                  report.error);
    else if (result == 0)
        result = mr_buffer_printf(line, err, "exit\tfailed\tits pipeline %s\n",
                                  mr_child_ending(status).text);
    mr_report_free(&report);
    return result;
}

static int64_t children_cpu_ms(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000;
}

static int run(struct attempt *attempt, struct mr_buffer *lines, struct mr_error *err)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    struct mr_child shell;
    int64_t cpu_before = children_cpu_ms();
    if (mr_buffer_printf(lines, err, "host\t%s\n", host) < 0 ||
        mr_path_save(attempt->report.text, O_APPEND, mr_buffer_slice(lines), err) < 0 ||
        start(attempt, &shell, err) < 0)
        return -1;

    watch(attempt, &shell);
    if (!mr_child_has_exited(&shell))
        mr_child_signal(&shell, SIGKILL);
    int status, result = mr_child_wait(&shell, &status, err);
    mr_watch_end_descendants();
    if (result < 0 || mr_watch_stopping() || !mr_path_exists(attempt->report.text))
        return result;

    struct stat output = {0};
    (void)stat(mr_path("%s/output", attempt->directory.text).text, &output);
    lines->size = 0;
    if (mr_buffer_printf(lines, err,
                         "counter\tmr-task\t" MR_TOOL_COUNTERS "\tcpu_ms\t%" PRId64 "\n"
                         "counter\tmr-task\t" MR_TOOL_COUNTERS "\tstored_bytes\t%jd\n",
                         children_cpu_ms() - cpu_before, (intmax_t)output.st_size) < 0 ||
        judge(attempt, status, lines, err) < 0)
        return -1;
    return mr_path_save(attempt->report.text, O_APPEND, mr_buffer_slice(lines), err);
}

int mr_attempt_run(const struct mr_job *job, const struct mr_task *task,
                   const struct mr_attempt_config *config, struct mr_error *err)
{
    struct attempt attempt = {.job = job, .task = task, .config = config, .log_fd = STDERR_FILENO};
    attempt.directory = mr_attempt_path(job->directory, task->id, config->label);
    attempt.report = mr_path("%s/report", attempt.directory.text);
    if (!config->show_log)
        attempt.log_fd = mr_path_create(mr_log_path(job->directory, task->id, config->label).text,
                                        O_APPEND, err);
    if (attempt.log_fd < 0)
        return -1;

    struct mr_buffer lines = {0};
    int result = run(&attempt, &lines, err);
    mr_buffer_free(&lines);
    if (*attempt.temp.text)
        mr_remove_tree(attempt.temp.text);
    if (!config->show_log)
        close(attempt.log_fd);
    return result;
}
