/* walk.h - the files that an input names: itself, or all that a directory holds.
 *
 * Directories are read recursively in byte order of names, following links. Dot names, _SUCCESS and
 * _logs are left out, and a MapFile stands for its data.
 */
#pragma once

#include "format/descriptor.h"

/* Adds each as a whole piece. What is not a regular file has a size of UINT64_MAX. */
MR_MUST_CHECK int mr_walk(const char *path, struct mr_descriptors *files, struct mr_error *err);
