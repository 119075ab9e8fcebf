#include "sort/run.h"

#include "base/memory.h"

enum { FRAME_PARTS = 256 };
#define FRAME_BYTES (128 * MR_KIB)

/* Takes whole items off the front of `rest`: as many as fit two frames' worth, or one. Then reading
 * one short item back never costs much. */
static struct mr_slice take_items(struct mr_layout layout, struct mr_slice *rest)
{
    size_t size = rest->size <= 2 * FRAME_BYTES ? rest->size : 0;
    while (size < rest->size) {
        size_t end = (size_t)(mr_item_end(mr_item_at(layout, rest->data + size)) - rest->data);
        if (size > 0 && end > 2 * FRAME_BYTES)
            break;
        size = end;
    }
    struct mr_slice taken = {rest->data, size};
    *rest = mr_slice_from(*rest, size);
    return taken;
}

static int write_bucket(struct mr_layout layout, const struct mr_run *runs, size_t count,
                        size_t bucket, struct mr_spill_file *file, struct mr_spiller *spiller,
                        struct mr_error *err)
{
    struct mr_slice parts[FRAME_PARTS], rest = MR_EMPTY_SLICE;
    size_t held = 0, bytes = 0;
    for (size_t next = 0; rest.size > 0 || next < count;) {
        if (rest.size == 0)
            rest = mr_run_slice(&runs[next++], bucket);
        struct mr_slice slice = take_items(layout, &rest);
        if (held == FRAME_PARTS || (held > 0 && bytes + slice.size > FRAME_BYTES)) {
            if (mr_spill_gather(file, spiller, parts, held, err) < 0)
                return -1;
            held = bytes = 0;
        }
        if (slice.size > 0)
            parts[held++] = slice;
        bytes += slice.size;
    }
    return held > 0 ? mr_spill_gather(file, spiller, parts, held, err) : 0;
}

int mr_runs_write(struct mr_layout layout, const struct mr_run *runs, size_t count,
                  size_t first_bucket, size_t bucket_count, struct mr_run *spilled,
                  struct mr_spiller *spiller, struct mr_error *err)
{
    struct mr_spill_file *file = spilled->file;
    uint64_t *offsets = mr_alloc(bucket_count + 1, sizeof *offsets, err);
    int result = offsets ? 0 : -1;
    for (size_t bucket = 0; result == 0 && bucket < bucket_count; bucket++) {
        offsets[bucket] = mr_spill_size(file);
        if (bucket >= first_bucket)
            result = write_bucket(layout, runs, count, bucket, file, spiller, err);
    }
    if (result == 0 && (result = mr_spill_flush(file, spiller, err)) == 0) {
        spilled->bucket_count = (uint32_t)bucket_count;
        spilled->index = offsets[bucket_count] = mr_spill_size(file);
        result = mr_spill_append_index(file, offsets, bucket_count + 1, err);
    }
    free(offsets);
    return result;
}
