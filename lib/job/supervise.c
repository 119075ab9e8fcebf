#include "job/supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "job/launch.h"
#include "job/skip.h"
#include "job/watch.h"
#include "os/directory.h"

enum { FAILURES_BEFORE_SKIPPING = 2 };

struct runner {
    struct mr_launch launch;
    char label[16];
};

struct supervisor {
    const struct mr_job *job;
    const struct mr_task *task;
    struct runner runners[2]; /* an attempt and its speculative twin */
    struct mr_events events;
    struct mr_skipping skipping;
    const char *records; /* what is left after skipping, or NULL */
    unsigned number;     /* of the latest attempt */
    uint64_t failures;
    bool committed, hopeless;
};

/* Every attempt that did not commit has left a log, so numbers go on from earlier runs. */
static int claim_number(struct supervisor *boss, struct runner *runner, struct mr_error *err)
{
    for (;;) {
        (void)snprintf(runner->label, sizeof runner->label, "%u", ++boss->number);
        struct mr_path log = mr_log_path(boss->job->directory, boss->task->id, runner->label);
        if (mr_path_save(log.text, O_EXCL, MR_EMPTY_SLICE, err) == 0)
            return 0;
        if (err->code != EEXIST)
            return -1;
    }
}

static int start(struct supervisor *boss, struct runner *runner, struct mr_error *err)
{
    if (claim_number(boss, runner, err) < 0)
        return -1;
    mr_events_add(&boss->events, "start", "ists", boss->task->id, runner->label,
                  runner == boss->runners ? "normal" : "speculative");
    if (mr_events_write(&boss->events, boss->job, err) < 0)
        return -1;
    runner->launch =
        (struct mr_launch){.job = boss->job,
                           .task = boss->task,
                           .config = {.label = runner->label, .records = boss->records}};
    return mr_launch_start(&runner->launch, err);
}

static int record_end(struct supervisor *boss, const struct runner *runner, enum mr_state state,
                      struct mr_error *err)
{
    const struct mr_launch *launch = &runner->launch;
    struct mr_task_id id = boss->task->id;
    for (size_t i = 0; state == MR_STATE_SUCCEEDED && i < launch->report.counters.count; i++) {
        const struct mr_counter *counter = &launch->report.counters.items[i];
        mr_events_add(&boss->events, "counter", "isssn", id, counter->tool, counter->group,
                      counter->name, counter->value);
    }
    if (state == MR_STATE_SUCCEEDED && boss->records)
        mr_events_add(&boss->events, "skip", "ins", id, (int64_t)boss->skipping.bad_count,
                      boss->skipping.bad.data);
    mr_events_add(&boss->events, "end", "istssss", id, runner->label, mr_state_names[state],
                  launch->report.host, launch->message, launch->report.status);
    return mr_events_write(&boss->events, boss->job, err);
}

static int commit(struct supervisor *boss, const struct runner *runner, struct mr_error *err)
{
    struct mr_path done = mr_job_done_path(boss->job, boss->task->id, "");
    boss->committed = true;
    if (mr_path_exists(done.text))
        return record_end(boss, runner, MR_STATE_KILLED, err);
    /* The history comes first, so that no kill leaves a committed task without its counters. */
    if (record_end(boss, runner, MR_STATE_SUCCEEDED, err) < 0)
        return -1;
    if (rename(runner->launch.directory.text, done.text) < 0 && errno != ENOTEMPTY)
        return mr_fail_errno(err, "cannot commit %s", done.text);

    struct mr_path log = mr_log_path(boss->job->directory, boss->task->id, runner->label);
    struct stat status;
    if (stat(log.text, &status) == 0 && status.st_size == 0)
        (void)unlink(log.text);
    return 0;
}

/* Its output joins the log, whose end the report of the failure shows. */
static int run_debug_script(const struct supervisor *boss, const struct runner *runner,
                            struct mr_error *err)
{
    const struct mr_job *job = boss->job;
    struct mr_path log = mr_log_path(job->directory, boss->task->id, runner->label);
    struct mr_path report = mr_path("%s/report", runner->launch.directory.text);
    struct mr_path work = mr_path("%s/work", runner->launch.directory.text);
    static const char script[] =
        "said=$(eval \"$0\" '\"$@\"' 2>&1); printf '%s\\n' \"$said\" >>\"$1\"";
    struct mr_path id = mr_path("MRKIT_TASK_ID=%s", mr_task_name(boss->task->id).text);
    struct mr_child_config config = {
        .argv =
            (const char *[]){"sh", "-c", script, job->debug_script, log.text, report.text, NULL},
        .settings = (const char *[]){id.text, "MRKIT_REPORT="},
        .setting_count = 2,
        .directory = mr_path_exists(work.text) ? work.text : job->caller_directory,
        .streams = {{MR_CHILD_NULL, 0}},
    };
    struct mr_child child;
    if (mr_child_start(&child, &config, err) < 0)
        return -1;
    while (!mr_child_has_exited(&child) && !mr_watch_stopping())
        mr_watch_pause();
    mr_child_abort(&child);
    return 0;
}

static bool is_spent(const struct supervisor *boss)
{
    return boss->hopeless || boss->failures >= boss->task->step->attempts;
}

static int note_failure(struct supervisor *boss, const struct runner *runner, struct mr_error *err)
{
    boss->failures++;
    boss->hopeless |= runner->launch.hopeless;
    if (record_end(boss, runner, MR_STATE_FAILED, err) < 0)
        return -1;
    return *boss->job->debug_script && is_spent(boss) ? run_debug_script(boss, runner, err) : 0;
}

static int cancel(struct supervisor *boss, struct runner *runner, struct mr_error *err)
{
    if (mr_report_load(runner->launch.directory.text, &runner->launch.report, err) < 0)
        return -1;
    return record_end(boss, runner, boss->committed ? MR_STATE_KILLED : MR_STATE_INTERRUPTED, err);
}

/* Deals with a runner that has ended or is no longer wanted. */
static int tend(struct supervisor *boss, struct runner *runner, struct mr_error *err)
{
    struct mr_launch *launch = &runner->launch;
    if (mr_launch_poll(launch, err) < 0)
        return -1;
    bool unwanted = boss->committed || mr_watch_stopping();
    if (launch->state == MR_STATE_WAITING || (launch->state == MR_STATE_RUNNING && !unwanted))
        return 0;
    int result;
    if (unwanted)
        result = cancel(boss, runner, err);
    else if (launch->state == MR_STATE_SUCCEEDED)
        result = commit(boss, runner, err);
    else
        result = note_failure(boss, runner, err);
    mr_launch_close(launch);
    return result;
}

/* Runs an attempt, and its twin if mr-task drive asks for one, until neither is left. */
static int race(struct supervisor *boss, struct mr_error *err)
{
    struct runner *first = &boss->runners[0], *twin = &boss->runners[1];
    if (start(boss, first, err) < 0)
        return -1;
    struct mr_path request = mr_path("%s/straggler", first->launch.directory.text);
    for (bool twinned = false;;) {
        if (tend(boss, first, err) < 0 || tend(boss, twin, err) < 0)
            return -1;
        bool first_runs = first->launch.state == MR_STATE_RUNNING;
        if (!first_runs && twin->launch.state != MR_STATE_RUNNING)
            return 0;
        if (boss->committed || mr_watch_stopping())
            continue;
        if (first_runs && !twinned && mr_path_exists(request.text)) {
            twinned = true;
            if (start(boss, twin, err) < 0)
                return -1;
        }
        mr_watch_pause();
    }
}

static int try_skipping(struct supervisor *boss, struct mr_error *err)
{
    int found = mr_skipping_search(boss->job, boss->task, &boss->skipping, err);
    if (found > 0) {
        boss->records = (const char *)boss->skipping.good.data;
        boss->hopeless = false;
        boss->failures = mr_min(boss->failures, boss->task->step->attempts - 1);
    }
    return found < 0 ? -1 : 0;
}

/* The failures that a stage may have are tickets, which tasks take by making files. */
static int take_ticket(const struct supervisor *boss, struct mr_error *err)
{
    const struct mr_task *task = boss->task;
    uint64_t tickets = mr_min(task->peers * task->step->tolerated_percent / 100, task->peers - 1);
    for (size_t i = 0; i < tickets; i++) {
        struct mr_path ticket = mr_path("%s/attempts/failure-%s-%zu", boss->job->directory,
                                        mr_stage_names[task->id.stage], i);
        if (mr_path_save(ticket.text, O_EXCL, MR_EMPTY_SLICE, err) == 0)
            return 1;
        if (err->code != EEXIST)
            return -1;
    }
    return 0;
}

/* A task that is marked as lost is left out of the next stage. */
static int commit_nothing(const struct supervisor *boss, struct mr_error *err)
{
    struct mr_task_id id = boss->task->id;
    if (mr_directory_make(mr_job_done_path(boss->job, id, "").text, err) < 0)
        return -1;
    return mr_path_save(mr_job_done_path(boss->job, id, "lost").text, 0, MR_EMPTY_SLICE, err);
}

static int give_up(struct supervisor *boss, struct mr_error *err)
{
    int tolerated = take_ticket(boss, err);
    if (tolerated < 0)
        return -1;
    struct mr_task_id id = boss->task->id;
    mr_events_add(&boss->events, "give-up", "is", id,
                  mr_state_names[tolerated ? MR_STATE_TOLERATED : MR_STATE_FAILED]);
    if (mr_events_write(&boss->events, boss->job, err) < 0)
        return -1;
    if (tolerated)
        return commit_nothing(boss, err);
    return mr_fail(err, MR_ERR_USER_CODE, "%s failed; see 'mr-status --task %s' of %s",
                   mr_task_name(id).text, mr_task_name(id).text, boss->job->directory);
}

static int see_through(struct supervisor *boss, struct mr_error *err)
{
    struct mr_task_id id = boss->task->id, map = {MR_STAGE_MAP, id.index};
    if (id.stage == MR_STAGE_DEAL && mr_path_exists(mr_job_done_path(boss->job, map, "lost").text))
        return commit_nothing(boss, err);

    bool may_skip = boss->job->skip_records > 0 && *boss->task->step->save_command;
    while (!is_spent(boss)) {
        if (race(boss, err) < 0)
            return -1;
        if (boss->committed || mr_watch_stopping())
            return 0;
        if (may_skip && (is_spent(boss) || boss->failures >= FAILURES_BEFORE_SKIPPING)) {
            may_skip = false;
            if (try_skipping(boss, err) < 0)
                return -1;
        }
    }
    return give_up(boss, err);
}

int mr_supervise(const struct mr_job *job, const struct mr_task *task, struct mr_error *err)
{
    struct supervisor boss = {.job = job, .task = task};
    int result = see_through(&boss, err);
    for (size_t i = 0; i < MR_COUNT_OF(boss.runners); i++)
        mr_launch_close(&boss.runners[i].launch);
    mr_watch_end_descendants();
    mr_skipping_free(&boss.skipping);
    return result;
}

int mr_rerun(const struct mr_job *job, const struct mr_task *task, struct mr_error *err)
{
    struct mr_launch launch = {
        .job = job, .task = task, .config = {.label = "rerun", .show_log = true}};
    struct mr_task_name name = mr_task_name(task->id);
    int result = mr_launch_start(&launch, err);
    if (result == 0 && launch.state != MR_STATE_SUCCEEDED)
        result = mr_fail(err, MR_ERR_USER_CODE, "%s failed: %s", name.text, launch.message);
    if (result == 0)
        printf("%s succeeded; its output is %s/output\n", name.text, launch.directory.text);
    mr_report_free(&launch.report);
    return result;
}
