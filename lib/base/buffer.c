#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"

int mr_buffer_grow(struct mr_buffer *buffer, size_t extra, struct mr_error *err)
{
    if (extra > SIZE_MAX / 2 - buffer->size)
        return mr_fail(err, MR_ERR_SYSTEM, "out of memory: cannot allocate %zu bytes", extra);
    size_t capacity = mr_max(buffer->size + extra, buffer->capacity + buffer->capacity / 2);
    uint8_t *data = mr_realloc(buffer->data, capacity + MR_SLACK, 1, err);
    if (!data)
        return -1;
    buffer->data = data;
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
    free(buffer->data);
    *buffer = (struct mr_buffer){0};
}
