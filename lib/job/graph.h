/* graph.h - the order of a job's tasks, for make.
 *
 * Each stage waits for one list of the stage before, which keeps the graph linear. The Makefile
 * names only tasks, so no text of the user's has to be quoted for make.
 */
#pragma once

#include "job/job.h"

/* Writes the Makefile. `counts` has the number of tasks in each stage. */
MR_MUST_CHECK int mr_graph_write(const struct mr_job *job, const size_t *counts,
                                 struct mr_error *err);

/* Writes STAGE.list, which names the outputs of a finished stage, each followed by a NUL. */
MR_MUST_CHECK int mr_graph_gather(const struct mr_job *job, enum mr_stage stage,
                                  struct mr_error *err);
