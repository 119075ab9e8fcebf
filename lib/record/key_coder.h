/* key_coder.h - a sort order that the user supplies, as a function from keys to bytes. */
#pragma once

#include "base/buffer.h"

struct mr_key_coder {
    const char *name; /* tells this order from others */
    /* An instance serves one thread. */
    void *(*open)(const struct mr_key_coder *coder, struct mr_error *err);
    /* Appends any bytes to `code`; one code may well be a prefix of another. */
    int (*encode)(void *instance, struct mr_slice key, struct mr_buffer *code,
                  struct mr_error *err);
    void (*close)(void *instance);
};
