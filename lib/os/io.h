/* io.h - reads and writes that finish the job despite EINTR, EAGAIN and short counts.
 * `name` is for messages. */
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include "base/error.h"

/* One read: returns at least a byte, or 0 at the end. */
MR_MUST_CHECK ssize_t mr_read_some(int fd, void *to, size_t size, const char *name,
                                   struct mr_error *err);
/* These return less than `size` only at the end of the file. */
MR_MUST_CHECK ssize_t mr_read_full(int fd, void *to, size_t size, const char *name,
                                   struct mr_error *err);
MR_MUST_CHECK ssize_t mr_pread_full(int fd, void *to, size_t size, uint64_t offset,
                                    const char *name, struct mr_error *err);

MR_MUST_CHECK int mr_write_all(int fd, const void *from, size_t size, const char *name,
                               struct mr_error *err);
/* For a file that several processes append to: the bytes arrive together, or not at all. */
MR_MUST_CHECK int mr_append_all(int fd, const void *from, size_t size, const char *name,
                                struct mr_error *err);
MR_MUST_CHECK int mr_pwrite_all(int fd, const void *from, size_t size, uint64_t offset,
                                const char *name, struct mr_error *err);
/* Uses up `parts`. */
MR_MUST_CHECK int mr_writev_all(int fd, struct iovec *parts, size_t count, const char *name,
                                struct mr_error *err);

/* Enlarges a pipe's buffer where the kernel allows; does nothing to other files. */
void mr_pipe_widen(int fd);

/* For writing, although struct iovec has no const. */
static inline struct iovec mr_iovec(const void *data, size_t size)
{
    union {
        const void *read_only;
        void *base;
    } pointer = {data};
    return (struct iovec){pointer.base, size};
}
