/* encoding.h - one record as bytes: key length, key, value length, value, with varint lengths. */
#pragma once

#include "base/simd.h"
#include "record/record.h"

enum { MR_RECORD_SIZES_BYTES = 10 }; /* the most that the two lengths take */

/* `to` needs slack. Returns the end. */
static MR_ALWAYS_INLINE uint8_t *mr_record_put(uint8_t *to, struct mr_record record)
{
    to = mr_copy_fast(mr_varint_put(to, record.key.size), record.key.data, record.key.size);
    return mr_copy_short(mr_varint_put(to, record.value.size), record.value.data,
                         record.value.size);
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
