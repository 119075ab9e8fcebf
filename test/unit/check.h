/* check.h - assertions for the unit tests. The first failure ends the program. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"

#define CHECK_THAT(condition, ...)                                          \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s: ", __FILE__, __LINE__, #condition); \
            fprintf(stderr, __VA_ARGS__);                                   \
            fputc('\n', stderr);                                            \
            exit(1);                                                        \
        }                                                                   \
    } while (0)
#define CHECK(condition) CHECK_THAT(condition, "failed")
/* For a call that reports through a struct mr_error named `err`. */
#define CHECK_OK(call) CHECK_THAT((call) >= 0, "%s", err.message)

/* Prints the seed, which MRKIT_SEED overrides. */
static inline struct mr_random check_random(void)
{
    const char *text = getenv("MRKIT_SEED");
    uint64_t seed = text ? strtoull(text, NULL, 10) : 1;
    printf("MRKIT_SEED=%" PRIu64 "\n", seed);
    return (struct mr_random){seed};
}

/* How often a seeded test repeats: MRKIT_ROUNDS, for a longer search. */
static inline unsigned check_rounds(unsigned usual)
{
    const char *text = getenv("MRKIT_ROUNDS");
    return text ? (unsigned)strtoul(text, NULL, 10) : usual;
}
