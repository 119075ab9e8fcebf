/* watch.h - for a process that waits on children, and must leave no descendant behind.
 *
 * After mr_watch_start, INT, TERM, HUP and the death of the parent only ask the process to stop.
 * Orphans among its descendants become its own children, so that none can escape by setsid.
 */
#pragma once

#include "base/error.h"

MR_MUST_CHECK int mr_watch_start(struct mr_error *err);
/* Returns when a child has changed, a stop is asked for, or a tenth of a second has passed. */
void mr_watch_pause(void);
bool mr_watch_stopping(void);
/* Kills and reaps every descendant. */
void mr_watch_end_descendants(void);
/* If a stop was asked for, dies of that signal. */
void mr_watch_finish(void);
