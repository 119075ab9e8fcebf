/* An open-addressed index points into one arena. There each key is followed by the first chunk of
 * its values; later chunks grow, so that a rare key wastes little and a common one is seldom
 * linked. A value is varint(size + 1) and its bytes. A zero byte and an offset lead to the next
 * chunk.
 * While a key's values are all the same single byte, as in counting, they are only counted.
 */
#include "task/gather.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/simd.h"

enum {
    LINK_BYTES = 5,
    SIZE_BYTES = 5, /* the longest varint of a value's size */
    FIRST_CHUNK_BYTES = 4,
    LARGEST_CHUNK_BYTES = 4096,
    FIRST_SLOTS = 1024,
    PREFETCH_GROUPS = 8,
};

struct slot {
    uint32_t hash;
    uint32_t offset; /* of a group; 0 if the slot is free */
};

struct group {
    uint32_t key_size;
    uint32_t cursor; /* where the next value goes */
    uint32_t limit;  /* the end of the chunk, less the room for a link */
    uint32_t chunk_bytes;
    uint32_t repeats; /* further copies of the first value, which come before the second */
    uint8_t key[];
};

struct mr_gather {
    uint8_t *arena;
    size_t arena_bytes;
    size_t used_bytes;
    struct slot *slots;
    size_t slot_count;
    size_t max_slots;
    size_t group_count;
    size_t record_count;

    size_t next_group;
    const uint8_t *next_value; /* NULL between groups */
    struct mr_record records[MR_BATCH_RECORDS];
    bool starts[MR_BATCH_RECORDS];
};

static struct group *group_at(const struct mr_gather *gather, uint32_t offset)
{
    return (struct group *)(void *)(gather->arena + offset);
}

static struct mr_slice key_of(const struct group *group)
{
    return (struct mr_slice){group->key, group->key_size};
}

struct mr_gather *mr_gather_new(size_t memory_bytes, struct mr_error *err)
{
    struct mr_gather *gather = mr_alloc(1, sizeof *gather, err);
    if (!gather)
        return NULL;
    memory_bytes = mr_clamp(memory_bytes, 256 * MR_KIB, MR_GIB);
    gather->arena_bytes = memory_bytes / 8 * 5;
    gather->max_slots = memory_bytes / 4 / sizeof(struct slot); /* half as much again to grow */
    gather->slot_count = FIRST_SLOTS;
    gather->arena = mr_pages_map(gather->arena_bytes + MR_SLACK, err);
    gather->slots = mr_pages_map(FIRST_SLOTS * sizeof(struct slot), err);
    if (!gather->arena || !gather->slots) {
        mr_gather_free(gather);
        return NULL;
    }
    mr_gather_clear(gather);
    return gather;
}

void mr_gather_free(struct mr_gather *gather)
{
    if (!gather)
        return;
    mr_pages_unmap(gather->arena, gather->arena_bytes + MR_SLACK);
    mr_pages_unmap(gather->slots, gather->slot_count * sizeof(struct slot));
    free(gather);
}

void mr_gather_clear(struct mr_gather *gather)
{
    memset(gather->slots, 0, gather->slot_count * sizeof(struct slot));
    gather->used_bytes = sizeof(struct group);
    gather->group_count = 0;
    gather->record_count = 0;
}

size_t mr_gather_record_count(const struct mr_gather *gather)
{
    return gather->record_count;
}

static int double_index(struct mr_gather *gather, struct mr_error *err)
{
    size_t count = 2 * gather->slot_count;
    struct slot *slots = mr_pages_map(count * sizeof *slots, err);
    if (!slots)
        return -1;
    for (size_t i = 0; i < gather->slot_count; i++) {
        if (gather->slots[i].offset == 0)
            continue;
        size_t at = gather->slots[i].hash & (count - 1);
        while (slots[at].offset != 0)
            at = (at + 1) & (count - 1);
        slots[at] = gather->slots[i];
    }
    mr_pages_unmap(gather->slots, gather->slot_count * sizeof *slots);
    gather->slots = slots;
    gather->slot_count = count;
    return 0;
}

/* Returns 0 if the arena is full. */
static uint32_t allocate(struct mr_gather *gather, size_t size)
{
    size = mr_round_up(size, sizeof(uint32_t));
    if (size > gather->arena_bytes - gather->used_bytes)
        return 0;
    gather->used_bytes += size;
    return (uint32_t)(gather->used_bytes - size);
}

static uint32_t new_group(struct mr_gather *gather, const struct mr_record *record)
{
    size_t chunk_bytes = SIZE_BYTES + record->value.size + FIRST_CHUNK_BYTES;
    size_t head_bytes = sizeof(struct group) + record->key.size;
    if (2 * gather->group_count >= gather->slot_count)
        return 0;
    uint32_t offset = allocate(gather, head_bytes + chunk_bytes + LINK_BYTES);
    if (offset == 0)
        return 0;
    struct group *group = group_at(gather, offset);
    *group = (struct group){.key_size = (uint32_t)record->key.size,
                            .cursor = (uint32_t)(offset + head_bytes),
                            .limit = (uint32_t)(offset + head_bytes + chunk_bytes),
                            .chunk_bytes = (uint32_t)chunk_bytes};
    memcpy(group->key, record->key.data, record->key.size);
    gather->group_count++;
    return offset;
}

static bool new_chunk(struct mr_gather *gather, struct group *group, size_t needed_bytes)
{
    size_t size = mr_max(needed_bytes, mr_min(2 * (size_t)group->chunk_bytes, LARGEST_CHUNK_BYTES));
    uint32_t offset = allocate(gather, size + LINK_BYTES);
    if (offset == 0)
        return false;
    gather->arena[group->cursor] = 0;
    mr_store_le32(gather->arena + group->cursor + 1, offset);
    group->cursor = offset;
    group->limit = (uint32_t)(offset + size);
    group->chunk_bytes = (uint32_t)size;
    return true;
}

/* A short key is compared without touching more cache lines than it must. */
static bool has_key(const struct group *group, struct mr_slice key)
{
    if (key.size > MR_VECTOR_BYTES || key.size != group->key_size)
        return mr_slice_equal(key_of(group), key);
    mr_vector differs = (mr_vector)(mr_vector_load(group->key) != mr_vector_load(key.data));
    return (mr_vector_mask(differs) & mr_low_bits(key.size)) == 0;
}

static bool is_repeat(const struct mr_gather *gather, const struct group *group,
                      struct mr_slice value)
{
    const uint8_t *first = group->key + group->key_size;
    return value.size == 1 && gather->arena + group->cursor == first + 2 && first[0] == 2 &&
           first[1] == value.data[0] && group->repeats < UINT32_MAX;
}

static bool add_record(struct mr_gather *gather, const struct mr_record *record, uint32_t hash)
{
    size_t mask = gather->slot_count - 1;
    struct slot *slot = &gather->slots[hash & mask];
    for (size_t at = hash; slot->offset != 0; slot = &gather->slots[++at & mask]) {
        if (slot->hash == hash && has_key(group_at(gather, slot->offset), record->key))
            break;
    }
    if (slot->offset == 0)
        *slot = (struct slot){hash, new_group(gather, record)};
    if (slot->offset == 0)
        return false;

    struct group *group = group_at(gather, slot->offset);
    struct mr_slice value = record->value;
    if (is_repeat(gather, group, value)) {
        group->repeats++;
        return true;
    }
    if (SIZE_BYTES + value.size > group->limit - group->cursor &&
        !new_chunk(gather, group, SIZE_BYTES + value.size))
        return false;
    uint8_t *to = mr_varint_put(gather->arena + group->cursor, value.size + 1);
    if (value.size <= LINK_BYTES)
        memcpy(to, value.data, LINK_BYTES);
    else
        memcpy(to, value.data, value.size);
    group->cursor = (uint32_t)(to + value.size - gather->arena);
    return true;
}

ssize_t mr_gather_add(struct mr_gather *gather, const struct mr_record *records, size_t count,
                      struct mr_error *err)
{
    if (2 * (gather->group_count + count) > gather->slot_count &&
        2 * gather->slot_count <= gather->max_slots && double_index(gather, err) < 0)
        return -1;
    /* Each pass fetches what the next one needs, so that the cache misses overlap. */
    uint32_t hashes[MR_BATCH_RECORDS];
    size_t mask = gather->slot_count - 1;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = (uint32_t)mr_hash(records[i].key.data, records[i].key.size, 0);
        __builtin_prefetch(&gather->slots[hashes[i] & mask]);
    }
    for (size_t i = 0; i < count; i++) {
        const uint8_t *group = gather->arena + gather->slots[hashes[i] & mask].offset;
        __builtin_prefetch(group);
        __builtin_prefetch(group + sizeof(struct group) + MR_VECTOR_BYTES);
    }
    for (size_t i = 0; i < count && records[i].value.size != 1; i++)
        __builtin_prefetch(gather->arena +
                           group_at(gather, gather->slots[hashes[i] & mask].offset)->cursor);
    size_t added = 0;
    while (added < count && add_record(gather, &records[added], hashes[added]))
        added++;
    gather->record_count += added;
    return (ssize_t)added;
}

static ssize_t next_batch(void *context, struct mr_batch *batch, const bool **starts,
                          struct mr_error *err)
{
    struct mr_gather *gather = context;
    size_t count = 0;
    (void)err;
    while (count < MR_BATCH_RECORDS && gather->next_group < gather->group_count) {
        struct group *group = group_at(gather, gather->slots[gather->next_group].offset);
        const uint8_t *from = gather->next_value;
        gather->starts[count] = !from;
        if (!from) {
            from = group->key + group->key_size;
            const uint8_t *later =
                gather->arena + gather->slots[gather->next_group + PREFETCH_GROUPS].offset;
            __builtin_prefetch(later);
            __builtin_prefetch(later + 64);
        }
        if (group->repeats > 0) {
            size_t copies = mr_min(group->repeats, MR_BATCH_RECORDS - count);
            memset(gather->starts + count + 1, false, copies - 1);
            for (size_t i = 0; i < copies; i++)
                gather->records[count++] = (struct mr_record){key_of(group), {from + 1, 1}};
            group->repeats -= (uint32_t)copies;
            gather->next_value = from;
            continue;
        }
        if (*from == 0)
            from = gather->arena + mr_load_le32(from + 1);
        uint64_t size = 0;
        from = mr_varint_get(from, from + SIZE_BYTES, &size);
        gather->records[count++] = (struct mr_record){key_of(group), {from, size - 1}};
        from += size - 1;
        bool last = from == gather->arena + group->cursor;
        gather->next_value = last ? NULL : from;
        gather->next_group += last;
    }
    *batch = (struct mr_batch){.records = gather->records, .count = count};
    *starts = gather->starts;
    return (ssize_t)count;
}

static int compare_slots(const void *a, const void *b, void *gather)
{
    return mr_compare_fast(key_of(group_at(gather, ((const struct slot *)a)->offset)),
                           key_of(group_at(gather, ((const struct slot *)b)->offset)));
}

struct mr_group_reader mr_gather_groups(struct mr_gather *gather, bool sorted)
{
    size_t packed = 0;
    for (size_t i = 0; i < gather->slot_count; i++) {
        gather->slots[packed] = gather->slots[i];
        packed += gather->slots[i].offset != 0;
    }
    if (sorted)
        qsort_r(gather->slots, packed, sizeof(struct slot), compare_slots, gather);
    gather->next_group = 0;
    gather->next_value = NULL;
    return (struct mr_group_reader){next_batch, gather};
}
