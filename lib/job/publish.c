#include "job/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "job/explain.h"
#include "os/cleanup.h"
#include "os/copy.h"
#include "os/directory.h"
#include "os/io.h"

static bool is_part_name(const char *name)
{
    if (strncmp(name, "part-", strlen("part-")) != 0)
        return false;
    name += strlen("part-");
    size_t digits = strspn(name, "0123456789");
    return digits >= 5 && (name[digits] == '\0' || name[digits] == '.');
}

static int check_entry(void *context, const char *directory, const char *name, struct mr_error *err)
{
    (void)context;
    if (is_part_name(name) || strcmp(name, "_SUCCESS") == 0 || strcmp(name, "_logs") == 0)
        return 0;
    return mr_fail(
        err, MR_ERR_USAGE,
        "--force will not replace %s: it holds %s, which is not a part of a job's output",
        directory, mr_quote(name, strlen(name)).text);
}

int mr_output_check(const char *path, bool force, struct mr_error *err)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return errno == ENOENT ? 0 : mr_fail_errno(err, "%s", path);
    if (!S_ISDIR(status.st_mode))
        return mr_fail(err, MR_ERR_USAGE, "the output %s exists, and is not a directory", path);
    if (!force)
        return mr_fail(err, MR_ERR_USAGE, "the output %s exists; remove it, or use --force", path);
    return mr_directory_visit(path, check_entry, NULL, err);
}

static int send_parts(const struct mr_job *job, const struct mr_history *history,
                      struct mr_error *err)
{
    mr_pipe_widen(STDOUT_FILENO);
    const struct mr_past_stage *stage = &history->stages[mr_job_last_stage(job)];
    for (struct mr_task_id id = {mr_job_last_stage(job), 0}; id.index < stage->count; id.index++)
        if (stage->tasks[id.index].state != MR_STATE_TOLERATED &&
            mr_copy_file(mr_job_done_path(job, id, "output").text, STDOUT_FILENO, "standard output",
                         err) < 0)
            return -1;
    return 0;
}

static bool is_empty_part(const struct mr_past_task *task, enum mr_stage stage)
{
    const char *writer = stage == MR_STAGE_MAP ? "mr-map" : "mr-reduce";
    return mr_counters_find(&task->counters, writer, "output_records") == 0;
}

/* A job directory that is kept shares no file with the output, which its owner may edit. */
static int collect_task(const struct mr_job *job, const struct mr_history *history,
                        struct mr_task_id id, const char *draft, struct mr_error *err)
{
    const struct mr_past_task *task = &history->stages[id.stage].tasks[id.index];
    struct mr_path side = mr_job_done_path(job, id, "side");
    if (mr_path_exists(side.text) && mr_copy_tree(side.text, draft, job->temporary, err) < 0)
        return -1;
    if (id.stage != mr_job_last_stage(job) || task->state == MR_STATE_TOLERATED ||
        (job->lazy && is_empty_part(task, id.stage)))
        return 0;
    return mr_copy_tree(mr_job_done_path(job, id, "output").text,
                        mr_path("%s/part-%05zu%s", draft, id.index, job->suffix).text,
                        job->temporary, err);
}

static int fill_draft(const struct mr_job *job, const struct mr_history *history, const char *draft,
                      struct mr_error *err)
{
    if (mr_directory_make(draft, err) < 0)
        return -1;
    for (struct mr_task_id id = {0}; id.stage < MR_STAGE_COUNT; id.stage++)
        for (id.index = 0; id.index < history->stages[id.stage].count; id.index++)
            if (collect_task(job, history, id, draft, err) < 0)
                return -1;
    if (mr_history_finish(job, MR_STATE_SUCCEEDED, err) < 0 ||
        mr_copy_tree(mr_path("%s/_logs", job->directory).text, mr_path("%s/_logs", draft).text,
                     job->temporary, err) < 0)
        return -1;
    return mr_path_save(mr_path("%s/_SUCCESS", draft).text, O_TRUNC, MR_EMPTY_SLICE, err);
}

/* Leaves the old output, if there was one, at `draft`. */
static int swap_in(const struct mr_job *job, const char *draft, struct mr_error *err)
{
    const char *output = job->output;
    if (mr_output_check(output, job->force, err) < 0)
        return -1;
    if (!mr_path_exists(output))
        return rename(draft, output) < 0 ? mr_fail_errno(err, "cannot make %s", output) : 0;
    if (renameat2(AT_FDCWD, draft, AT_FDCWD, output, RENAME_EXCHANGE) == 0)
        return 0;

    struct mr_path old = mr_path("%s.old", draft); /* NFS cannot exchange names */
    if (errno != EINVAL || rename(output, old.text) < 0)
        return mr_fail_errno(err, "cannot replace %s", output);
    if (rename(draft, output) < 0) {
        mr_error_set_errno(err, "cannot replace %s", output);
        if (rename(old.text, output) < 0)
            mr_error_append(err, "; the old output is in %s", old.text);
        return -1;
    }
    mr_remove_tree(old.text);
    return 0;
}

/* In the job directory, where a kill leaves no stray file, if a rename can take it from there. */
static struct mr_path draft_path(const struct mr_job *job)
{
    struct mr_path copy = mr_path("%s", job->output);
    const char *parent = dirname(copy.text);
    struct mr_path inside = mr_path("%s/attempts/result", job->directory);
    /* rename(2) compares the mounts before it looks for the file. */
    mr_remove_tree(inside.text);
    struct mr_path beside = mr_path("%s/.mr-run.%s.part", parent, job->id);
    return rename(inside.text, beside.text) < 0 && errno == EXDEV ? beside : inside;
}

static int make_output(const struct mr_job *job, const struct mr_history *history,
                       struct mr_error *err)
{
    struct mr_path draft = draft_path(job);
    if (mr_cleanup_lock(err) < 0)
        return -1;
    int result = mr_cleanup_add_path(draft.text, err);
    mr_cleanup_unlock();
    if (result < 0 || fill_draft(job, history, draft.text, err) < 0)
        return -1;

    mr_cleanup_relock();
    result = swap_in(job, draft.text, err);
    mr_remove_tree(draft.text);
    mr_cleanup_forget_path(draft.text);
    mr_cleanup_unlock();
    return result;
}

int mr_publish(const struct mr_job *job, struct mr_error *err)
{
    struct mr_history history = {.directory = job->directory};
    int result = mr_history_update(&history, err);
    if (result == 0 && *job->output)
        result = make_output(job, &history, err);
    else if (result == 0)
        result = send_parts(job, &history, err) < 0
                     ? -1
                     : mr_history_finish(job, MR_STATE_SUCCEEDED, err);
    if (result == 0)
        mr_explain_losses(stderr, &history, *job->output ? job->output : job->directory);
    mr_history_free(&history);

    struct mr_error second;
    if (result < 0 && mr_history_finish(job, MR_STATE_FAILED, &second) < 0)
        mr_error_append(err, "; %s", second.message);
    return result;
}
