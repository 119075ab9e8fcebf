/* path.h - compose paths, and read and write small files by them. */
#pragma once

#include <limits.h>

#include "base/buffer.h"

/* A path that does not fit is cut to a length that every system call refuses. */
struct mr_path {
    char text[PATH_MAX + 1];
};
struct mr_path mr_path(const char *format, ...) MR_PRINTF(1, 2);

bool mr_path_exists(const char *path);
/* Whether `path` is `directory` or lies below it. Both are canonical. */
bool mr_path_is_within(const char *path, const char *directory);

/* These replace what the buffer holds, and put a NUL after it. The second takes whole lines, from
 * the last `limit_bytes`, and takes a file that it cannot read as empty. */
MR_MUST_CHECK int mr_path_load(const char *path, uint64_t offset, struct mr_buffer *text,
                               struct mr_error *err);
const char *mr_path_tail(const char *path, size_t limit_bytes, struct mr_buffer *text);

/* `flags` are added to O_WRONLY and O_CREAT. Returns a descriptor. */
MR_MUST_CHECK int mr_path_create(const char *path, int flags, struct mr_error *err);
/* Closes that descriptor. `result` is that of writing it, and is returned unless this fails. */
MR_MUST_CHECK int mr_path_close(int fd, int result, const char *path, struct mr_error *err);
MR_MUST_CHECK int mr_path_save(const char *path, int flags, struct mr_slice text,
                               struct mr_error *err);
