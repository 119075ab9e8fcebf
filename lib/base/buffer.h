/* buffer.h - a growing run of bytes, with MR_SLACK spare bytes past its capacity.
 * A zeroed struct is an empty buffer. Only mr_buffer_free can release the data. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct mr_buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
};

MR_MUST_CHECK int mr_buffer_grow(struct mr_buffer *buffer, size_t extra, struct mr_error *err);
MR_MUST_CHECK int mr_buffer_printf(struct mr_buffer *buffer, struct mr_error *err,
                                   const char *format, ...) MR_PRINTF(3, 4); /* NUL follows */
void mr_buffer_free(struct mr_buffer *buffer); /* leaves it empty and usable */

/* Makes room for `extra` more bytes. An empty buffer gets exactly that; others grow by half. */
MR_MUST_CHECK static inline int mr_buffer_reserve(struct mr_buffer *buffer, size_t extra,
                                                  struct mr_error *err)
{
    if (MR_LIKELY(buffer->data && extra <= buffer->capacity - buffer->size))
        return 0;
    return mr_buffer_grow(buffer, extra, err);
}

MR_MUST_CHECK static inline int mr_buffer_append(struct mr_buffer *buffer, const void *data,
                                                 size_t size, struct mr_error *err)
{
    if (mr_buffer_reserve(buffer, size, err) < 0)
        return -1;
    memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    return 0;
}

MR_MUST_CHECK static inline int mr_buffer_assign(struct mr_buffer *buffer, struct mr_slice bytes,
                                                 struct mr_error *err)
{
    buffer->size = 0;
    return mr_buffer_append(buffer, bytes.data, bytes.size, err);
}

static inline struct mr_slice mr_buffer_slice(const struct mr_buffer *buffer)
{
    return buffer->data ? (struct mr_slice){buffer->data, buffer->size} : MR_EMPTY_SLICE;
}
