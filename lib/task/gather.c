/* A key table finds each key's two cells. While the key's values are all the same single byte, as
 * in counting, they are only counted there. Any others go in a list of chunks in one arena; the
 * chunks grow, so that a rare key wastes little and a common one is seldom linked. In a chunk a
 * value is varint(size + 1) and its bytes. A zero byte and an offset lead to the next chunk.
 */
#include "task/gather.h"

#include <assert.h>

#include "base/memory.h"
#include "base/simd.h"
#include "record/key_table.h"

enum {
    RUN,  /* the cell for the leading values that are one byte: 256 times their count, plus it */
    LIST, /* the cell for the offset of the list of the rest, or 0 */
    CELLS,
};

enum {
    LINK_BYTES = 5,
    SIZE_BYTES = 5, /* the longest varint of a value's size */
    FIRST_CHUNK_BYTES = 4,
    LARGEST_CHUNK_BYTES = 4096,
    PREFETCH_GROUPS = 8,
};

struct list {
    uint32_t cursor; /* where the next value goes */
    uint32_t limit;  /* the end of the chunk, less the room for a link */
    uint32_t chunk_bytes;
    uint8_t first_chunk[];
};

struct group {
    struct mr_slice key;
    int64_t *cells;
};

struct mr_gather {
    struct mr_key_table *table;
    uint8_t *arena;
    size_t arena_bytes;
    size_t used_bytes;
    size_t record_count;
    bool sorted;

    /* While it is read. */
    size_t table_cursor;
    struct mr_buffer groups; /* all of them if they are sorted, or else a batch */
    size_t next_group;
    bool group_begun;
    size_t next_value; /* in the arena, for a group that has begun */
    struct mr_record records[MR_BATCH_RECORDS];
    bool starts[MR_BATCH_RECORDS];
    uint8_t each_byte[256 + MR_SLACK];
};

static struct list *list_at(const struct mr_gather *gather, int64_t offset)
{
    return (struct list *)(void *)(gather->arena + offset);
}

struct mr_gather *mr_gather_new(size_t memory_bytes, bool sorted, struct mr_error *err)
{
    struct mr_gather *gather = mr_alloc(1, sizeof *gather, err);
    if (!gather)
        return NULL;
    /* The list of groups and its sorting take a little more than the table does. */
    memory_bytes = mr_clamp(memory_bytes, 512 * MR_KIB, 2 * MR_GIB);
    gather->sorted = sorted;
    gather->arena_bytes = memory_bytes / 8 * 3;
    gather->used_bytes = sizeof(struct list);
    for (size_t i = 0; i < 256; i++)
        gather->each_byte[i] = (uint8_t)i;
    if ((gather->table = mr_key_table_new(CELLS, memory_bytes / (sorted ? 4 : 2), err)) &&
        (gather->arena = mr_pages_map(gather->arena_bytes + MR_SLACK, err)))
        return gather;
    mr_gather_free(gather);
    return NULL;
}

void mr_gather_free(struct mr_gather *gather)
{
    if (!gather)
        return;
    mr_key_table_free(gather->table);
    mr_pages_unmap(gather->arena, gather->arena_bytes + MR_SLACK);
    mr_buffer_free(&gather->groups);
    free(gather);
}

void mr_gather_clear(struct mr_gather *gather)
{
    mr_key_table_clear(gather->table);
    gather->used_bytes = sizeof(struct list);
    gather->record_count = 0;
}

size_t mr_gather_record_count(const struct mr_gather *gather)
{
    return gather->record_count;
}

/* Starts the list's next chunk, after `head_bytes` of something else. Returns their offset, or 0 if
 * the arena is full. */
static uint32_t new_chunk(struct mr_gather *gather, struct list *list, size_t head_bytes,
                          size_t size)
{
    size_t offset = gather->used_bytes;
    size_t total = mr_round_up(head_bytes + size + LINK_BYTES, sizeof(uint32_t));
    if (total > gather->arena_bytes - offset)
        return 0;
    gather->used_bytes += total;
    size_t start = offset + head_bytes;
    *list = (struct list){(uint32_t)start, (uint32_t)(start + size), (uint32_t)size};
    return (uint32_t)offset;
}

static bool add_to_list(struct mr_gather *gather, int64_t *cells, struct mr_slice value)
{
    size_t needed = SIZE_BYTES + value.size;
    if (!cells[LIST] &&
        !(cells[LIST] = new_chunk(gather, list_at(gather, (int64_t)gather->used_bytes),
                                  sizeof(struct list), needed + FIRST_CHUNK_BYTES)))
        return false;
    struct list *list = list_at(gather, cells[LIST]);
    if (needed > list->limit - list->cursor) {
        uint8_t *link = gather->arena + list->cursor;
        size_t size = mr_max(needed, mr_min(2 * (size_t)list->chunk_bytes, LARGEST_CHUNK_BYTES));
        if (!new_chunk(gather, list, 0, size))
            return false;
        link[0] = 0;
        mr_store_le32(link + 1, list->cursor);
    }
    uint8_t *to = mr_varint_put(gather->arena + list->cursor, value.size + 1);
    if (value.size <= LINK_BYTES)
        memcpy(to, value.data, LINK_BYTES);
    else
        memcpy(to, value.data, value.size);
    list->cursor = (uint32_t)(to + value.size - gather->arena);
    return true;
}

static inline bool add_to_run(int64_t *cells, struct mr_slice value)
{
    int64_t run = cells[RUN], byte = value.data[0];
    if (MR_UNLIKELY((value.size != 1) | (cells[LIST] != 0) | ((run != 0) & ((run & 255) != byte))))
        return false;
    cells[RUN] = (run | byte) + 256;
    return true;
}

ssize_t mr_gather_add(struct mr_gather *gather, const struct mr_record *records, size_t count,
                      struct mr_error *err)
{
    struct mr_found found;
    if (mr_key_table_find(gather->table, &(struct mr_batch){.records = records, .count = count},
                          &found, err) < 0)
        return -1;
    int64_t **cells = found.cells;
    const bool *refused = found.full ? memchr(found.fresh, true, count) : NULL;
    count = refused ? (size_t)(refused - found.fresh) : count;

    /* Each pass fetches what the next one needs, so that the cache misses overlap. */
    if (gather->used_bytes > sizeof(struct list)) {
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(list_at(gather, cells[i][LIST]));
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(gather->arena + list_at(gather, cells[i][LIST])->cursor);
    }
    size_t added = 0;
    while (added < count && (add_to_run(cells[added], records[added].value) ||
                             add_to_list(gather, cells[added], records[added].value)))
        added++;
    gather->record_count += added;
    if (gather->record_count == 0)
        mr_gather_clear(gather); /* of keys that got no value */
    return (ssize_t)added;
}

static int compare_groups(const void *a, const void *b)
{
    return mr_compare_short(((const struct group *)a)->key, ((const struct group *)b)->key);
}

/* Leaves `groups` empty at the end of the table. */
static int list_groups(struct mr_gather *gather, struct mr_error *err)
{
    struct mr_buffer *groups = &gather->groups;
    struct mr_slice keys[MR_BATCH_RECORDS];
    int64_t *cells[MR_BATCH_RECORDS];
    size_t most = gather->sorted ? mr_key_table_count(gather->table) : MR_BATCH_RECORDS, count = 0;
    groups->size = gather->next_group = 0;
    if (mr_buffer_reserve(groups, most * sizeof(struct group), err) < 0)
        return -1;
    struct group *listed = (struct group *)(void *)groups->data;
    for (size_t more;
         (gather->sorted || count == 0) &&
         (more = mr_key_table_list(gather->table, &gather->table_cursor, keys, cells));)
        for (size_t i = 0; i < more; i++)
            if (cells[i][RUN] | cells[i][LIST])
                listed[count++] = (struct group){keys[i], cells[i]};
    if (gather->sorted)
        qsort(listed, count, sizeof *listed, compare_groups);
    groups->size = count * sizeof *listed;
    return 0;
}

/* Adds records of the group to the `count` that the batch has, and returns how many it then has. */
static size_t read_group(struct mr_gather *gather, struct group group, size_t count)
{
    int64_t run = group.cells[RUN];
    size_t copies = mr_min((size_t)run >> 8, MR_BATCH_RECORDS - count);
    struct mr_record repeated = {group.key, {gather->each_byte + (run & 255), 1}};
    gather->starts[count] = !gather->group_begun;
    for (size_t i = 0; i < copies; i++)
        gather->records[count++] = repeated;
    group.cells[RUN] = run -= (int64_t)copies << 8;

    const struct list *list = list_at(gather, group.cells[LIST]);
    const uint8_t *from =
        gather->group_begun ? gather->arena + gather->next_value : list->first_chunk;
    const uint8_t *end = group.cells[LIST] ? gather->arena + list->cursor : from;
    while (from != end && count < MR_BATCH_RECORDS) {
        if (*from == 0)
            from = gather->arena + mr_load_le32(from + 1);
        uint64_t size = 0;
        from = mr_varint_get(from, from + SIZE_BYTES, &size);
        assert(from);
        gather->records[count++] = (struct mr_record){group.key, {from, size - 1}};
        from += size - 1;
    }
    gather->group_begun = run >> 8 > 0 || from != end;
    gather->next_value = (size_t)(from - gather->arena);
    gather->next_group += !gather->group_begun;
    return count;
}

static ssize_t next_batch(void *context, struct mr_batch *batch, const bool **starts,
                          struct mr_error *err)
{
    struct mr_gather *gather = context;
    if (gather->next_group * sizeof(struct group) == gather->groups.size &&
        list_groups(gather, err) < 0)
        return -1;
    const struct group *groups = (const struct group *)(void *)gather->groups.data;
    size_t listed = gather->groups.size / sizeof *groups, count = 0;
    memset(gather->starts, false, sizeof gather->starts);
    while (count < MR_BATCH_RECORDS && gather->next_group < listed) {
        const struct group *later =
            &groups[mr_min(gather->next_group + PREFETCH_GROUPS, listed - 1)];
        __builtin_prefetch(later->key.data);
        __builtin_prefetch(list_at(gather, later->cells[LIST]));
        count = read_group(gather, groups[gather->next_group], count);
    }
    *batch = (struct mr_batch){.records = gather->records, .count = count};
    *starts = gather->starts;
    return (ssize_t)count;
}

struct mr_group_reader mr_gather_groups(struct mr_gather *gather)
{
    gather->table_cursor = gather->groups.size = gather->next_group = 0;
    gather->group_begun = false;
    return (struct mr_group_reader){next_batch, gather};
}
