/* explain.h - tell the user what has gone wrong in a job, and what to do next. */
#pragma once

#include "job/history.h"

#define MR_LOG_TAIL_BYTES (2 * MR_KIB)

/* The end of a log, indented. */
void mr_explain_log(FILE *to, const char *path);
/* The task, its input, the end of its last log, and the command that reruns it. */
void mr_explain_failure(FILE *to, const struct mr_job *job, const struct mr_history *history,
                        struct mr_task_id id);
/* Tolerated failures and skipped records. `kept` is where the logs will be found. */
void mr_explain_losses(FILE *to, const struct mr_history *history, const char *kept);
