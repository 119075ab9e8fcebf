#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"

/* A large block from malloc starts 16 bytes into a page. AMD's string copy, which the kernel reads
 * files with, is five times slower into such an address, so the data starts two cache lines in. */
enum { LEAD_BYTES = 128 - 16 };

static uint8_t *block_of(const struct mr_buffer *buffer)
{
    return buffer->data ? buffer->data - LEAD_BYTES : NULL;
}

int mr_buffer_grow(struct mr_buffer *buffer, size_t extra, struct mr_error *err)
{
    if (extra > SIZE_MAX / 2 - buffer->size)
        return mr_fail(err, MR_ERR_SYSTEM, "out of memory: cannot allocate %zu bytes", extra);
    size_t capacity = mr_max(buffer->size + extra, buffer->capacity + buffer->capacity / 2);
    uint8_t *block = mr_realloc(block_of(buffer), LEAD_BYTES + capacity + MR_SLACK, 1, err);
    if (!block)
        return -1;
    buffer->data = block + LEAD_BYTES;
    buffer->capacity = capacity;
    return 0;
}

int mr_buffer_printf(struct mr_buffer *buffer, struct mr_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int size = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (size < 0)
        return mr_fail_errno(err, "cannot format text");
    if (mr_buffer_reserve(buffer, (size_t)size + 1, err) < 0)
        return -1;
    va_start(args, format);
    vsnprintf((char *)buffer->data + buffer->size, (size_t)size + 1, format, args);
    va_end(args);
    buffer->size += (size_t)size;
    return 0;
}

void mr_buffer_free(struct mr_buffer *buffer)
{
    free(block_of(buffer));
    *buffer = (struct mr_buffer){0};
}
