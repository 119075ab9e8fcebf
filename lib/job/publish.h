/* publish.h - hand the user what the last stage has committed. */
#pragma once

#include "job/job.h"

/* Fails if the output exists, unless `force` is set and it holds only what a job writes. */
MR_MUST_CHECK int mr_output_check(const char *path, bool force, struct mr_error *err);

/* Writes the result to standard output, or makes the output directory appear in one step. Warns on
 * standard error of whatever the result lacks. */
MR_MUST_CHECK int mr_publish(const struct mr_job *job, struct mr_error *err);
