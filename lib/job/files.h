/* files.h - the small files and the trees that a job directory is made of. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "base/buffer.h"
#include "os/directory.h"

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
MR_MUST_CHECK int mr_path_save(const char *path, int flags, struct mr_slice text,
                               struct mr_error *err);
MR_MUST_CHECK int mr_path_send(const char *path, int fd, const char *name, struct mr_error *err);

/* It may exist already. */
MR_MUST_CHECK int mr_directory_make(const char *path, struct mr_error *err);

/* Directories are merged, and a file that exists is an error. With `may_link`, files become hard
 * links where the file system allows. */
MR_MUST_CHECK int mr_tree_copy(const char *from, const char *to, bool may_link,
                               struct mr_error *err);

/* Cuts the line at `*cursor` into fields at its tabs, in place, and moves on. Fields that it lacks
 * are empty. Returns false if no whole line is left. */
bool mr_next_fields(char **cursor, char **fields, size_t count);
