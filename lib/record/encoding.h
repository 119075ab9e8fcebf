/* encoding.h - one record as bytes: key length, key, value length, value, with varint lengths. */
#pragma once

#include "base/buffer.h"
#include "base/simd.h"
#include "record/record.h"

enum { MR_RECORD_SIZES_BYTES = 10 }; /* the most that the two lengths take */

static inline size_t mr_record_most_bytes(struct mr_record record)
{
    return MR_RECORD_SIZES_BYTES + record.key.size + record.value.size;
}

/* `to` needs slack. Returns the end. */
static MR_ALWAYS_INLINE uint8_t *mr_record_put(uint8_t *to, struct mr_record record)
{
    to = mr_copy_fast(mr_varint_put(to, record.key.size), record.key.data, record.key.size);
    return mr_copy_short(mr_varint_put(to, record.value.size), record.value.data,
                         record.value.size);
}

MR_MUST_CHECK static MR_ALWAYS_INLINE int
mr_record_append(struct mr_buffer *to, struct mr_record record, struct mr_error *err)
{
    if (mr_buffer_reserve(to, mr_record_most_bytes(record), err) < 0)
        return -1;
    to->size = (size_t)(mr_record_put(to->data + to->size, record) - to->data);
    return 0;
}

static MR_ALWAYS_INLINE const uint8_t *mr_sized_get(const uint8_t *at, const uint8_t *end,
                                                    struct mr_slice *bytes)
{
    uint64_t size;
    if (MR_UNLIKELY(!(at = mr_varint_get(at, end, &size)) || size > (size_t)(end - at)))
        return NULL;
    *bytes = (struct mr_slice){at, size};
    return at + size;
}

/* Returns the record's end, or NULL if it runs past `end`. */
static MR_ALWAYS_INLINE const uint8_t *mr_record_get(const uint8_t *at, const uint8_t *end,
                                                     struct mr_record *record)
{
    at = mr_sized_get(at, end, &record->key);
    return at ? mr_sized_get(at, end, &record->value) : NULL;
}
