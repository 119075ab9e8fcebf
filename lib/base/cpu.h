/* cpu.h - choose vector code at run time.
 *
 * A file named *.simd.c is compiled for the baseline CPU (SSE2 or NEON) and, on x86-64, again for
 * AVX2 and its kin. A header declares its entry points with MR_SIMD_DECLARE, the file defines them
 * under MR_SIMD_NAME, and callers go through MR_SIMD_CALL, once a batch or block:
 *
 *     MR_SIMD_DECLARE(size_t, mr_lines_count, (struct mr_slice text));
 *     size_t MR_SIMD_NAME(mr_lines_count)(struct mr_slice text) { ... }
 *     lines = MR_SIMD_CALL(mr_lines_count)(text);
 */
#pragma once

#include "base/compiler.h"

/* False where the CPU lacks AVX2, or where MRKIT_CPU=baseline is in the environment. */
bool mr_cpu_has_avx2(void);

#ifdef MR_SIMD_AVX2
#define MR_SIMD_NAME(name) name##_avx2
#else
#define MR_SIMD_NAME(name) name##_baseline
#endif

#ifdef __x86_64__
#define MR_SIMD_DECLARE(type, name, parameters) \
    type name##_baseline parameters;            \
    type name##_avx2 parameters
#define MR_SIMD_CALL(name) (mr_cpu_has_avx2() ? name##_avx2 : name##_baseline)
#else
#define MR_SIMD_DECLARE(type, name, parameters) type name##_baseline parameters
#define MR_SIMD_CALL(name) name##_baseline
#endif
