/* window.h - the next few bytes of a key as an integer that orders as the bytes do. */
#pragma once

#include "base/bytes.h"

/* The first eight of `size` bytes, padded with zeros. Reads eight bytes whatever the size. */
static MR_ALWAYS_INLINE uint64_t mr_window(const uint8_t *data, size_t size)
{
    static const uint64_t kept[] = {
        0,           ~0ULL << 56, ~0ULL << 48, ~0ULL << 40, ~0ULL << 32,
        ~0ULL << 24, ~0ULL << 16, ~0ULL << 8,  ~0ULL,
    };
    return mr_load_be64(data) & kept[mr_min(size, 8)];
}
