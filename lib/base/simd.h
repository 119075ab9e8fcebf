/* simd.h - vector primitives, as wide as the including file is compiled for (see cpu.h).
 *
 * All of them may read, and the copy may write, up to MR_SLACK bytes past the end of their data.
 * With MR_NO_VECTORS, or on other CPUs, they are plain C.
 */
#pragma once

#include "base/bytes.h"
#include "base/cpu.h"
#include "base/slice.h"

#if defined(__AVX2__) && !defined(MR_NO_VECTORS)
#include <immintrin.h>
enum { MR_VECTOR_BYTES = 32 };
#elif defined(__SSE2__) && !defined(MR_NO_VECTORS)
#include <emmintrin.h>
enum { MR_VECTOR_BYTES = 16 };
#elif defined(__aarch64__) && !defined(MR_NO_VECTORS)
#include <arm_neon.h>
enum { MR_VECTOR_BYTES = 16 };
#else
enum { MR_VECTOR_BYTES = 8 };
#endif

/* C's operators work on these lane by lane. A comparison gives 0xff where it holds. */
typedef uint8_t mr_vector __attribute__((vector_size(MR_VECTOR_BYTES)));

static MR_ALWAYS_INLINE mr_vector mr_vector_load(const uint8_t *from)
{
    mr_vector v;
    memcpy(&v, from, sizeof v);
    return v;
}

static MR_ALWAYS_INLINE void mr_vector_store(uint8_t *to, mr_vector v)
{
    memcpy(to, &v, sizeof v);
}

/* One bit for each lane of a comparison's result, the first lane lowest. */
static MR_ALWAYS_INLINE uint32_t mr_vector_mask(mr_vector holds)
{
#if defined(__AVX2__) && !defined(MR_NO_VECTORS)
    return (uint32_t)_mm256_movemask_epi8((__m256i)holds);
#elif defined(__SSE2__) && !defined(MR_NO_VECTORS)
    return (uint32_t)_mm_movemask_epi8((__m128i)holds);
#elif defined(__aarch64__) && !defined(MR_NO_VECTORS)
    const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t bits = vandq_u8((uint8x16_t)holds, weights);
    return vaddv_u8(vget_low_u8(bits)) | (uint32_t)vaddv_u8(vget_high_u8(bits)) << 8;
#else
    return (uint32_t)((mr_load_le64(&holds) & 0x8040201008040201U) * 0x0101010101010101U >> 56);
#endif
}

/* The offset of the first lane that holds, or else the vector's size. */
static MR_ALWAYS_INLINE size_t mr_first_lane(mr_vector holds)
{
    return (size_t)__builtin_ctzll(mr_vector_mask(holds) | (uint64_t)1 << MR_VECTOR_BYTES);
}

/* Among 64 bytes, for the vector that starts at `at`: all ones in the lanes before `end`. */
static MR_ALWAYS_INLINE mr_vector mr_lanes_before(size_t end, size_t at)
{
    static const uint64_t edge[16] = {~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL};
    return mr_vector_load((const uint8_t *)edge + 64 - mr_min(end, 64) + at);
}

/* Bit i is set where low <= data[i] <= high, for 64 bytes. */
static MR_ALWAYS_INLINE uint64_t mr_match64_range(const uint8_t *data, uint8_t low, uint8_t high)
{
    uint64_t mask = 0;
#pragma GCC unroll 8
    for (unsigned i = 0; i < 64; i += MR_VECTOR_BYTES) {
        mr_vector above_low = mr_vector_load(data + i) - low;
        mask |= (uint64_t)mr_vector_mask((mr_vector)(above_low <= (uint8_t)(high - low))) << i;
    }
    return mask;
}

/* Bit i is set where data[i] == byte, for 64 bytes. */
static MR_ALWAYS_INLINE uint64_t mr_match64(const uint8_t *data, uint8_t byte)
{
    uint64_t mask = 0;
#pragma GCC unroll 8
    for (unsigned i = 0; i < 64; i += MR_VECTOR_BYTES)
        mask |= (uint64_t)mr_vector_mask((mr_vector)(mr_vector_load(data + i) == byte)) << i;
    return mask;
}

/* The lowest `count` bits; all 64 if count is larger. */
static MR_ALWAYS_INLINE uint64_t mr_low_bits(size_t count)
{
    return count < 64 ? ((uint64_t)1 << count) - 1 : UINT64_MAX;
}

static MR_ALWAYS_INLINE size_t mr_count_bytes(const void *data, size_t size, uint8_t byte)
{
    size_t count = 0;
    for (size_t at = 0; at < size; at += 64)
        count += (size_t)__builtin_popcountll(mr_match64((const uint8_t *)data + at, byte) &
                                              mr_low_bits(size - at));
    return count;
}

/* Any number if there is none. */
static MR_ALWAYS_INLINE size_t mr_lowest_bit(uint64_t bits)
{
#ifdef __BMI__
    return __builtin_ia32_tzcnt_u64(bits);
#else
    return (size_t)__builtin_ctzll(bits | (uint64_t)1 << 63);
#endif
}

/* How many leading bytes a and b share, up to `limit`. */
static MR_ALWAYS_INLINE size_t mr_common_prefix(const uint8_t *a, const uint8_t *b, size_t limit)
{
    for (size_t at = 0;; at += 64) {
        uint64_t same = 0;
#pragma GCC unroll 8
        for (unsigned i = 0; i < 64; i += MR_VECTOR_BYTES) {
            mr_vector equal = (mr_vector)(mr_vector_load(a + at + i) == mr_vector_load(b + at + i));
            same |= (uint64_t)mr_vector_mask(equal) << i;
        }
        if (MR_LIKELY(same != UINT64_MAX))
            return mr_min(at + (size_t)__builtin_ctzll(~same), limit);
        if (at + 64 >= limit)
            return limit;
    }
}

/* mr_slice_compare, inlined, for slices that have slack. */
static MR_ALWAYS_INLINE int mr_compare_fast(struct mr_slice a, struct mr_slice b)
{
    size_t shorter = mr_min(a.size, b.size);
    size_t same = mr_common_prefix(a.data, b.data, shorter);
    int by_byte = a.data[same] - b.data[same];
    int by_size = (a.size > b.size) - (a.size < b.size);
    return same < shorter ? by_byte : by_size;
}

/* mr_compare_fast for slices that are seldom longer than 32 bytes, and whose order is hard to
 * predict. */
static MR_ALWAYS_INLINE int mr_compare_short(struct mr_slice a, struct mr_slice b)
{
    size_t shorter = mr_min(a.size, b.size);
    if (MR_UNLIKELY(shorter > 32))
        return mr_compare_fast(a, b);
    uint64_t equal = 0;
#pragma GCC unroll 4
    for (unsigned i = 0; i < 32; i += MR_VECTOR_BYTES)
        equal |= (uint64_t)mr_vector_mask(
                     (mr_vector)(mr_vector_load(a.data + i) == mr_vector_load(b.data + i)))
                 << i;
    size_t same = (size_t)__builtin_ctzll(~equal | (uint64_t)1 << shorter);
    return ((a.data[same] + 1) & -(same < a.size)) - ((b.data[same] + 1) & -(same < b.size));
}

/* Whether a comes before b, with no branch on the answer. */
static MR_ALWAYS_INLINE bool mr_less_fast(struct mr_slice a, struct mr_slice b)
{
    size_t same = mr_common_prefix(a.data, b.data, mr_min(a.size, b.size));
    return (same < b.size) & ((same == a.size) | (a.data[same] < b.data[same]));
}

/* Copies in whole vectors, so it overwrites bytes after the copy. Returns the copy's end. */
static MR_ALWAYS_INLINE uint8_t *mr_copy_fast(uint8_t *to, const uint8_t *from, size_t size)
{
    if (MR_UNLIKELY(size > 512))
        return (uint8_t *)memcpy(to, from, size) + size;
    size_t at = 0;
    do {
#pragma GCC unroll 8
        for (unsigned i = 0; i < 64; i += MR_VECTOR_BYTES)
            mr_vector_store(to + at + i, mr_vector_load(from + at + i));
        at += 64;
    } while (at < size);
    return to + size;
}

/* mr_copy_fast for data that is seldom longer than 32 bytes. */
static MR_ALWAYS_INLINE uint8_t *mr_copy_short(uint8_t *to, const uint8_t *from, size_t size)
{
    if (MR_UNLIKELY(size > 32))
        return mr_copy_fast(to, from, size);
#pragma GCC unroll 4
    for (unsigned i = 0; i < 32; i += MR_VECTOR_BYTES)
        mr_vector_store(to + i, mr_vector_load(from + i));
    return to + size;
}

/* Records that average no more than this are copied as short. Choose once a batch. */
enum { MR_SHORT_BYTES = 24 };

static MR_ALWAYS_INLINE uint8_t *mr_copy_as(bool is_short, uint8_t *to, struct mr_slice from)
{
    return is_short ? mr_copy_short(to, from.data, from.size)
                    : mr_copy_fast(to, from.data, from.size);
}

/* Joins scattered parts that are not in cache, fetching each while earlier ones are copied. */
static MR_ALWAYS_INLINE uint8_t *mr_copy_parts(uint8_t *to, const struct mr_slice *parts,
                                               size_t count)
{
    enum { PARTS_AHEAD = 3, BYTES_AHEAD = 1024 };
    for (size_t i = 0; i < count; i++) {
        struct mr_slice ahead = i + PARTS_AHEAD < count ? parts[i + PARTS_AHEAD] : MR_EMPTY_SLICE;
        for (size_t at = 0; at < mr_min(ahead.size, BYTES_AHEAD); at += 64)
            __builtin_prefetch(ahead.data + at);
        to = mr_copy_fast(to, parts[i].data, parts[i].size);
    }
    return to;
}
