/* writable.h - Hadoop's serialized types, and the text that Java shows for them. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/slice.h"

enum mr_writable {
    MR_WRITABLE_RAW, /* any other class: its bytes as they are stored */
    MR_WRITABLE_TEXT,
    MR_WRITABLE_BYTES,      /* shown as spaced hex */
    MR_WRITABLE_BARE_BYTES, /* the same class, shown as the bytes themselves */
    MR_WRITABLE_BYTE,
    MR_WRITABLE_SHORT,
    MR_WRITABLE_INT,
    MR_WRITABLE_LONG,
    MR_WRITABLE_VINT,
    MR_WRITABLE_VLONG,
    MR_WRITABLE_FLOAT,
    MR_WRITABLE_DOUBLE,
    MR_WRITABLE_BOOLEAN,
    MR_WRITABLE_NULL,
};

enum mr_writable mr_writable_of_class(const char *class_name);
/* The full name of a standard class given as "int" or "IntWritable", in any case; else `name`. */
const char *mr_writable_full_name(const char *name);

/* Enough room for the text of `size` stored bytes. Storing adds at most MR_VINT_MAX_BYTES. */
static inline size_t mr_writable_room(enum mr_writable type, size_t size)
{
    return (type == MR_WRITABLE_BYTES ? 3 * size : size) + 32;
}

/* Whether the text of the type is a part of its stored bytes, and so needs no room. */
static inline bool mr_writable_is_its_text(enum mr_writable type)
{
    return type <= MR_WRITABLE_TEXT || type == MR_WRITABLE_BARE_BYTES;
}

/* Replaces stored bytes by their text, which lies in them or at `room`. False if they are not of
 * the type. */
bool mr_writable_show(enum mr_writable type, struct mr_slice *bytes, uint8_t *room);
/* Stores text. Returns the end, or NULL after MR_ERR_DATA. */
uint8_t *mr_writable_store(enum mr_writable type, struct mr_slice text, uint8_t *to,
                           struct mr_error *err);
/* Orders stored keys as Hadoop does. Both must be of the type, which is not MR_WRITABLE_RAW. */
int mr_writable_compare(enum mr_writable type, struct mr_slice a, struct mr_slice b);

/* Hadoop's vint: a value from -112 to 127, or a byte that gives the sign and how many follow. */
enum { MR_VINT_MAX_BYTES = 9 };

static inline uint8_t *mr_vint_put(uint8_t *to, int64_t value)
{
    if (MR_LIKELY(value >= -112 && value <= 127)) {
        *to = (uint8_t)value;
        return to + 1;
    }
    uint64_t bits = value < 0 ? ~(uint64_t)value : (uint64_t)value;
    int size = 8 - __builtin_clzll(bits) / 8;
    *to++ = (uint8_t)((value < 0 ? -120 : -112) - size);
    while (size-- > 0)
        *to++ = (uint8_t)(bits >> 8 * size);
    return to;
}

/* Returns the byte after the vint, or NULL if it runs past `end`. */
static inline const uint8_t *mr_vint_get(const uint8_t *from, const uint8_t *end, int64_t *value)
{
    if (MR_UNLIKELY(from >= end))
        return NULL;
    int first = *from < 128 ? *from : *from - 256;
    from++;
    if (MR_LIKELY(first >= -112)) {
        *value = first;
        return from;
    }
    int size = (first < -120 ? -120 : -112) - first;
    if (size > end - from)
        return NULL;
    uint64_t bits = 0;
    while (size-- > 0)
        bits = bits << 8 | *from++;
    *value = (int64_t)(first < -120 ? ~bits : bits);
    return from;
}

/* mr_writable_show for Text, inlined. */
static inline bool mr_writable_show_text(struct mr_slice *bytes)
{
    int64_t size = 0;
    const uint8_t *end = bytes->data + bytes->size, *text = mr_vint_get(bytes->data, end, &size);
    if (MR_UNLIKELY(!text || size != end - text))
        return false;
    *bytes = (struct mr_slice){text, (size_t)size};
    return true;
}
