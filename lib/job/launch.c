#include "job/launch.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"
#include "job/watch.h"
#include "os/cleanup.h"
#include "os/directory.h"

/* mr-task is named through the job's link, so that only one path has to survive a remote shell. */
static int spawn(struct mr_launch *launch, int log_fd, struct mr_error *err)
{
    const struct mr_job *job = launch->job;
    char *script = mr_format(err, "exec %s \"$@\"", job->launcher);
    if (!script)
        return -1;
    struct mr_path program = mr_path("%s/bin/mr-task", job->directory);
    struct mr_task_name name = mr_task_name(launch->task->id);
    const char *argv[16] = {"sh",      "-c",           script,    "launcher",          program.text,
                            "attempt", job->directory, name.text, launch->config.label};
    const char **next = argv;
    while (*next)
        next++;
    if (launch->config.save_input)
        *next++ = "--save-input";
    if (launch->config.records) {
        *next++ = "--records";
        *next++ = launch->config.records;
    }
    struct mr_child_config config = {
        .argv = argv,
        .directory = job->caller_directory,
        .streams = {{MR_CHILD_NULL, 0}, {MR_CHILD_FD, log_fd}, {MR_CHILD_FD, log_fd}},
    };
    int result = mr_child_start(&launch->child, &config, err);
    free(script);
    return result;
}

static int conclude(struct mr_launch *launch, int launcher_status, struct mr_error *err)
{
    struct mr_report *report = &launch->report;
    if (mr_report_load(launch->directory.text, report, err) < 0)
        return -1;
    launch->hopeless = strcmp(report->verdict, "hopeless") == 0;
    launch->state = MR_STATE_FAILED;
    if (mr_watch_stopping())
        launch->state = MR_STATE_INTERRUPTED;
    else if (strcmp(report->verdict, "succeeded") == 0)
        launch->state = MR_STATE_SUCCEEDED;
    else if (*report->verdict)
        (void)snprintf(launch->message, sizeof launch->message, "%s", report->message);
    else
        (void)snprintf(launch->message, sizeof launch->message,
                       "the attempt was lost: its launcher %s before it had finished",
                       mr_child_ending(launcher_status).text);
    return 0;
}

int mr_launch_start(struct mr_launch *launch, struct mr_error *err)
{
    const struct mr_job *job = launch->job;
    struct mr_task_id id = launch->task->id;
    launch->directory = mr_attempt_path(job->directory, id, launch->config.label);
    launch->state = MR_STATE_RUNNING;
    mr_remove_tree(launch->directory.text);
    if (mr_directory_make(launch->directory.text, err) < 0)
        return -1;
    if (launch->config.show_log || (!*job->launcher && !job->speculate))
        return mr_attempt_run(job, launch->task, &launch->config, err) < 0
                   ? -1
                   : conclude(launch, 0, err);

    int log_fd =
        mr_path_create(mr_log_path(job->directory, id, launch->config.label).text, O_APPEND, err);
    if (log_fd < 0)
        return -1;
    int result = spawn(launch, log_fd, err);
    close(log_fd);
    return result;
}

int mr_launch_poll(struct mr_launch *launch, struct mr_error *err)
{
    if (launch->state != MR_STATE_RUNNING || !mr_child_has_exited(&launch->child))
        return 0;
    int status;
    return mr_child_wait(&launch->child, &status, err) < 0 ? -1 : conclude(launch, status, err);
}

void mr_launch_close(struct mr_launch *launch)
{
    if (launch->state == MR_STATE_WAITING)
        return;
    /* Not every launcher passes a signal on, but an attempt sees that its report has gone. */
    if (launch->child.pid > 0)
        mr_remove_tree(launch->directory.text);
    mr_child_abort(&launch->child);
    mr_remove_tree(launch->directory.text);
    mr_report_free(&launch->report);
    launch->state = MR_STATE_WAITING;
}
