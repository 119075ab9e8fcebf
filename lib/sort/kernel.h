/* kernel.h - sort the items of one bucket, in cache. */
#pragma once

#include "base/cpu.h"
#include "sort/item.h"

struct mr_entry {
    uint64_t window; /* private to the kernel */
    uint32_t offset; /* of the item's body */
    uint32_t size;   /* of its sort key */
};

/* Each item needs an entry and one of scratch. Some spare ones let whole vectors be read. */
enum { MR_KERNEL_BYTES_AN_ITEM = 2 * sizeof(struct mr_entry), MR_SPARE_ENTRIES = 32 };

static inline size_t mr_kernel_entries(size_t count)
{
    return 2 * count + MR_SPARE_ENTRIES;
}

/* `items` holds `count` items, in under 4 GiB, whose sort keys share `depth` bytes. Leaves them,
 * in stable order, in the first `count` of mr_kernel_entries(count) entries. */
MR_SIMD_DECLARE(void, mr_kernel_sort,
                (struct mr_layout layout, const uint8_t *items, size_t count, size_t depth,
                 struct mr_entry *entries));

static inline struct mr_slice mr_entry_key(const uint8_t *items, struct mr_entry entry)
{
    return (struct mr_slice){items + entry.offset, entry.size};
}

/* The memory in which a bucket is sorted. */
static inline uint64_t mr_bucket_cost(uint64_t count, uint64_t bytes)
{
    return bytes + count * MR_KERNEL_BYTES_AN_ITEM;
}
