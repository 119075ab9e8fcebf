/* run.h - a stretch of the input with its items grouped by bucket, in memory or on disk. */
#pragma once

#include "sort/arena.h"
#include "sort/item.h"
#include "spill/spill.h"

struct mr_run {
    uint64_t position, next_position;    /* a run that starts at next_position follows directly */
    uint32_t first_bucket, bucket_count; /* those that its index lists; others have come since */

    struct mr_segment *segment; /* NULL if the run is on disk or empty */
    const uint32_t *offsets;    /* where each bucket starts in `items` */
    const uint8_t *items;
    uint32_t count, bytes;
    bool spilling;

    struct mr_spill_file *file; /* NULL if the run is in memory or empty */
    uint64_t index;             /* where in the file the offsets of its buckets are */
};

/* The entry of the index that says where a bucket starts. */
static inline size_t mr_run_entry(const struct mr_run *run, size_t bucket)
{
    return mr_min(bucket - mr_min(bucket, run->first_bucket), run->bucket_count);
}

static inline struct mr_slice mr_run_slice(const struct mr_run *run, size_t bucket)
{
    if (!run->segment)
        return MR_EMPTY_SLICE;
    uint32_t start = run->offsets[mr_run_entry(run, bucket)];
    return (struct mr_slice){run->items + start,
                             run->offsets[mr_run_entry(run, bucket + 1)] - start};
}

/* Writes buckets `first_bucket` to `bucket_count` - 1 of consecutive runs in memory as one run,
 * and sets its `index` and `bucket_count`. */
MR_MUST_CHECK int mr_runs_write(struct mr_layout layout, const struct mr_run *runs, size_t count,
                                size_t first_bucket, size_t bucket_count, struct mr_run *spilled,
                                struct mr_spiller *spiller, struct mr_error *err);
