/* random.h - a small seeded generator (SplitMix64), for sampling and tests. */
#pragma once

#include "base/compiler.h"

struct mr_random {
    uint64_t state;
};

static inline uint64_t mr_random_next(struct mr_random *random)
{
    uint64_t z = random->state += 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return z ^ z >> 31;
}

/* In [0, bound). */
static inline uint64_t mr_random_below(struct mr_random *random, uint64_t bound)
{
    return (uint64_t)((unsigned __int128)mr_random_next(random) * bound >> 64);
}

/* In [0, 1). */
static inline double mr_random_fraction(struct mr_random *random)
{
    return (double)(mr_random_next(random) >> 11) * 0x1p-53;
}
