/* attempt.h - run a task's pipeline once, on this machine, in a directory that the caller has made.
 *
 * What came of it is in that directory's report (report.h). Removing the directory, from any
 * machine, cancels the attempt.
 */
#pragma once

#include "job/task.h"

struct mr_attempt_config {
    const char *label;
    const char *records; /* read only these, as mr-map's --records says; may be NULL */
    bool save_input;     /* copy the input records in place of mapping them */
    bool show_log;       /* write the log to standard error */
};

/* Needs mr_watch_start. Fails only if it cannot run the pipeline or write the report. */
MR_MUST_CHECK int mr_attempt_run(const struct mr_job *job, const struct mr_task *task,
                                 const struct mr_attempt_config *config, struct mr_error *err);
