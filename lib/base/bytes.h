/* bytes.h - integers at unaligned addresses, and varints. */
#pragma once

#include <endian.h>
#include <string.h>

#include "base/compiler.h"

/* Defines mr_load_le32, mr_store_be64 and their kin. */
#define MR_DEFINE_ACCESSORS(order, bits)                                     \
    static inline uint##bits##_t mr_load_##order##bits(const void *from)     \
    {                                                                        \
        uint##bits##_t value;                                                \
        memcpy(&value, from, sizeof value);                                  \
        return order##bits##toh(value);                                      \
    }                                                                        \
    static inline void mr_store_##order##bits(void *to, uint##bits##_t host) \
    {                                                                        \
        uint##bits##_t value = hto##order##bits(host);                       \
        memcpy(to, &value, sizeof value);                                    \
    }
MR_DEFINE_ACCESSORS(le, 16)
MR_DEFINE_ACCESSORS(le, 32)
MR_DEFINE_ACCESSORS(le, 64)
MR_DEFINE_ACCESSORS(be, 16)
MR_DEFINE_ACCESSORS(be, 32)
MR_DEFINE_ACCESSORS(be, 64)
#undef MR_DEFINE_ACCESSORS

/* A varint holds seven bits a byte, lowest first; a set top bit says that more follow. */
enum { MR_VARINT_MAX_BYTES = 10 };

static inline uint8_t *mr_varint_put(uint8_t *to, uint64_t value)
{
    for (; MR_UNLIKELY(value >= 0x80); value >>= 7)
        *to++ = (uint8_t)(value | 0x80);
    *to++ = (uint8_t)value;
    return to;
}

/* Returns the byte after the varint, or NULL if it runs past `end` or is too long. */
static inline const uint8_t *mr_varint_get(const uint8_t *from, const uint8_t *end, uint64_t *value)
{
    if (MR_LIKELY(from < end && *from < 0x80)) {
        *value = *from;
        return from + 1;
    }
    uint64_t sum = 0;
    for (unsigned shift = 0; from < end && shift < 64; shift += 7) {
        sum |= (uint64_t)(*from & 0x7f) << shift;
        if (*from++ < 0x80) {
            *value = sum;
            return from;
        }
    }
    return NULL;
}
