#include "job/drive.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "job/explain.h"
#include "job/watch.h"
#include "os/child.h"

/* A straggler has run this much longer than twice the mean of its finished peers. */
static const double straggler_margin_seconds = 1;
/* Time for the tasks to end their attempts, each of which gives its launcher a second. */
static const double grace_seconds = 4;

struct driver {
    const struct mr_job *job;
    struct mr_history history;
    struct mr_child make;
    struct mr_path make_log;
    bool drawn;
};

static void draw_progress(struct driver *driver)
{
    const struct mr_history *history = &driver->history;
    double seconds = mr_wall_seconds() - history->start;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (seconds < 1 || (foreground > 0 && foreground != getpgrp()))
        return;
    struct mr_path line = mr_path("mr-run: %s", mr_time_label(seconds).text);
    for (enum mr_stage stage = 0; stage < MR_STAGE_COUNT; stage++) {
        const struct mr_past_stage *past = &history->stages[stage];
        if (past->count > 0)
            line = mr_path("%s  %s %.0f%% (%zu/%zu)", line.text, mr_stage_names[stage],
                           100 * mr_history_fraction(history, stage),
                           past->in_state[MR_STATE_SUCCEEDED], past->count);
    }
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    fprintf(stderr, "\r%.*s\033[K\r", window.ws_col > 0 ? window.ws_col - 1 : 79, line.text);
    driver->drawn = true;
}

static double patience_seconds(const struct mr_past_stage *stage)
{
    double total = 0;
    for (size_t i = 0; i < stage->count; i++)
        total += stage->tasks[i].state == MR_STATE_SUCCEEDED ? stage->tasks[i].seconds : 0;
    return 2 * total / (double)stage->in_state[MR_STATE_SUCCEEDED] + straggler_margin_seconds;
}

/* Once a stage has nothing left to start, its oldest stragglers get the free slots. */
static void find_stragglers(const struct mr_history *history, enum mr_stage which)
{
    const struct mr_past_stage *stage = &history->stages[which];
    if (stage->in_state[MR_STATE_WAITING] > 0 || stage->in_state[MR_STATE_RUNNING] == 0 ||
        stage->in_state[MR_STATE_SUCCEEDED] == 0)
        return;
    size_t busy = 0;
    for (size_t i = history->first_of_run; i < history->attempt_count; i++)
        busy += history->attempts[i].state == MR_STATE_RUNNING;
    double late_start = mr_wall_seconds() - patience_seconds(stage);
    for (size_t i = history->first_of_run; i < history->attempt_count; i++) {
        const struct mr_past_attempt *attempt = &history->attempts[i];
        if (busy >= history->slots || attempt->start > late_start)
            return;
        if (attempt->state != MR_STATE_RUNNING || attempt->speculative)
            continue;
        struct mr_path directory =
            mr_attempt_path(history->directory, attempt->task, attempt->label);
        struct mr_error already_asked;
        busy += mr_path_save(mr_path("%s/straggler", directory.text).text, O_EXCL, MR_EMPTY_SLICE,
                             &already_asked) == 0;
    }
}

static bool find_failed_task(const struct mr_history *history, struct mr_task_id *id)
{
    for (id->stage = 0; id->stage < MR_STAGE_COUNT; id->stage++) {
        const struct mr_past_stage *stage = &history->stages[id->stage];
        for (id->index = 0; stage->in_state[MR_STATE_FAILED] > 0; id->index++)
            if (stage->tasks[id->index].state == MR_STATE_FAILED)
                return true;
    }
    return false;
}

/* make would let the other tasks of a failed job run to their end, which may be hours away. */
static int follow(struct driver *driver, struct mr_error *err)
{
    bool show_progress = driver->job->progress && isatty(STDERR_FILENO);
    for (struct mr_task_id failed;; mr_watch_pause()) {
        if (mr_child_has_exited(&driver->make) || mr_watch_stopping())
            return 0;
        if (mr_history_update(&driver->history, err) < 0)
            return -1;
        if (find_failed_task(&driver->history, &failed))
            return 0;
        for (enum mr_stage stage = 0; driver->job->speculate && stage < MR_STAGE_COUNT; stage++)
            find_stragglers(&driver->history, stage);
        if (show_progress)
            draw_progress(driver);
    }
}

static int stop_make(struct driver *driver, int *status, struct mr_error *err)
{
    if (!mr_child_has_exited(&driver->make))
        mr_child_signal(&driver->make, SIGTERM);
    double deadline = mr_monotonic_seconds() + grace_seconds;
    while (!mr_child_has_exited(&driver->make) && mr_monotonic_seconds() < deadline)
        mr_watch_pause();
    mr_child_signal(&driver->make, SIGKILL);
    int result = mr_child_wait(&driver->make, status, err);
    mr_watch_end_descendants();
    if (driver->drawn)
        fputs("\r\033[K", stderr);
    return result;
}

static int report_failure(struct driver *driver, int status, struct mr_error *err)
{
    struct mr_task_id failed;
    if (mr_history_update(&driver->history, err) < 0)
        return -1;
    if (find_failed_task(&driver->history, &failed)) {
        mr_explain_failure(stderr, driver->job, &driver->history, failed);
    } else if (!mr_watch_stopping()) {
        fprintf(stderr, "mr-run: make %s\n", mr_child_ending(status).text);
        mr_explain_log(stderr, driver->make_log.text);
    }
    enum mr_state state = mr_watch_stopping() ? MR_STATE_INTERRUPTED : MR_STATE_FAILED;
    return mr_history_finish(driver->job, state, err) < 0 ? -1 : 1;
}

int mr_drive(const struct mr_job *job, const char *const *command, struct mr_error *err)
{
    struct driver driver = {.job = job, .history.directory = job->directory};
    driver.make_log = mr_path("%s/make.log", job->directory);
    int log_fd = mr_path_create(driver.make_log.text, O_TRUNC | O_APPEND, err);
    if (log_fd < 0)
        return -1;
    struct mr_child_config config = {
        .argv = command,
        .directory = job->directory,
        .streams = {{MR_CHILD_NULL, 0}, {MR_CHILD_FD, log_fd}, {MR_CHILD_FD, log_fd}},
    };
    int result = mr_child_start(&driver.make, &config, err);
    close(log_fd);
    if (result < 0)
        return -1;

    int status;
    result = follow(&driver, err);
    if (stop_make(&driver, &status, err) < 0)
        result = -1;
    if (result == 0 && status != 0)
        result = report_failure(&driver, status, err);
    mr_history_free(&driver.history);
    return result;
}
