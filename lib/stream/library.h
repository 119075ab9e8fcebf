/* library.h - shared libraries that are loaded when first used.
 *
 * Linking six compression libraries would double the time that a tool takes to start.
 *
 *     #define FUNCTIONS(X) X(ZSTD_compress) X(ZSTD_isError)
 *     MR_LIBRARY(zstd, "libzstd.so.1", FUNCTIONS)
 *
 * defines load_zstd(err), after which zstd.ZSTD_compress(...) has the type that its header gives.
 */
#pragma once

#include "base/error.h"

struct mr_library {
    const char *soname;
    const char *names; /* each followed by a NUL, then an empty one */
    void *functions;   /* a pointer for each name */
    _Atomic bool loaded;
};

/* Any thread may call. A library stays loaded until the process ends. */
MR_MUST_CHECK int mr_library_load(struct mr_library *library, struct mr_error *err);

#define MR_LIBRARY_POINTER(function) __typeof__(function) *(function);
#define MR_LIBRARY_NAME(function) #function "\0"
#define MR_LIBRARY(name, soname, FUNCTIONS)                                             \
    static struct {                                                                     \
        FUNCTIONS(MR_LIBRARY_POINTER)                                                   \
    }(name);                                                                            \
    static int load_##name(struct mr_error *err)                                        \
    {                                                                                   \
        static struct mr_library it = {soname, FUNCTIONS(MR_LIBRARY_NAME), &(name), 0}; \
        return mr_library_load(&it, err);                                               \
    }
