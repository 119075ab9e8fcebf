#include "job/plan.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "format/descriptor.h"
#include "job/fingerprint.h"
#include "job/graph.h"
#include "job/history.h"
#include "job/task.h"
#include "os/cleanup.h"
#include "os/directory.h"

struct planner {
    const struct mr_job *job;
    struct mr_buffer *splits; /* of each step */
    size_t counts[MR_STAGE_COUNT];
    size_t planned[MR_STAGE_COUNT];
    size_t slots;
    uint64_t earlier_hash, stage_hash; /* of the tasks in earlier stages, and with this one's */
    bool earlier_kept, stage_kept;
    struct mr_events events;
};

static size_t step_tasks(const struct planner *planner, size_t index)
{
    const struct mr_step *step = &planner->job->steps[index];
    if (!*step->splits)
        return step->tasks ? step->tasks : planner->counts[MR_STAGE_MAP];
    size_t lines = 0;
    for (size_t i = 0; i < planner->splits[index].size; i++)
        lines += planner->splits[index].data[i] == '\n';
    return mr_max(lines, 1); /* with no input at all, the later stages still need a stream */
}

static int count_tasks(struct planner *planner, struct mr_error *err)
{
    const struct mr_job *job = planner->job;
    planner->slots = mr_max(job->slots, 1);
    for (size_t i = 0; i < job->step_count; i++) {
        const struct mr_step *step = &job->steps[i];
        if (*step->splits && mr_path_load(step->splits, 0, &planner->splits[i], err) < 0)
            return -1;
        planner->counts[step->stage] += step_tasks(planner, i);
        if (planner->counts[step->stage] > MR_MAX_STAGE_TASKS)
            return mr_fail(err, MR_ERR_USAGE,
                           "the job has more than %d %s tasks; use larger splits",
                           MR_MAX_STAGE_TASKS, mr_stage_names[step->stage]);
        if (!*job->launcher)
            planner->slots =
                mr_clamp(job->memory_bytes / mr_step_min_memory_bytes(step), 1, planner->slots);
    }
    return 0;
}

/* The job is about to replace its output, and writes in its directory. */
static int check_input(const struct mr_job *job, const char *path, struct mr_error *err)
{
    if (job->temporary && !job->force)
        return 0;
    struct mr_path real;
    if (!realpath(path, real.text))
        return mr_fail_errno(err, "%s", path);
    if (*job->output && mr_path_is_within(real.text, job->output))
        return mr_fail(err, MR_ERR_USAGE, "--force will not replace %s: it holds the input %s",
                       job->output, path);
    if (mr_path_is_within(real.text, job->directory) &&
        !mr_path_is_within(real.text, mr_path("%s/spool", job->directory).text))
        return mr_fail(err, MR_ERR_USAGE, "the input %s is inside the job directory", path);
    return 0;
}

static int examine_split(const struct mr_job *job, struct mr_task *task, struct mr_path *label,
                         struct mr_error *err)
{
    struct mr_descriptors pieces = {0};
    int result = mr_descriptors_parse(&pieces, mr_slice_of_text(task->split), err);
    for (size_t i = 0; result == 0 && i < pieces.count; i++) {
        const struct mr_descriptor *piece = &pieces.items[i];
        if (check_input(job, piece->path, err) < 0 ||
            mr_fingerprint_file(piece->path, &task->fingerprint, err) < 0)
            result = -1;
        if (i == 0 && piece->whole)
            *label = mr_path("%s", piece->path);
        else if (i == 0)
            *label = mr_path("%s, bytes %" PRIu64 "+%" PRIu64, piece->path, piece->offset,
                             piece->length);
    }
    if (pieces.count > 1)
        *label = mr_path("%s, and %zu more", label->text, pieces.count - 1);
    mr_descriptors_free(&pieces);
    mr_fingerprint_text(task->split, &task->fingerprint);
    return result;
}

/* Outputs are not synced, so a machine that crashes may leave one cut short. */
static bool has_whole_output(const struct mr_job *job, struct mr_task_id id)
{
    struct stat output;
    struct mr_report report = {0};
    struct mr_error ignored;
    bool whole = stat(mr_job_done_path(job, id, "output").text, &output) == 0 &&
                 mr_report_load(mr_job_done_path(job, id, "").text, &report, &ignored) == 0 &&
                 mr_counters_find(&report.counters, "mr-task", "stored_bytes") == output.st_size;
    mr_report_free(&report);
    return whole;
}

static bool can_keep(const struct planner *planner, const struct mr_task *task)
{
    if (!planner->earlier_kept || !has_whole_output(planner->job, task->id))
        return false;
    struct mr_task old;
    struct mr_error ignored;
    bool same = mr_task_load(planner->job, task->id, &old, &ignored) == 0 &&
                old.fingerprint == task->fingerprint;
    mr_task_free(&old);
    return same;
}

/* By a rename, so that no kill leaves half of it looking finished. */
static int discard(const struct mr_job *job, struct mr_task_id id, struct mr_error *err)
{
    struct mr_path done = mr_job_done_path(job, id, "");
    struct mr_path stale = mr_attempt_path(job->directory, id, "stale");
    if (rename(done.text, stale.text) < 0)
        return errno == ENOENT ? 0 : mr_fail_errno(err, "cannot remove %s", done.text);
    mr_remove_tree(stale.text);
    (void)unlink(mr_skipping_path(job->directory, id).text);
    return 0;
}

static int plan_task(struct planner *planner, struct mr_task task, struct mr_error *err)
{
    const struct mr_job *job = planner->job;
    task.id.index = planner->planned[task.id.stage]++;
    mr_fingerprint_number(task.id.index, &task.fingerprint);
    struct mr_path label = mr_path("%s", task.id.stage == MR_STAGE_MAP ? "nothing" : "the maps");
    if (task.id.stage == MR_STAGE_REDUCE)
        label = mr_path("part %zu of each map", task.id.index);
    if (*task.split && examine_split(job, &task, &label, err) < 0)
        return -1;
    mr_fingerprint_number(task.fingerprint, &planner->stage_hash);

    /* Records that were skipped stay so only while the job allows it. */
    bool keep =
        can_keep(planner, &task) &&
        (job->skip_records || !mr_path_exists(mr_skipping_path(job->directory, task.id).text));
    planner->stage_kept &= keep;
    mr_events_add(&planner->events, "task", "iss", task.id, keep ? "reused" : "new", label.text);
    if (!keep && discard(job, task.id, err) < 0)
        return -1;
    return mr_task_save(job, &task, err);
}

static int plan_step(struct planner *planner, size_t index, struct mr_error *err)
{
    const struct mr_job *job = planner->job;
    const struct mr_step *step = &job->steps[index];
    if (planner->planned[step->stage] == 0) {
        planner->earlier_hash = planner->stage_hash;
        planner->earlier_kept = planner->stage_kept;
    }
    size_t peers = planner->counts[step->stage];
    size_t at_once = mr_min(planner->slots, job->speculate ? 2 * peers : peers);
    size_t sharers = *job->launcher ? 1 : at_once;
    struct mr_task task = {
        .id.stage = step->stage,
        .step = step,
        .fingerprint = planner->earlier_hash,
        .peers = peers,
        .maps = planner->counts[MR_STAGE_MAP],
        .memory_bytes = job->memory_bytes / sharers,
        .threads = job->cpus ? mr_max(job->cpus / sharers, 1) : 0,
    };
    if (mr_fingerprint_step(job, step, &task.fingerprint, err) < 0)
        return -1;
    size_t count = step_tasks(planner, index);
    char *lines = (char *)planner->splits[index].data;
    for (size_t i = 0; i < count; i++) {
        task.split = lines ? strsep(&lines, "\n") : "";
        if (plan_task(planner, task, err) < 0)
            return -1;
    }
    return 0;
}

/* Removing the attempts also cancels any that a killed run has left on other machines. */
static int prepare_directory(const struct mr_job *job, struct mr_error *err)
{
    static const char *const folders[] = {"attempts", "tasks", "done", "scratch", "files", "_logs"};
    mr_remove_tree(mr_path("%s/attempts", job->directory).text);
    for (size_t i = 0; i < MR_COUNT_OF(folders); i++)
        if (mr_directory_make(mr_path("%s/%s", job->directory, folders[i]).text, err) < 0)
            return -1;
    for (enum mr_stage stage = 0; stage < MR_STAGE_COUNT; stage++)
        (void)unlink(mr_path("%s/%s.list", job->directory, mr_stage_names[stage]).text);
    struct mr_path link = mr_path("%s/bin", job->directory);
    (void)unlink(link.text);
    if (symlink(job->tool_directory, link.text) < 0)
        return mr_fail_errno(err, "cannot make %s", link.text);
    return 0;
}

static int plan(struct planner *planner, struct mr_error *err)
{
    const struct mr_job *job = planner->job;
    if (count_tasks(planner, err) < 0 || prepare_directory(job, err) < 0)
        return -1;
    mr_events_add(&planner->events, "", ""); /* ends a line that a kill may have cut */
    mr_events_add(&planner->events, "run", "tsn", job->name, (int64_t)planner->slots);
    for (size_t i = 0; i < job->step_count; i++)
        if (plan_step(planner, i, err) < 0)
            return -1;
    if (mr_graph_write(job, planner->counts, err) < 0)
        return -1;
    return mr_events_write(&planner->events, job, err);
}

int mr_plan(const struct mr_job *job, size_t *slots, struct mr_error *err)
{
    struct planner planner = {.job = job, .stage_kept = true};
    planner.splits = mr_alloc(job->step_count, sizeof *planner.splits, err);
    if (!planner.splits)
        return -1;
    int result = plan(&planner, err);
    *slots = planner.slots;
    for (size_t i = 0; i < job->step_count; i++)
        mr_buffer_free(&planner.splits[i]);
    free(planner.splits);
    mr_buffer_free(&planner.events.text);
    return result;
}

static int print_task(FILE *to, const struct mr_job *job, struct mr_task_id id,
                      const struct mr_past_task *past, struct mr_error *err)
{
    struct mr_task task;
    int result = mr_task_load(job, id, &task, err);
    if (result == 0) {
        fprintf(to, "# %s%s\n", mr_task_name(id).text, past->reused ? " (reused)" : "");
        struct mr_path output = mr_job_done_path(job, id, "output");
        struct mr_command_config command = {task.step->command, output.text, .for_reading = true};
        mr_task_print_command(to, job, &task, &command);
        fputc('\n', to);
    }
    mr_task_free(&task);
    return result;
}

int mr_plan_print(FILE *to, const struct mr_job *job, struct mr_error *err)
{
    struct mr_history history = {.directory = job->directory};
    int result = mr_history_update(&history, err);
    for (struct mr_task_id id = {0}; id.stage < MR_STAGE_COUNT; id.stage++)
        for (id.index = 0; result == 0 && id.index < history.stages[id.stage].count; id.index++)
            result = print_task(to, job, id, &history.stages[id.stage].tasks[id.index], err);
    mr_history_free(&history);
    return result;
}
