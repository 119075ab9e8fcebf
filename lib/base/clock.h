/* clock.h - seconds since some fixed moment. */
#pragma once

#include <time.h>

static inline double mr_clock_seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline double mr_monotonic_seconds(void)
{
    return mr_clock_seconds(CLOCK_MONOTONIC);
}
