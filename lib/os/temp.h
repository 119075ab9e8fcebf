/* temp.h - nameless temporary files, private to the user, of which a kill leaves nothing.
 *
 * Threads: any. Nothing is looked at until it is needed, so a missing directory is an error only
 * for a tool that spills.
 */
#pragma once

#include "base/error.h"

struct mr_temp_dirs {
    const char *const *paths; /* from -T */
    size_t count;             /* 0 selects $TMPDIR, else /tmp, or /var/tmp if /tmp is in memory */
};

/* The directories are used in turn: this is the one for file number `index`. */
const char *mr_temp_dir(const struct mr_temp_dirs *dirs, size_t index);
/* Returns a descriptor that is open for reading and writing. */
MR_MUST_CHECK int mr_temp_open(const char *directory, struct mr_error *err);
/* What their file systems have free, each counted once. */
uint64_t mr_temp_free_bytes(const struct mr_temp_dirs *dirs);
/* Gives back the whole disk blocks inside a range, where the file system can. */
void mr_temp_release(int fd, uint64_t offset, uint64_t size);
