/* supervise.h - see one task through: attempts, a twin for a straggler, and the commit.
 *
 * Whatever a launcher says, an attempt has succeeded only if its report does. The commit renames
 * its directory into done/, which fails if another has been there first.
 */
#pragma once

#include "job/task.h"

/* Both need mr_watch_start. */
MR_MUST_CHECK int mr_supervise(const struct mr_job *job, const struct mr_task *task,
                               struct mr_error *err);
/* One attempt on this machine, with its log on standard error, which commits nothing. */
MR_MUST_CHECK int mr_rerun(const struct mr_job *job, const struct mr_task *task,
                           struct mr_error *err);
