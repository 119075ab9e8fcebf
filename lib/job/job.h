/* job.h - a job directory, and the settings that mr-run has left in it.
 *
 * mr-task(1) describes the directory and every setting.
 */
#pragma once

#include <stdio.h>

#include "os/path.h"

/* In the order in which they run. A job need not have them all. */
enum mr_stage {
    MR_STAGE_MAP,
    MR_STAGE_SAMPLE, /* chooses the ranges of a total order */
    MR_STAGE_DEAL,   /* partitions the output of each map by those ranges */
    MR_STAGE_REDUCE,
    MR_STAGE_MERGE, /* joins parts for standard output */
    MR_STAGE_COUNT
};
extern const char *const mr_stage_names[MR_STAGE_COUNT];

enum { MR_MAX_STAGE_TASKS = 1000000 };

struct mr_task_id {
    enum mr_stage stage;
    size_t index;
};
struct mr_task_name {
    char text[32];
};
struct mr_task_name mr_task_name(struct mr_task_id id); /* "map-00003" */
bool mr_task_id_parse(const char *name, struct mr_task_id *id);
bool mr_stage_parse(const char *name, enum mr_stage *stage);

/* Tasks that share a command. The map stage has a step for each mapper. */
struct mr_step {
    enum mr_stage stage;
    const char *command;      /* a template; see task.h */
    const char *save_command; /* copies input records, for skipping */
    const char *splits;       /* a file with a line for each task */
    uint64_t tasks;           /* if it has no splits; 0 is one for each map */
    uint64_t user_code;
    uint64_t attempts;
    uint64_t tolerated_percent;
    const char *entries, *entries_end; /* its own settings */
};

struct mr_job {
    char *directory; /* canonical */
    struct mr_buffer text;
    struct mr_step *steps;
    size_t step_count;

    const char *name, *id, *caller_directory, *tool_directory;
    const char *output; /* empty for standard output */
    const char *suffix, *launcher, *debug_script;
    uint64_t force, lazy, temporary, isolate, speculate, progress, parts, slots;
    uint64_t memory_bytes, cpus; /* 0 leaves them to the node */
    uint64_t task_memory_bytes, timeout_ms, skip_records;
    uint64_t niceness; /* plus 20 */
};

struct mr_job *mr_job_open(const char *directory, struct mr_error *err);
void mr_job_close(struct mr_job *job); /* accepts NULL */

static inline enum mr_stage mr_job_last_stage(const struct mr_job *job)
{
    return job->steps[job->step_count - 1].stage;
}

/* For a setting that repeats: its next value after `previous`, which starts as NULL; or NULL.
 * `step` is NULL for one of the whole job. */
const char *mr_job_next(const struct mr_job *job, const struct mr_step *step, const char *name,
                        const char *previous);

/* A task is finished when this directory exists. `entry` is a name in it, or empty. */
struct mr_path mr_job_done_path(const struct mr_job *job, struct mr_task_id id, const char *entry);

/* An attempt's label is its number, or a word for one that is never committed. */
struct mr_path mr_attempt_path(const char *directory, struct mr_task_id id, const char *label);
struct mr_path mr_log_path(const char *directory, struct mr_task_id id, const char *label);
/* Where the records that a task has skipped are saved. */
struct mr_path mr_skipping_path(const char *directory, struct mr_task_id id);

/* Marks the job as running, until this process ends, unless mr-run has done so. */
void mr_job_hold(const struct mr_job *job);
bool mr_job_is_running(const char *directory);
