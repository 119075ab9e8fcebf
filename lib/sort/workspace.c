#include "base/memory.h"
#include "base/simd.h"
#include "sort/sorter.h"

/* Growing in steps, rather than for each slightly larger bucket, saves faulting pages in again. */
static size_t with_room_to_grow(size_t size)
{
    return size < 16 * MR_MIB ? 2 * size : size;
}

int mr_workspace_load(struct mr_workspace *space, struct mr_store *store, size_t bucket,
                      struct mr_spiller *spiller, struct mr_error *err)
{
    size_t bytes = mr_store_buckets(store)->list[bucket].bytes;
    space->items.size = 0;
    if (bytes > space->items.capacity) {
        mr_buffer_free(&space->items);
        if (mr_buffer_reserve(&space->items, with_room_to_grow(bytes), err) < 0)
            return -1;
    }
    struct mr_bucket_cursor cursor = {store, bucket, .run = 0};
    return mr_store_read(&cursor, spiller, &space->items, SIZE_MAX, err) < 0 ? -1 : 0;
}

int mr_workspace_sort(struct mr_workspace *space, struct mr_layout layout,
                      const struct mr_bucket *bucket, struct mr_error *err)
{
    size_t needed = mr_kernel_entries(bucket->count) * sizeof *space->entries;
    if (needed > space->entry_capacity) {
        free(space->entries);
        space->entry_capacity = with_room_to_grow(needed);
        if (!(space->entries = mr_realloc(NULL, space->entry_capacity, 1, err)))
            return -1;
    }
    MR_SIMD_CALL(mr_kernel_sort)
    (layout, space->items.data, bucket->count, bucket->depth, space->entries);
    return 0;
}

size_t mr_workspace_repeats_end(const struct mr_workspace *space, size_t first, size_t count)
{
    struct mr_slice key = mr_entry_key(space->items.data, space->entries[first]);
    size_t end = first + 1;
    while (end < count && space->entries[end].size == key.size &&
           mr_common_prefix(key.data, space->items.data + space->entries[end].offset, key.size) ==
               key.size)
        end++;
    return end;
}

void mr_workspace_free(struct mr_workspace *space)
{
    mr_buffer_free(&space->items);
    free(space->entries);
    *space = (struct mr_workspace){0};
}
