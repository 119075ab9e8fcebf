/* drive.h - follow a job while make runs it: show progress, find stragglers, explain a failure. */
#pragma once

#include "job/job.h"

/* Runs `command`, with its output in the job directory. Returns 0 if it succeeds, and 1 if it
 * does not, after saying why on standard error. Needs mr_watch_start. */
MR_MUST_CHECK int mr_drive(const struct mr_job *job, const char *const *command,
                           struct mr_error *err);
