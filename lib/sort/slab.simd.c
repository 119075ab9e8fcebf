#include "sort/slab.h"

#include "base/simd.h"

enum { PREFETCH_ITEMS = 16 };

static MR_ALWAYS_INLINE bool is_wanted(struct mr_slice key, const struct mr_cutoff *cutoff,
                                       bool descending)
{
    int order = mr_compare_fast(key, cutoff->key);
    return order == 0 ? !cutoff->strict : (order < 0) != descending;
}

static MR_ALWAYS_INLINE size_t stage(struct mr_slab *slab, struct mr_load load,
                                     const struct mr_cutoff *cutoff, bool has_values,
                                     bool are_short)
{
    const struct mr_record *records = load.records;
    const struct mr_slice *codes = load.codes;
    const struct mr_layout layout = slab->layout;
    uint8_t *base = slab->items.data, *to = base + slab->items.size;
    const uint8_t *end = base + slab->items.capacity;
    uint32_t *ends = slab->starts + slab->count + 1;
    size_t used = 0, kept = 0;
    size_t count = mr_min(load.count, slab->max_count - slab->count);
    for (; used < count; used++) {
        struct mr_slice key = records[used].key;
        struct mr_slice code = codes ? codes[used] : MR_EMPTY_SLICE;
        struct mr_slice value = has_values ? records[used].value : MR_EMPTY_SLICE;
        size_t size = code.size + key.size + value.size;
        if (MR_UNLIKELY(MR_MAX_HEADER_BYTES + size > (size_t)(end - to)))
            break;
        struct mr_item item = {NULL, (uint32_t)size, (uint32_t)code.size, (uint32_t)value.size,
                               load.copies ? load.copies[used] : 1};
        uint8_t *at = mr_item_put_header(layout, to, item);
        item.body = at;
        if (codes)
            at = mr_copy_as(are_short, at, code);
        at = mr_copy_as(are_short, at, key);
        if (has_values)
            at = mr_copy_short(at, value.data, value.size);
        struct mr_slice sort_key = mr_item_sort_key(layout, item);
        if (MR_UNLIKELY(cutoff) && !is_wanted(sort_key, cutoff, layout.descending))
            continue;
        to = at;
        slab->keys[kept] = sort_key;
        ends[kept++] = (uint32_t)(to - base);
    }
    slab->items.size = (size_t)(to - base);
    slab->count += kept;
    slab->key_count = kept;
    slab->has_copies = load.copies;
    return used;
}

size_t MR_SIMD_NAME(mr_slab_stage)(struct mr_slab *slab, struct mr_load load,
                                   const struct mr_cutoff *cutoff)
{
    bool are_short = mr_slab_bytes(slab) <= slab->count * MR_SHORT_BYTES;
    if (cutoff || load.copies || (load.codes && slab->layout.value_mask))
        return stage(slab, load, cutoff, true, false);
    if (load.codes)
        return are_short ? stage(slab, load, NULL, false, true)
                         : stage(slab, load, NULL, false, false);
    if (slab->layout.value_mask)
        return are_short ? stage(slab, load, NULL, true, true)
                         : stage(slab, load, NULL, true, false);
    return are_short ? stage(slab, load, NULL, false, true) : stage(slab, load, NULL, false, false);
}

void MR_SIMD_NAME(mr_slab_scan)(struct mr_slab *slab)
{
    const struct mr_layout layout = slab->layout;
    const uint8_t *base = slab->items.data, *end = base + slab->items.size;
    const uint8_t *next = base + slab->starts[slab->count];
    uint32_t *ends = slab->starts + slab->count + 1;
    size_t found = 0, most = mr_min(MR_BATCH_RECORDS, slab->max_count - slab->count);
    bool has_copies = false;
    for (; found < most && next < end; found++) {
        struct mr_item item = mr_item_at(layout, next);
        slab->keys[found] = mr_item_sort_key(layout, item);
        next = mr_item_end(item);
        ends[found] = (uint32_t)(next - base);
        has_copies |= item.copies > 1;
    }
    slab->count += found;
    slab->key_count = found;
    slab->has_copies = has_copies;
}

/* Whether all the keys lie in the recent range. Two comparisons are cheaper than a search. */
static bool stays_in_range(const struct mr_slab *slab, const struct mr_buckets *buckets)
{
    size_t range = slab->recent_range;
    struct mr_slice low = range > 0 ? buckets->splitter_keys[range - 1] : MR_EMPTY_SLICE;
    const struct mr_slice *high =
        range + 1 < buckets->count ? &buckets->splitter_keys[range] : NULL;
    for (size_t i = slab->key_count; i-- > 0;)
        if (mr_less_fast(slab->keys[i], low) || (high && !mr_less_fast(slab->keys[i], *high)))
            return false;
    return true;
}

void MR_SIMD_NAME(mr_slab_classify)(struct mr_slab *slab, const struct mr_buckets *buckets)
{
    size_t count = slab->key_count, first = slab->count - count;
    const uint32_t *starts = slab->starts + first;
    struct mr_tally *tallies = slab->tallies;
    uint16_t *numbers = slab->buckets + first;
    const size_t last = buckets->count - 1;
    if (count == 0 || !buckets->splitters || stays_in_range(slab, buckets)) {
        size_t bucket = buckets->descending ? last - slab->recent_range : slab->recent_range;
        for (size_t i = 0; i < count; i++)
            numbers[i] = (uint16_t)bucket;
        tallies[bucket].count += (uint32_t)count;
        tallies[bucket].bytes += starts[count] - starts[0];
    } else {
        uint32_t ranges[MR_BATCH_RECORDS];
        MR_SIMD_NAME(mr_splitters_classify)(buckets->splitters, slab->keys, count, ranges);
        slab->recent_range = ranges[count - 1];
        for (size_t i = 0; buckets->descending && i < count; i++)
            ranges[i] = (uint32_t)last - ranges[i];
        for (size_t i = 0; i < count; i++) {
            numbers[i] = (uint16_t)ranges[i];
            tallies[ranges[i]].count++;
            tallies[ranges[i]].bytes += starts[i + 1] - starts[i];
        }
    }
    for (size_t i = 0; slab->has_copies && i < count; i++)
        buckets->list[numbers[i]].more_copies +=
            mr_item_at(slab->layout, slab->items.data + starts[i]).copies - 1;
}

static MR_ALWAYS_INLINE void copy_in_order(const struct mr_slab *slab, uint8_t *to, bool are_short)
{
    const struct mr_layout layout = slab->layout;
    const uint8_t *items = slab->items.data;
    const uint32_t *order = slab->order;
    for (size_t i = 0, count = slab->count; i < count; i++) {
        const uint8_t *ahead = items + order[mr_min(i + PREFETCH_ITEMS, count - 1)];
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + (are_short ? 31 : 64));
        const uint8_t *start = items + order[i];
        size_t size = (size_t)(mr_item_end(mr_item_at(layout, start)) - start);
        to = mr_copy_as(are_short, to, (struct mr_slice){start, size});
    }
}

/* The slab is in cache and `to` is not, so the reads jump about and the writes run straight. */
void MR_SIMD_NAME(mr_slab_arrange)(struct mr_slab *slab, size_t bucket_count, uint32_t *offsets,
                                   uint8_t *to)
{
    struct mr_tally *tallies = slab->tallies;
    const uint32_t *starts = slab->starts;
    const uint8_t *items = slab->items.data;
    size_t count = slab->count;

    bool one_bucket = false;
    uint32_t items_before = 0;
    offsets[0] = 0;
    for (size_t bucket = 0; bucket < bucket_count; bucket++) {
        struct mr_tally tally = tallies[bucket];
        one_bucket |= tally.count == count;
        offsets[bucket + 1] = offsets[bucket] + tally.bytes;
        tallies[bucket].count = items_before;
        items_before += tally.count;
    }
    if (one_bucket) {
        memcpy(to, items + starts[0], mr_slab_bytes(slab));
        return;
    }

    uint32_t *order = slab->order;
    const uint16_t *numbers = slab->buckets;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(order + tallies[numbers[mr_min(i + PREFETCH_ITEMS, count - 1)]].count,
                           1);
        order[tallies[numbers[i]].count++] = starts[i];
    }
    if (mr_slab_bytes(slab) <= count * MR_SHORT_BYTES)
        copy_in_order(slab, to, true);
    else
        copy_in_order(slab, to, false);
}
