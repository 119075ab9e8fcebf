/* buckets.h - a sample of sort keys, and the buckets that it suggests. */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "partition/splitters.h"

/* Equal keys can double the number asked for, and a stream can add as many as were asked. */
enum {
    MR_MAX_BUCKETS_ASKED = 2048,
    MR_MAX_BUCKETS = 3 * MR_MAX_BUCKETS_ASKED,
    MR_SAMPLES_A_BUCKET = 8
};

struct mr_sample { /* any thread may add */
    pthread_mutex_t lock;
    struct mr_buffer items;
    size_t count;
    size_t limit_bytes; /* keys past this are dropped, unless there is no other */
};

MR_MUST_CHECK int mr_sample_add(struct mr_sample *sample, const struct mr_slice *keys, size_t count,
                                struct mr_error *err);

struct mr_bucket {
    uint64_t count, bytes;        /* of its items */
    _Atomic uint64_t more_copies; /* records that they stand for, beyond one each */
    uint32_t depth;               /* how many bytes all its sort keys share */
    bool uniform;                 /* all its sort keys are equal */
};

struct mr_repetition { /* as shares of a sample */
    double repeats;    /* keys that equal an earlier one */
    double seconds;    /* keys that equal just one */
};

struct mr_buckets {
    struct mr_bucket *list; /* in the order of the output */
    size_t count;
    bool descending;
    struct mr_repetition repetition;

    /* Only needed until the items are dealt. */
    struct mr_splitters *splitters; /* NULL if there is one bucket */
    struct mr_slice *splitter_keys;
    struct mr_buffer splitter_bytes;
};

MR_MUST_CHECK int mr_buckets_single(struct mr_buckets *buckets, struct mr_error *err);

/* Makes about `wanted` buckets from a sample that is not empty, and spoils the sample. A key that
 * is frequent gets a uniform bucket. So does the median, which is why dealing a bucket again always
 * makes progress. */
MR_MUST_CHECK int mr_buckets_choose(struct mr_buckets *buckets, struct mr_sample *sample,
                                    size_t wanted, bool descending, struct mr_error *err);

enum mr_end { MR_LOW_END, MR_HIGH_END, MR_END_COUNT }; /* of byte order */

static inline size_t mr_buckets_at_end(const struct mr_buckets *buckets, enum mr_end end)
{
    return (end == MR_HIGH_END) != buckets->descending ? buckets->count - 1 : 0;
}

/* Adds an empty bucket at one end, beyond a splitter that has all the items on its other side. */
MR_MUST_CHECK int mr_buckets_extend(struct mr_buckets *buckets, enum mr_end end,
                                    struct mr_slice splitter, struct mr_error *err);

void mr_buckets_drop_splitters(struct mr_buckets *buckets);
void mr_buckets_free(struct mr_buckets *buckets);
