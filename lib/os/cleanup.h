/* cleanup.h - end children and remove named files when a tool dies or is signalled.
 *
 * This registry is the library's only mutable global. The thread that waits for INT, TERM and HUP
 * starts with the first entry, so a tool that registers nothing pays nothing.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Hold the lock from creating a thing until it is registered, and from removing it until it is
 * forgotten, so that a signal cannot fall between. */
MR_MUST_CHECK int mr_cleanup_lock(struct mr_error *err);
/* For a caller that has held the lock before, when taking it cannot fail. */
void mr_cleanup_relock(void);
void mr_cleanup_unlock(void);

/* A path is a file or a whole directory tree. A negative pid is a process group. */
MR_MUST_CHECK int mr_cleanup_add_path(const char *path, struct mr_error *err);
MR_MUST_CHECK int mr_cleanup_add_child(pid_t pid, struct mr_error *err);
void mr_cleanup_forget_path(const char *path);
void mr_cleanup_forget_child(pid_t pid);

/* Does it all now, for a tool that is about to exit. Takes the lock itself. */
void mr_cleanup_run(void);

/* What cleaning up does to one entry. Links are not followed. A process, which must be a child
 * that has not been waited for, gets TERM and a second to act on it, and then KILL. */
void mr_remove_tree(const char *path);
void mr_end_process(pid_t pid);
/* Leaves it unreaped, so that its number cannot pass to another process. */
bool mr_process_has_exited(pid_t pid);
