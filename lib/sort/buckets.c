#include "sort/buckets.h"

#include "base/memory.h"
#include "base/simd.h"
#include "sort/kernel.h"

static const struct mr_layout sample_layout = {.header_bytes = 1, .key_mask = UINT32_MAX};

int mr_sample_add(struct mr_sample *sample, const struct mr_slice *keys, size_t count,
                  struct mr_error *err)
{
    struct mr_buffer *items = &sample->items;
    int result = 0;
    pthread_mutex_lock(&sample->lock);
    for (size_t i = 0; i < count; i++) {
        size_t held = items->size + sample->count * MR_KERNEL_BYTES_AN_ITEM;
        if (sample->count > 0 && held + keys[i].size > sample->limit_bytes)
            continue;
        if ((result = mr_buffer_reserve(items, MR_MAX_HEADER_BYTES + keys[i].size, err)) < 0)
            break;
        uint8_t *body =
            mr_item_put_header(sample_layout, items->data + items->size,
                               (struct mr_item){.size = (uint32_t)keys[i].size, .copies = 1});
        items->size = (size_t)(mr_copy_fast(body, keys[i].data, keys[i].size) - items->data);
        sample->count++;
    }
    pthread_mutex_unlock(&sample->lock);
    return result;
}

static size_t shared_bytes(struct mr_slice a, struct mr_slice b)
{
    return mr_common_prefix(a.data, b.data, mr_min(a.size, b.size));
}

static struct mr_repetition measure_repetition(const uint8_t *items, const struct mr_entry *sorted,
                                               size_t count)
{
    size_t repeats = 0, seconds = 0;
    for (size_t i = 1, run = 0; i < count; i++) {
        bool same =
            mr_slice_equal(mr_entry_key(items, sorted[i - 1]), mr_entry_key(items, sorted[i]));
        run = same ? run + 1 : 0;
        repeats += same;
        seconds += run == 1;
    }
    return (struct mr_repetition){(double)repeats / (double)count, (double)seconds / (double)count};
}

/* Lists ascending splitters inside the sample's bytes, and returns how many. */
static size_t pick_splitters(uint8_t *items, const struct mr_entry *sorted, size_t count,
                             size_t wanted, struct mr_slice *splitters)
{
    size_t picks = mr_clamp(wanted - 1, 1, count), found = 0;
    for (size_t pick = 0; pick < picks; pick++) {
        size_t at = (pick + 1) * count / (picks + 1);
        struct mr_slice key = mr_entry_key(items, sorted[at]);
        if (found > 0 && mr_slice_compare(key, splitters[found - 1]) < 0)
            continue;
        struct mr_slice before = at > 0 ? mr_entry_key(items, sorted[at - 1]) : MR_EMPTY_SLICE;
        bool repeats = at + 1 < count && mr_slice_equal(key, mr_entry_key(items, sorted[at + 1]));
        if (repeats || mr_slice_equal(key, before) || pick == picks / 2) {
            /* Nothing but the key itself lies below the key with a NUL added. The byte that this
             * overwrites is a header or slack, and the entries no longer need headers. */
            items[sorted[at].offset + key.size] = 0;
            splitters[found++] = key;
            splitters[found++] = (struct mr_slice){key.data, key.size + 1};
        } else {
            /* The shorter a splitter, the fewer keys tie with it. */
            splitters[found++] = (struct mr_slice){key.data, shared_bytes(before, key) + 1};
        }
    }
    return found;
}

/* Out of the sample, where each would have a page of its own. */
static int pack_splitters(struct mr_buckets *buckets, size_t count, struct mr_error *err)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += buckets->splitter_keys[i].size;
    struct mr_buffer packed = {0};
    if (mr_buffer_reserve(&packed, bytes, err) < 0)
        return -1;
    uint8_t *to = packed.data;
    for (struct mr_slice *key = buckets->splitter_keys; count > 0; count--, to += key++->size)
        key->data = memcpy(to, key->data, key->size);
    mr_buffer_free(&buckets->splitter_bytes);
    buckets->splitter_bytes = packed;
    return 0;
}

/* Once `count`, `list` and `splitter_keys` are set. */
static int adopt_splitters(struct mr_buckets *buckets, struct mr_error *err)
{
    size_t count = buckets->count - 1;
    if (pack_splitters(buckets, count, err) < 0)
        return -1;
    for (size_t i = 1; i < count; i++) {
        struct mr_slice low = buckets->splitter_keys[i - 1], high = buckets->splitter_keys[i];
        size_t shared = shared_bytes(low, high);
        struct mr_bucket *bucket = &buckets->list[buckets->descending ? count - i : i];
        bucket->depth = (uint32_t)shared;
        bucket->uniform = shared == low.size && high.size == shared + 1 && high.data[shared] == 0;
    }
    mr_splitters_free(buckets->splitters);
    buckets->splitters = mr_splitters_new(buckets->splitter_keys, count, err);
    return buckets->splitters ? 0 : -1;
}

int mr_buckets_single(struct mr_buckets *buckets, struct mr_error *err)
{
    *buckets = (struct mr_buckets){.list = mr_alloc(1, sizeof *buckets->list, err), .count = 1};
    return buckets->list ? 0 : -1;
}

int mr_buckets_choose(struct mr_buckets *buckets, struct mr_sample *sample, size_t wanted,
                      bool descending, struct mr_error *err)
{
    *buckets = (struct mr_buckets){.descending = descending};
    uint8_t *items = sample->items.data;

    struct mr_entry *sorted = mr_alloc(mr_kernel_entries(sample->count), sizeof *sorted, err);
    if (!sorted || !(buckets->splitter_keys = mr_alloc(2 * wanted, sizeof(struct mr_slice), err))) {
        free(sorted);
        return -1;
    }
    MR_SIMD_CALL(mr_kernel_sort)(sample_layout, items, sample->count, 0, sorted);
    buckets->repetition = measure_repetition(items, sorted, sample->count);
    size_t found = pick_splitters(items, sorted, sample->count, wanted, buckets->splitter_keys);
    free(sorted);

    buckets->count = found + 1;
    buckets->list = mr_alloc(buckets->count, sizeof *buckets->list, err);
    return buckets->list ? adopt_splitters(buckets, err) : -1;
}

/* Returns the array with a zeroed element more, at its front or its back; or NULL. */
static void *add_element(void *array, size_t count, size_t size, bool at_front,
                         struct mr_error *err)
{
    uint8_t *longer = mr_realloc(array, count + 1, size, err);
    if (longer && at_front)
        memmove(longer + size, longer, count * size);
    if (longer)
        memset(longer + (at_front ? 0 : count * size), 0, size);
    return longer;
}

int mr_buckets_extend(struct mr_buckets *buckets, enum mr_end end, struct mr_slice splitter,
                      struct mr_error *err)
{
    size_t count = buckets->count;
    struct mr_slice *keys =
        add_element(buckets->splitter_keys, count - 1, sizeof *keys, end == MR_LOW_END, err);
    if (!keys)
        return -1;
    buckets->splitter_keys = keys;
    keys[end == MR_LOW_END ? 0 : count - 1] = splitter;

    struct mr_bucket *list =
        add_element(buckets->list, count, sizeof *list, mr_buckets_at_end(buckets, end) == 0, err);
    if (!list)
        return -1;
    buckets->list = list;
    buckets->count++;
    return adopt_splitters(buckets, err);
}

void mr_buckets_drop_splitters(struct mr_buckets *buckets)
{
    mr_splitters_free(buckets->splitters);
    free(buckets->splitter_keys);
    mr_buffer_free(&buckets->splitter_bytes);
    buckets->splitters = NULL;
    buckets->splitter_keys = NULL;
}

void mr_buckets_free(struct mr_buckets *buckets)
{
    mr_buckets_drop_splitters(buckets);
    free(buckets->list);
    *buckets = (struct mr_buckets){0};
}
