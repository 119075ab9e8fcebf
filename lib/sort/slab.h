/* slab.h - one thread's stretch of consecutive items, on their way into buckets.
 *
 * Order: fill with mr_slab_stage, or load items and mr_slab_scan them, a batch at a time;
 * mr_slab_classify each batch while it is in cache; mr_slab_arrange the whole.
 */
#pragma once

#include "sort/buckets.h"
#include "sort/item.h"

struct mr_tally {
    uint32_t count, bytes;
};

struct mr_slab {
    struct mr_layout layout;
    struct mr_buffer items;
    size_t count, max_count;
    uint32_t *starts;         /* of each item, and the end of the last */
    uint16_t *buckets;        /* of each item */
    struct mr_tally *tallies; /* of each bucket */
    uint32_t *order;          /* scratch for arranging */

    struct mr_slice keys[MR_BATCH_RECORDS]; /* the sort keys of the latest batch */
    size_t key_count;
    uint32_t recent_range; /* among the splitters: where the end of the batch before fell */

    bool has_copies; /* some item of the latest batch stands for several records */
};

enum { MR_SLAB_BYTES_AN_ITEM = 2 * sizeof(uint32_t) + sizeof(uint16_t) };

/* Records whose sort keys come after `key` are not wanted; nor are equal ones, if `strict`. */
struct mr_cutoff {
    struct mr_slice key;
    bool strict;
};

/* Records on their way into a slab. */
struct mr_load {
    const struct mr_record *records;
    const struct mr_slice *codes; /* NULL for an order without codes */
    const uint32_t *copies;       /* NULL if each record stands only for itself */
    size_t count;
};

static inline struct mr_load mr_load_from(struct mr_load load, size_t first)
{
    return (struct mr_load){load.records + first, load.codes ? load.codes + first : NULL,
                            load.copies ? load.copies + first : NULL, load.count - first};
}

/* Appends records as items until the slab is full, and returns how many it has used. `cutoff` may
 * be NULL. */
MR_SIMD_DECLARE(size_t, mr_slab_stage,
                (struct mr_slab * slab, struct mr_load load, const struct mr_cutoff *cutoff));

/* Takes in a batch of the items that were loaded after starts[count]. */
MR_SIMD_DECLARE(void, mr_slab_scan, (struct mr_slab * slab));

MR_SIMD_DECLARE(void, mr_slab_classify, (struct mr_slab * slab, const struct mr_buckets *buckets));

/* Copies the items, bucket after bucket, to `to`, which needs slack. `offsets` gets where each
 * bucket starts, and where the last ends. Spoils the tallies. */
MR_SIMD_DECLARE(void, mr_slab_arrange,
                (struct mr_slab * slab, size_t bucket_count, uint32_t *offsets, uint8_t *to));

static inline size_t mr_slab_bytes(const struct mr_slab *slab)
{
    return slab->starts[slab->count] - slab->starts[0];
}
