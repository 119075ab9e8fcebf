/* plan.h - turn a job's settings and splits into task files and a Makefile.
 *
 * A finished task is kept only if its fingerprint and the size of its output are unchanged, and
 * every earlier stage was kept whole. Time and space are linear in the number of tasks.
 */
#pragma once

#include "job/job.h"

/* `slots` is how many tasks may run at a time. */
MR_MUST_CHECK int mr_plan(const struct mr_job *job, size_t *slots, struct mr_error *err);
/* Prints the planned tasks as pipelines. */
MR_MUST_CHECK int mr_plan_print(FILE *to, const struct mr_job *job, struct mr_error *err);
