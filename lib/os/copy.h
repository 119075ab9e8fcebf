/* copy.h - copy a file or a tree. */
#pragma once

#include "base/error.h"

/* To a descriptor, which messages call `name`. */
MR_MUST_CHECK int mr_copy_file(const char *path, int fd, const char *name, struct mr_error *err);

/* Directories are merged, and a file that exists is an error. With `may_link`, files become hard
 * links where the file system allows. */
MR_MUST_CHECK int mr_copy_tree(const char *from, const char *to, bool may_link,
                               struct mr_error *err);
