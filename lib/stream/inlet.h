/* inlet.h - the file or pipe under a stream. Private to this folder. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct mr_inlet {
    char *name;
    int fd;
    bool is_stdin;
    bool regular;      /* and so of a size that can be believed */
    uint64_t size;     /* when it was opened */
    uint64_t origin;   /* where reading began, which is past 0 only on standard input */
    uint64_t position; /* of the next read, from the origin */
    int wake_fd;       /* readable once cancelled; -1 for a regular file */
    _Atomic bool cancelled;
};

struct mr_inlet *mr_inlet_open(const char *path, struct mr_error *err);
void mr_inlet_close(struct mr_inlet *file); /* accepts NULL */

/* Returns at least a byte, or 0 at the end. */
MR_MUST_CHECK ssize_t mr_inlet_read(struct mr_inlet *file, void *to, size_t size,
                                    struct mr_error *err);
MR_MUST_CHECK int mr_inlet_check_size(const struct mr_inlet *file, struct mr_error *err);
void mr_inlet_cancel(struct mr_inlet *file);
