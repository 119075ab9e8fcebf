/* history.h - everything that has happened to a job, over all its runs.
 *
 * It is the file _logs/history: a line for each event, as mr-task(1) lists them. Only the machine
 * that runs make writes it, and each group of events is appended in one write.
 */
#pragma once

#include "job/job.h"
#include "job/report.h"

struct mr_events { /* a zeroed struct is empty */
    struct mr_buffer text;
    bool failed;
    struct mr_error error;
};

/* `types` has a letter for each field: s for a string, n for an int64_t, i for a task's id, and t
 * for the present time, which takes no argument. */
void mr_events_add(struct mr_events *events, const char *kind, const char *types, ...);
/* Reports any error of the calls before it, and empties `events`. */
MR_MUST_CHECK int mr_events_write(struct mr_events *events, const struct mr_job *job,
                                  struct mr_error *err);

enum mr_state {
    MR_STATE_WAITING,
    MR_STATE_RUNNING,
    MR_STATE_SUCCEEDED,
    MR_STATE_FAILED,
    MR_STATE_TOLERATED,   /* a task that failed without failing the job */
    MR_STATE_KILLED,      /* an attempt that was no longer needed */
    MR_STATE_INTERRUPTED, /* by a signal */
    MR_STATE_COUNT
};
extern const char *const mr_state_names[MR_STATE_COUNT];

/* Records how the run has ended. */
MR_MUST_CHECK int mr_history_finish(const struct mr_job *job, enum mr_state state,
                                    struct mr_error *err);

struct mr_past_attempt {
    struct mr_task_id task;
    const char *label, *host, *message, *status;
    enum mr_state state;
    bool speculative;
    double start, end; /* seconds since 1970 */
    size_t earlier;    /* 1 + the index of the task's attempt before it, or 0 */
};

struct mr_past_task {
    enum mr_state state;
    const char *input;
    size_t latest; /* 1 + the index of its latest attempt, or 0 */
    size_t tries;  /* since it was last planned */
    bool reused;   /* from an earlier run */
    double seconds;
    uint64_t skipped_records;
    struct mr_counters counters; /* of the attempt that committed */
};

struct mr_past_stage {
    struct mr_past_task *tasks;
    size_t count, capacity;
    size_t in_state[MR_STATE_COUNT];
};

struct mr_history {
    const char *directory; /* borrowed; a job directory or a job's output */
    const char *name;
    enum mr_state state;
    size_t slots, runs;
    double start, end; /* of the latest run */
    struct mr_past_stage stages[MR_STAGE_COUNT];
    struct mr_past_attempt *attempts; /* in order of their start */
    size_t attempt_count, attempt_capacity;
    size_t first_of_run; /* the index of the latest run's first attempt */

    struct mr_history_text *texts; /* what the strings point into */
    uint64_t read_bytes;
};

/* Start with only `directory` set. Each call takes in the events since the last. */
MR_MUST_CHECK int mr_history_update(struct mr_history *history, struct mr_error *err);
/* For a job that nothing runs any more: what seemed to be running was interrupted. */
void mr_history_settle(struct mr_history *history);
void mr_history_free(struct mr_history *history);

/* The attempt that a `latest` or an `earlier` stands for, or NULL. */
static inline struct mr_past_attempt *mr_history_attempt(const struct mr_history *history,
                                                         size_t link)
{
    return link ? &history->attempts[link - 1] : NULL;
}

/* The finished share of a stage, from 0 to 1, with what its running attempts report. */
double mr_history_fraction(const struct mr_history *history, enum mr_stage stage);

double mr_wall_seconds(void);
