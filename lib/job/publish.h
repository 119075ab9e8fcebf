/* publish.h - hand on what the tasks have committed: to the next stage, and in the end to the user.
 */
#pragma once

#include "job/job.h"

/* Writes STAGE.list, which names the outputs of a finished stage, each followed by a NUL. */
MR_MUST_CHECK int mr_gather(const struct mr_job *job, enum mr_stage stage, struct mr_error *err);

/* Fails if the output exists, unless `force` is set and it holds only what a job writes. */
MR_MUST_CHECK int mr_output_check(const char *path, bool force, struct mr_error *err);

/* Writes the result to standard output, or makes the output directory appear in one step. Warns on
 * standard error of whatever the result lacks. */
MR_MUST_CHECK int mr_publish(const struct mr_job *job, struct mr_error *err);
