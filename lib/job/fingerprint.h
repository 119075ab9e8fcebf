/* fingerprint.h - a hash of all that a task's output depends on.
 *
 * Files count by name, size and the times of their last change, as reading them would cost as much
 * as the job.
 */
#pragma once

#include "job/job.h"

/* The command, the programs and files that it uses, and its variables. */
MR_MUST_CHECK int mr_fingerprint_step(const struct mr_job *job, const struct mr_step *step,
                                      uint64_t *hash, struct mr_error *err);
/* These add to a hash. A directory counts with all that is below it. */
MR_MUST_CHECK int mr_fingerprint_file(const char *path, uint64_t *hash, struct mr_error *err);
void mr_fingerprint_text(const char *text, uint64_t *hash);
void mr_fingerprint_number(uint64_t number, uint64_t *hash);
