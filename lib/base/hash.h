/* hash.h - XXH3, for checksums and partitions. The values are part of the file formats. */
#pragma once

#include "base/cpu.h"

MR_SIMD_DECLARE(uint64_t, mr_xxh3, (const void *data, size_t size, uint64_t seed));

static inline uint64_t mr_hash(const void *data, size_t size, uint64_t seed)
{
    return MR_SIMD_CALL(mr_xxh3)(data, size, seed);
}
