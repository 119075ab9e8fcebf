/* error.h - how the library reports failure.
 *
 * Whoever finds a fault words it once, with the file, the position and the cause, and returns -1
 * or NULL. Callers pass it up. Only commands print it.
 */
#pragma once

#include "base/compiler.h"

enum mr_error_kind {
    MR_ERR_NONE,
    MR_ERR_USAGE,     /* the command line is wrong; trying again cannot help */
    MR_ERR_DATA,      /* the input is wrong; trying again cannot help */
    MR_ERR_DAMAGE,    /* a stream is cut or corrupt, perhaps because its writer died */
    MR_ERR_SYSTEM,    /* a system call or an allocation failed */
    MR_ERR_USER_CODE, /* the user's command or plugin failed */
    MR_ERR_CLOSED,    /* the reader of our output went away; end quietly by SIGPIPE */
    MR_ERR_CANCELLED, /* another thread failed first; its error is the one to report */
};

struct mr_error {
    enum mr_error_kind kind;
    int code; /* errno, or 0 */
    char message[4096];
};

void mr_error_set(struct mr_error *err, enum mr_error_kind kind, const char *format, ...)
    MR_PRINTF(3, 4);
/* Appends ": " and errno's text. EPIPE is MR_ERR_CLOSED, and the rest MR_ERR_SYSTEM. */
void mr_error_set_errno(struct mr_error *err, const char *format, ...) MR_PRINTF(2, 3);
/* Add context in front of, or advice after, a message that is already there. */
void mr_error_prepend(struct mr_error *err, const char *format, ...) MR_PRINTF(2, 3);
void mr_error_append(struct mr_error *err, const char *format, ...) MR_PRINTF(2, 3);

static inline int mr_failed(void)
{
    return -1;
}

/* These yield -1 where compilers and analysers can see it: `return mr_fail(...)`. */
#define mr_fail(err, kind, ...) (mr_error_set(err, kind, __VA_ARGS__), mr_failed())
#define mr_fail_errno(err, ...) (mr_error_set_errno(err, __VA_ARGS__), mr_failed())

/* User data made fit for a message: quoted, with control bytes escaped, and cut if long.
 * Use as mr_fail(err, kind, "bad key %s", mr_quote(data, size).text). */
struct mr_quoted {
    char text[256];
};
struct mr_quoted mr_quote(const void *data, size_t size);
