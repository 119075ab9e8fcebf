/* skip.h - find the input records on which a map task fails, by running it on halves of them. */
#pragma once

#include "job/task.h"

struct mr_skipping { /* lists as mr-map's --records takes them */
    struct mr_buffer bad, good;
    uint64_t bad_count;
};

/* Returns 1 and saves the bad records in the job's logs; or 0 if records are not the cause, or
 * more of them than the job allows. */
MR_MUST_CHECK int mr_skipping_search(const struct mr_job *job, const struct mr_task *task,
                                     struct mr_skipping *found, struct mr_error *err);
void mr_skipping_free(struct mr_skipping *found);
