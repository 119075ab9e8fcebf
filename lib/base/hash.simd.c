#include "base/hash.h"

#define XXH_INLINE_ALL
#ifdef MR_NO_VECTORS
#define XXH_VECTOR 0
#endif
#include <xxhash.h>

uint64_t MR_SIMD_NAME(mr_xxh3)(const void *data, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, size, seed);
}
