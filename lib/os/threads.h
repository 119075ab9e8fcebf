/* threads.h - run one function on several threads. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* `worker` counts from 0, which is the calling thread. */
typedef int mr_work(void *context, unsigned worker, struct mr_error *err);
/* Called once, on the first failure. It must make every worker return soon, waking any that wait.
 */
typedef void mr_cancel(void *context);

/* Returns when all have. The error is the first that is not MR_ERR_CANCELLED. `cancel` may be NULL.
 */
MR_MUST_CHECK int mr_run_workers(unsigned count, mr_work *work, mr_cancel *cancel, void *context,
                                 struct mr_error *err);

/* For a lone background thread. Its stack is small, so that `ulimit -v` goes to data. */
MR_MUST_CHECK int mr_thread_start(pthread_t *thread, void *(*run)(void *), void *context,
                                  struct mr_error *err);
