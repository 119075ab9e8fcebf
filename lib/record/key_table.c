/* key_table.c - open addressing with linear probing.
 *
 * A key of up to 15 bytes lies in its slot, beside its cells, so that finding it takes one cache
 * miss and two comparisons. A longer one lies in an arena, and its slot holds its hash. A batch is
 * first hashed, with a prefetch for each slot, and only then probed, so the misses overlap.
 *
 * A key's home is its hash scaled to the capacity. So the capacity can be whatever the budget
 * allows, and growing fills the new table from front to back while the old one is given back.
 */
#include "record/key_table.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/simd.h"

enum {
    SHORT_KEY_BYTES = 15,
    LONG_TAG = 0xff,
    FIRST_CAPACITY = 2048,
    QUADRUPLE_BELOW = 1 << 20, /* slots; a larger table doubles */
    GROW_PERCENT = 55,
    FULL_PERCENT = 66, /* of a table that cannot grow */
};

#define HUGE_PAGE_BYTES (2 * MR_MIB)

struct long_key {
    uint32_t size;
    uint8_t bytes[];
};

/* The last byte is 0 in an empty slot, LONG_TAG for a long key, and otherwise the size plus one. */
struct name {
    union {
        uint64_t head;
        const struct long_key *long_key;
    };
    uint64_t tail; /* little-endian */
};

struct slot {
    struct name name;
    int64_t cells[];
};

struct chunk {
    struct chunk *previous;
    size_t size;
};

struct mr_key_table {
    uint8_t *slots;
    size_t slot_bytes;
    size_t capacity;
    size_t count;
    size_t memory_bytes;
    uint64_t seeds[2];
    bool full;
    uint8_t *spare_slots; /* one for each record of a batch, for keys that a full table lacks */

    struct chunk *chunk; /* the arena */
    size_t chunk_used;
    size_t arena_bytes;
    size_t long_key_bytes;
};

/* A batch between hashing and probing. */
struct probes {
    struct name names[MR_BATCH_RECORDS];
    struct slot *homes[MR_BATCH_RECORDS];
    uint16_t long_keys[MR_BATCH_RECORDS];
    size_t long_count;
    size_t long_key_bytes;
};

static inline unsigned tag_of(struct name name)
{
    return (unsigned)(le64toh(name.tail) >> 56);
}

static inline struct slot *slot_at(const struct mr_key_table *table, size_t index)
{
    return (struct slot *)(void *)(table->slots + index * table->slot_bytes);
}

static inline struct slot *slot_after(const struct mr_key_table *table, struct slot *slot)
{
    slot = (struct slot *)(void *)((uint8_t *)slot + table->slot_bytes);
    return slot == slot_at(table, table->capacity) ? slot_at(table, 0) : slot;
}

static inline struct name short_name(struct mr_slice key)
{
    static const uint8_t masks[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                      255, 255, 255, 255, 255, 255, 255};
    uint64_t words[2];
    uint64_t mask[2];
    memcpy(words, key.data, sizeof words);
    memcpy(mask, masks + SHORT_KEY_BYTES - key.size, sizeof mask);
    return (struct name){{words[0] & mask[0]},
                         (words[1] & mask[1]) | htole64((uint64_t)(key.size + 1) << 56)};
}

/* For a long key, `head` must be 0. */
static inline struct slot *home_of(const struct mr_key_table *table, struct name name)
{
    unsigned __int128 product =
        (unsigned __int128)(name.head ^ table->seeds[0]) * (name.tail ^ table->seeds[1]);
    uint64_t hash = ((uint64_t)product ^ (uint64_t)(product >> 64)) * 0x9e3779b97f4a7c15U;
    return slot_at(table, (size_t)((unsigned __int128)hash * table->capacity >> 64));
}

static size_t stored_bytes(struct mr_slice key)
{
    return mr_round_up(sizeof(struct long_key) + key.size, sizeof(uint32_t));
}

static size_t mapped_bytes(const struct mr_key_table *table)
{
    return table->capacity * table->slot_bytes + MR_SLACK;
}

/* The capacity at which slots and arena would use up the budget together. */
static size_t largest_capacity(const struct mr_key_table *table)
{
    size_t arena_per_slot = table->long_key_bytes / mr_max(table->count, 1) * FULL_PERCENT / 100;
    size_t bytes = table->memory_bytes / (table->slot_bytes + arena_per_slot) * table->slot_bytes;
    size_t arena_bytes = mr_max(table->arena_bytes, table->memory_bytes / 16);
    bytes = mr_min(bytes, table->memory_bytes - mr_min(arena_bytes, table->memory_bytes));
    if (bytes >= 2 * HUGE_PAGE_BYTES)
        bytes -= bytes % HUGE_PAGE_BYTES + MR_SLACK;
    return bytes / table->slot_bytes;
}

static void move_slot(const struct slot *from, const struct mr_key_table *table)
{
    struct name name = from->name;
    name.head = tag_of(name) == LONG_TAG ? 0 : name.head;
    struct slot *to = home_of(table, name);
    while (to->name.tail)
        to = slot_after(table, to);
    to->name = from->name;
    for (size_t j = 0; j < (table->slot_bytes - sizeof *to) / sizeof *to->cells; j++)
        to->cells[j] = from->cells[j];
}

/* Fills a huge page of the new table at a time. */
static void move_slots(const struct mr_key_table *old, const struct mr_key_table *table)
{
    size_t size = mapped_bytes(table), moved = 0;
    for (size_t at = 0; at < size; at += HUGE_PAGE_BYTES) {
        size_t end = mr_min(at + HUGE_PAGE_BYTES, size);
        mr_pages_populate(table->slots + at, mr_min(2 * HUGE_PAGE_BYTES, size - at));
        for (size_t due = (size_t)((unsigned __int128)old->capacity * end / size); moved < due;
             moved++)
            if (slot_at(old, moved)->name.tail)
                move_slot(slot_at(old, moved), table);
        /* Only advice: the pages are unmapped in a moment anyway. */
        (void)madvise(old->slots, moved * old->slot_bytes / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES,
                      MADV_DONTNEED);
    }
}

/* Returns 1 if there are slots for a batch, 0 if there cannot be, or -1. */
static int reserve_slots(struct mr_key_table *table, struct mr_error *err)
{
    size_t needed = (table->count + MR_BATCH_RECORDS) * 100;
    if (MR_LIKELY(needed <= table->capacity * GROW_PERCENT))
        return 1;
    size_t wanted = table->capacity * (table->capacity < QUADRUPLE_BELOW ? 4 : 2);
    size_t largest = largest_capacity(table);
    size_t capacity = largest < wanted + wanted / 2 ? largest : wanted;
    if (capacity < table->capacity + table->capacity / 4)
        return needed <= table->capacity * FULL_PERCENT;

    struct mr_key_table old = *table;
    table->capacity = capacity;
    table->slots = mr_pages_map(mapped_bytes(table), err);
    if (!table->slots) {
        *table = old;
        return -1;
    }
    move_slots(&old, table);
    mr_pages_unmap(old.slots, mapped_bytes(&old));
    return 1;
}

/* Returns 1 if the arena has room for `bytes`, 0 if it cannot have, or -1. */
static int reserve_arena(struct mr_key_table *table, size_t bytes, struct mr_error *err)
{
    if (table->chunk && table->chunk_used + bytes + MR_SLACK <= table->chunk->size)
        return 1;
    size_t used = mapped_bytes(table) + table->arena_bytes;
    size_t left = table->memory_bytes - mr_min(used, table->memory_bytes);
    size_t needed = sizeof(struct chunk) + bytes + MR_SLACK;
    size_t size = mr_min(left, mr_clamp(table->arena_bytes, 64 * MR_KIB, 4 * HUGE_PAGE_BYTES));
    if (needed > left)
        return 0;
    size = mr_max(size, needed);

    struct chunk *chunk = mr_pages_map(size, err);
    if (!chunk)
        return -1;
    if (size < 2 * HUGE_PAGE_BYTES)
        mr_pages_populate(chunk, size);
    *chunk = (struct chunk){table->chunk, size};
    table->chunk = chunk;
    table->chunk_used = sizeof *chunk;
    table->arena_bytes += size;
    return 1;
}

static void free_arena(struct mr_key_table *table)
{
    while (table->chunk) {
        struct chunk *chunk = table->chunk;
        table->chunk = chunk->previous;
        mr_pages_unmap(chunk, chunk->size);
    }
    table->arena_bytes = 0;
    table->long_key_bytes = 0;
}

static const struct long_key *store_long_key(struct mr_key_table *table, struct mr_slice key)
{
    struct long_key *stored = (void *)((uint8_t *)table->chunk + table->chunk_used);
    stored->size = (uint32_t)key.size;
    mr_copy_fast(stored->bytes, key.data, key.size);
    table->chunk_used += stored_bytes(key);
    table->long_key_bytes += stored_bytes(key);
    return stored;
}

static inline void aim(const struct mr_key_table *table, struct probes *probes, size_t index,
                       struct name name)
{
    struct slot *home = home_of(table, name);
    probes->names[index] = name;
    probes->homes[index] = home;
    __builtin_prefetch(home);
    __builtin_prefetch((uint8_t *)home + table->slot_bytes - 1);
}

/* The table is passed by value here and below, so that its members stay in registers. */
static void hash_batch(struct mr_key_table table, const struct mr_batch *batch,
                       struct probes *probes)
{
    const struct mr_record *records = batch->records;
    size_t long_count = 0;
    for (size_t i = 0, count = batch->count; i < count; i++) {
        if (MR_LIKELY(records[i].key.size <= SHORT_KEY_BYTES))
            aim(&table, probes, i, short_name(records[i].key));
        else
            probes->long_keys[long_count++] = (uint16_t)i;
    }

    probes->long_count = long_count;
    probes->long_key_bytes = 0;
    uint64_t (*hash)(const void *, size_t, uint64_t) = MR_SIMD_CALL(mr_xxh3);
    for (size_t i = 0; i < long_count; i++) {
        struct mr_slice key = records[probes->long_keys[i]].key;
        uint64_t tail = hash(key.data, key.size, 0) | (uint64_t)LONG_TAG << 56;
        aim(&table, probes, probes->long_keys[i], (struct name){{0}, htole64(tail)});
        probes->long_key_bytes += stored_bytes(key);
    }
}

/* Where a missing key goes, given the empty slot that its probe ended at. */
static inline struct slot *slot_for_new_key(const struct mr_key_table *table, struct slot *empty,
                                            size_t record)
{
    if (!table->full)
        return empty;
    return memset(table->spare_slots + record * table->slot_bytes, 0, table->slot_bytes);
}

static inline bool differs(struct name a, struct name b)
{
    return (a.head ^ b.head) | (a.tail ^ b.tail);
}

/* Whether a slot matches is hard to predict, and the next may not be in the cache. So each round
 * tries one slot for every key that is still unplaced, and lists those that must go on.
 * Returns how many keys it added. */
static size_t probe_short_keys(struct mr_key_table table, struct probes *probes,
                               struct mr_found *found)
{
    uint16_t unplaced[MR_BATCH_RECORDS];
    int64_t **cells = found->cells;
    size_t count = found->count, left = 0;
    for (size_t i = 0; i < count; i++) {
        struct slot *home = probes->homes[i];
        cells[i] = home->cells;
        unplaced[left] = (uint16_t)i;
        left += differs(home->name, probes->names[i]);
    }

    size_t added = 0;
    while (left > 0) {
        count = left;
        left = 0;
        for (size_t j = 0; j < count; j++) {
            size_t i = unplaced[j];
            struct slot *slot = probes->homes[i];
            struct name name = probes->names[i];
            if (tag_of(name) == LONG_TAG)
                continue;
            if (!slot->name.tail) {
                slot = slot_for_new_key(&table, slot, i);
                slot->name = name;
                cells[i] = slot->cells;
                found->fresh[i] = true;
                added++;
                continue;
            }
            cells[i] = slot->cells;
            probes->homes[i] = slot_after(&table, slot);
            __builtin_prefetch(probes->homes[i]->cells);
            unplaced[left] = (uint16_t)i;
            left += differs(slot->name, name);
        }
    }
    return table.full ? 0 : added;
}

static inline struct slot *next_candidate(const struct mr_key_table *table, struct slot *slot,
                                          uint64_t tail)
{
    while (slot->name.tail != tail && slot->name.tail)
        slot = slot_after(table, slot);
    return slot;
}

static inline bool holds(const struct slot *slot, struct mr_slice key)
{
    const struct long_key *stored = slot->name.long_key;
    return stored->size == key.size &&
           mr_common_prefix(stored->bytes, key.data, key.size) == key.size;
}

static void probe_long_keys(struct mr_key_table *table, const struct mr_batch *batch,
                            struct probes *probes, int64_t **cells, bool *fresh)
{
    for (size_t j = 0; j < probes->long_count; j++) {
        size_t i = probes->long_keys[j];
        struct slot *slot = next_candidate(table, probes->homes[i], probes->names[i].tail);
        probes->homes[i] = slot;
        if (slot->name.tail) {
            __builtin_prefetch(slot->name.long_key);
            __builtin_prefetch(slot->name.long_key->bytes + 64);
        }
    }
    for (size_t j = 0; j < probes->long_count; j++) {
        size_t i = probes->long_keys[j];
        uint64_t tail = probes->names[i].tail;
        struct mr_slice key = batch->records[i].key;
        struct slot *slot = next_candidate(table, probes->homes[i], tail);
        while (slot->name.tail && !holds(slot, key))
            slot = next_candidate(table, slot_after(table, slot), tail);
        if (!slot->name.tail) {
            slot = slot_for_new_key(table, slot, i);
            if (!table->full)
                slot->name = (struct name){.long_key = store_long_key(table, key), .tail = tail};
            fresh[i] = true;
            table->count += !table->full;
        }
        cells[i] = slot->cells;
    }
}

int mr_key_table_find(struct mr_key_table *table, const struct mr_batch *batch,
                      struct mr_found *found, struct mr_error *err)
{
    struct probes probes;
    int room = table->full ? 0 : reserve_slots(table, err);
    hash_batch(*table, batch, &probes);
    if (room > 0 && probes.long_count)
        room = reserve_arena(table, probes.long_key_bytes, err);
    if (room < 0)
        return -1;
    found->full = table->full = !room;
    found->count = batch->count;
    memset(found->fresh, false, sizeof found->fresh);
    if (probes.long_count < batch->count)
        table->count += probe_short_keys(*table, &probes, found);
    probe_long_keys(table, batch, &probes, found->cells, found->fresh);
    return 0;
}

size_t mr_key_table_count(const struct mr_key_table *table)
{
    return table->count;
}

size_t mr_key_table_limit(const struct mr_key_table *table)
{
    return largest_capacity(table) * FULL_PERCENT / 100;
}

size_t mr_key_table_list(struct mr_key_table *table, size_t *cursor, struct mr_slice *keys,
                         int64_t **cells)
{
    struct slot *slots[MR_BATCH_RECORDS];
    size_t count = 0;
    size_t at = *cursor;
    for (; at < table->capacity && count < MR_BATCH_RECORDS; at++) {
        slots[count] = slot_at(table, at);
        count += slots[count]->name.tail != 0;
    }
    *cursor = at;

    for (size_t i = 0; i < count; i++) {
        const struct name *name = &slots[i]->name;
        if (tag_of(*name) == LONG_TAG) {
            keys[i] = (struct mr_slice){name->long_key->bytes, name->long_key->size};
            __builtin_prefetch(name->long_key->bytes + 64);
        } else {
            keys[i] = (struct mr_slice){(const uint8_t *)name, tag_of(*name) - 1};
        }
        cells[i] = slots[i]->cells;
    }
    return count;
}

void mr_key_table_clear(struct mr_key_table *table)
{
    memset(table->slots, 0, table->capacity * table->slot_bytes);
    table->count = 0;
    table->full = false;
    free_arena(table);
}

struct mr_key_table *mr_key_table_new(size_t cell_count, size_t memory_bytes, struct mr_error *err)
{
    struct mr_key_table *table = mr_alloc(1, sizeof *table, err);
    if (!table)
        return NULL;
    table->slot_bytes = sizeof(struct slot) + cell_count * sizeof(int64_t);
    table->capacity = FIRST_CAPACITY;
    table->memory_bytes = memory_bytes;
    /* With fixed seeds, keys in the order of one table's listing would pile up in the next. */
    struct mr_random random = {(uint64_t)(mr_monotonic_seconds() * 1e9)};
    table->seeds[0] = mr_random_next(&random);
    table->seeds[1] = mr_random_next(&random);
    if ((table->spare_slots = mr_alloc(MR_BATCH_RECORDS, table->slot_bytes, err)) &&
        (table->slots = mr_pages_map(mapped_bytes(table), err)))
        return table;
    mr_key_table_free(table);
    return NULL;
}

void mr_key_table_free(struct mr_key_table *table)
{
    if (!table)
        return;
    free_arena(table);
    mr_pages_unmap(table->slots, mapped_bytes(table));
    free(table->spare_slots);
    free(table);
}
