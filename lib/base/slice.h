/* slice.h - a borrowed run of bytes. */
#pragma once

#include <string.h>

#include "base/compiler.h"

/* Buffers, and so the records in them, are followed by this many addressable bytes, so that hot
 * loops can load and store whole vectors without testing for the end. */
enum { MR_SLACK = 64 };

struct mr_slice {
    const uint8_t *data; /* never NULL in a record */
    size_t size;
};

/* Zeros, with slack: what an empty key or value can point at. */
extern const uint8_t mr_no_bytes[MR_SLACK];
#define MR_EMPTY_SLICE ((struct mr_slice){mr_no_bytes, 0})

/* The result has no slack. */
static inline struct mr_slice mr_slice_of_text(const char *text)
{
    return (struct mr_slice){(const uint8_t *)text, strlen(text)};
}

static inline struct mr_slice mr_slice_from(struct mr_slice s, size_t offset)
{
    return (struct mr_slice){s.data + offset, s.size - offset};
}

static inline bool mr_slice_equal(struct mr_slice a, struct mr_slice b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* Byte order: unsigned bytes, and a prefix first. */
static inline int mr_slice_compare(struct mr_slice a, struct mr_slice b)
{
    int order = memcmp(a.data, b.data, mr_min(a.size, b.size));
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}
