/* Each batch is copied first and ranked afterwards: reading a string straight after the stores
 * that wrote it would stall. A chunk's last record is held back as its frontier and copied to the
 * start of the next, where later records are compared with it and may still add to its count. */
#include "merge/feed.h"

#include "base/simd.h"
#include "merge/checker.h"

struct filling {
    struct mr_chunk *chunk;
    size_t used_bytes;
    size_t count;
};

static const size_t entry_overhead = sizeof(struct mr_ranked) + sizeof(uint64_t) + MR_SLACK;

static MR_ALWAYS_INLINE size_t room_for(const struct mr_feed *feed, size_t index)
{
    const struct mr_record *record = &feed->batch.records[index];
    return feed->codes[index].size + record->key.size + record->value.size + entry_overhead;
}

static uint64_t weight_of(const struct mr_feed *feed, struct mr_slice value)
{
    if (!feed->is_run)
        return 1;
    uint64_t weight = 0;
    for (size_t i = 0; i < value.size; i++)
        weight = weight * 10 + (uint64_t)(value.data[i] - '0');
    return weight;
}

/* Copies as much of the batch as fits, and returns how many records that is. */
static MR_ALWAYS_INLINE size_t copy_records(const struct mr_feed *feed, struct filling *filling,
                                            bool coded)
{
    const bool by_key = feed->config->order->by_key;
    const bool counting = feed->config->repeats == MR_REPEATS_COUNT;
    const bool has_values = !feed->source->keys_only;
    const struct mr_record *records = feed->batch.records;
    uint8_t *bytes = filling->chunk->bytes;
    uint8_t *to = bytes + filling->used_bytes;
    struct mr_ranked *entry = mr_chunk_entry(filling->chunk, filling->count);
    size_t i = feed->used;
    for (const size_t count = feed->batch.count; i < count; i++, entry--) {
        if (room_for(feed, i) > (size_t)((uint8_t *)(entry + 1) - to))
            break;
        /* The chunk was last read by whichever core merged it. */
        __builtin_prefetch(entry - 16, 1);
        __builtin_prefetch(to + 1024, 1);
        struct mr_slice code = coded ? feed->codes[i] : MR_EMPTY_SLICE;
        struct mr_record record = records[i];
        *entry = (struct mr_ranked){
            .string_at = (uint32_t)(to - bytes),
            .string_size = (uint32_t)(code.size + (!coded || by_key ? record.key.size : 0)),
            .key_at = (uint32_t)(to + code.size - bytes),
            .key_size = (uint32_t)record.key.size,
            .code_size = (uint32_t)code.size,
            .value_size = (uint32_t)(counting ? sizeof(uint64_t) : record.value.size),
        };
        if (coded)
            to = mr_copy_fast(to, code.data, code.size);
        to = mr_copy_fast(to, record.key.data, record.key.size);
        if (counting) {
            mr_store_le64(to, weight_of(feed, record.value));
            to += sizeof(uint64_t);
        } else if (has_values) {
            to = mr_copy_fast(to, record.value.data, record.value.size);
        }
    }
    filling->used_bytes = (size_t)(to - bytes);
    return i - feed->used;
}

static struct mr_slice own_string(const struct mr_feed *feed, const struct mr_ranked *entry,
                                  const uint8_t *bytes)
{
    size_t key_size = feed->config->order->by_key ? entry->key_size : 0;
    return (struct mr_slice){bytes + entry->key_at - entry->code_size, entry->code_size + key_size};
}

static MR_ALWAYS_INLINE void add_count(uint8_t *bytes, const struct mr_ranked *to,
                                       const struct mr_ranked *from)
{
    uint8_t *total = bytes + to->key_at + to->key_size;
    mr_store_le64(total, mr_load_le64(total) + mr_load_le64(bytes + from->key_at + from->key_size));
}

/* Ranks `count` entries that have just been copied, closing up behind those that are dropped. */
static MR_ALWAYS_INLINE int rank_records(const struct mr_feed *feed, struct filling *filling,
                                         size_t count, bool keeping, struct mr_error *err)
{
    const bool descending = feed->config->order->descending;
    const uint64_t number = feed->number;
    uint8_t *bytes = filling->chunk->bytes;
    struct mr_ranked *first = mr_chunk_entry(filling->chunk, filling->count);
    size_t i = 0;
    if (filling->count == 0 && count > 0)
        (first - i++)->rank = mr_rank(mr_ranked_string(first, bytes), 0, descending, number);

    struct mr_ranked *last = first + 1 - i;
    for (; i < count; i++) {
        struct mr_ranked *entry = first - i;
        struct mr_slice base = mr_ranked_string(last, bytes);
        struct mr_slice string = mr_ranked_string(entry, bytes);
        size_t shared = mr_common_prefix(base.data, string.data, mr_min(base.size, string.size));
        int base_byte = (base.data[shared] + 1) & -(shared < base.size);
        int own_byte = (string.data[shared] + 1) & -(shared < string.size);
        bool repeats = own_byte == base_byte;
        uint64_t rank = mr_rank(string, shared, descending, number);
        entry->rank = rank ^ ((rank ^ mr_rank_of_repeat(number)) & -(uint64_t)repeats);

        if (MR_UNLIKELY(descending ? own_byte > base_byte : own_byte < base_byte)) {
            if (!feed->config->unchecked)
                return mr_fail_disorder(&feed->batch, feed->used + i, err);
            entry->rank = mr_rank_of_repeat(number) | MR_RANK_STRAY;
            entry->string_at = last->string_at;
            entry->string_size = last->string_size;
        }
        if (!keeping && MR_UNLIKELY(mr_ranked_is_stray(last)))
            repeats = mr_slice_equal(string, own_string(feed, last, bytes));
        if (keeping)
            last = entry;
        else if (!repeats)
            *--last = *entry;
        else if (feed->config->repeats == MR_REPEATS_COUNT)
            add_count(bytes, last, entry);
    }
    filling->count = (size_t)(mr_chunk_entry(filling->chunk, 0) + 1 - last);
    return 0;
}

/* Returns 1 if the batch has records left or there is another, and 0 at the end of the input. */
static int have_records(struct mr_feed *feed, struct mr_error *err)
{
    if (feed->used < feed->batch.count)
        return 1;
    ssize_t count = mr_source_next(feed->source, &feed->batch, err);
    if (count <= 0) {
        feed->batch.count = feed->used = 0;
        return (int)count;
    }
    feed->used = 0;
    return feed->encoder && mr_encode(feed->encoder, &feed->batch, feed->codes, err) < 0 ? -1 : 1;
}

/* Replaces the latest chunk by one that starts with its frontier and has room for the next record.
 */
static int start_chunk(struct mr_feed *feed, struct filling *filling, struct mr_error *err)
{
    struct mr_chunk *old = feed->latest;
    struct mr_ranked entry = old ? *mr_chunk_entry(old, old->count) : (struct mr_ranked){0};
    size_t borrowed = mr_ranked_is_stray(&entry) ? entry.string_size : 0;
    size_t own = (size_t)entry.code_size + entry.key_size + entry.value_size;
    /* Room for as much again as is borrowed keeps a long run of strays linear. */
    size_t least_bytes = 2 * borrowed + own + entry_overhead + room_for(feed, feed->used);
    struct mr_chunk *chunk = mr_chunk_new(feed->pool, least_bytes, err);
    if (!chunk)
        return -1;
    *filling = (struct filling){chunk, borrowed + own, old != NULL};
    if (old) {
        memcpy(chunk->bytes, old->bytes + entry.string_at, borrowed);
        memcpy(chunk->bytes + borrowed, old->bytes + entry.key_at - entry.code_size, own);
        entry.string_at = 0;
        entry.key_at = (uint32_t)borrowed + entry.code_size;
        *mr_chunk_entry(chunk, 0) = entry;
    }
    mr_chunk_release(feed->pool, old);
    feed->latest = chunk;
    return 0;
}

/* Returns 1 once the chunk is full, and 0 at the end of the input. */
static int fill(struct mr_feed *feed, struct filling *filling, struct mr_error *err)
{
    int more = 1;
    for (; more > 0; more = have_records(feed, err)) {
        size_t count =
            feed->encoder ? copy_records(feed, filling, true) : copy_records(feed, filling, false);
        if ((feed->config->repeats == MR_REPEATS_KEEP
                 ? rank_records(feed, filling, count, true, err)
                 : rank_records(feed, filling, count, false, err)) < 0)
            return -1;
        feed->used += count;
        if (feed->used < feed->batch.count)
            break;
    }
    return more;
}

struct mr_chunk *MR_SIMD_NAME(mr_feed_next)(struct mr_feed *feed, struct mr_error *err)
{
    int more = have_records(feed, err);
    if (more == 0) { /* otherwise the end is found while filling */
        struct mr_chunk *empty = mr_chunk_new(feed->pool, 0, err);
        if (empty)
            empty->ends_input = true;
        return empty;
    }
    while (more > 0) {
        struct filling filling;
        if (start_chunk(feed, &filling, err) < 0 || (more = fill(feed, &filling, err)) < 0)
            break;
        filling.chunk->ends_input = !more;
        filling.chunk->count = filling.count - (size_t)more;
        if (filling.chunk->count > 0)
            return mr_chunk_retain(filling.chunk);
    }
    return NULL;
}
