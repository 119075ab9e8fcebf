/* environment.h - the variables that an attempt's processes see. */
#pragma once

#include "job/task.h"

/* Changes this process's own. `temp` is the private TMPDIR of a step that has user code. */
MR_MUST_CHECK int mr_environment_set(const struct mr_job *job, const struct mr_task *task,
                                     const char *label, const char *temp, struct mr_error *err);
