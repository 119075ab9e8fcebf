/* compiler.h - the attributes and small macros that every file may use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MR_MUST_CHECK __attribute__((warn_unused_result))
#define MR_ALWAYS_INLINE inline __attribute__((always_inline))
#define MR_NOINLINE __attribute__((noinline))
#define MR_PRINTF(format_arg, first_arg) __attribute__((format(printf, format_arg, first_arg)))
#define MR_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define MR_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define MR_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MR_CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define MR_KIB ((size_t)1 << 10)
#define MR_MIB ((size_t)1 << 20)
#define MR_GIB ((size_t)1 << 30)

static inline size_t mr_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t mr_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t mr_clamp(size_t value, size_t low, size_t high)
{
    return mr_max(low, mr_min(value, high));
}

static inline size_t mr_round_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit * unit;
}
