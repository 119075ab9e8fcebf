/* chunk.h - consecutive records of one input, copied and ranked, for any thread to merge.
 *
 * Bytes fill a chunk from the front and entries from the back. Once published, it never changes.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "merge/rank.h"
#include "record/record.h"

/* A record is stored as code, key and value. When repeats are counted, the value is a uint64_t.
 *
 * In an unchecked merge a record may be a stray: it belongs before an earlier one of its input.
 * sort -m writes such a record straight after the one before it, so it borrows that one's string.
 */
struct mr_ranked {
    uint64_t rank; /* against the entry before it */
    uint32_t string_at, string_size;
    uint32_t key_at, key_size;
    uint32_t code_size, value_size;
};

struct mr_chunk {
    struct mr_chunk *next_free;
    atomic_uint references;
    size_t capacity;
    size_t count; /* of entries to merge */
    /* Unless the input ends here, entry `count` is the frontier: a copy of the next chunk's first.
     */
    bool ends_input;
    _Alignas(struct mr_ranked) uint8_t bytes[];
};

static inline struct mr_ranked *mr_chunk_entry(struct mr_chunk *chunk, size_t index)
{
    return (struct mr_ranked *)(void *)(chunk->bytes + chunk->capacity) - 1 - index;
}

static inline struct mr_slice mr_ranked_string(const struct mr_ranked *entry, const uint8_t *bytes)
{
    return (struct mr_slice){bytes + entry->string_at, entry->string_size};
}

static inline bool mr_ranked_is_stray(const struct mr_ranked *entry)
{
    return entry->rank / MR_RANK_STRAY == 1;
}

/* Reusing chunks spares the page faults of fresh memory. Threads: any. */
struct mr_chunk_pool {
    pthread_mutex_t lock;
    struct mr_chunk *free;
    size_t chunk_bytes; /* a multiple of an entry's size */
};

/* It has one reference, and the pool's capacity or `least_bytes`, whichever is more. */
struct mr_chunk *mr_chunk_new(struct mr_chunk_pool *pool, size_t least_bytes, struct mr_error *err);
void mr_chunk_release(struct mr_chunk_pool *pool, struct mr_chunk *chunk); /* accepts NULL */
void mr_chunk_pool_empty(struct mr_chunk_pool *pool);

static inline struct mr_chunk *mr_chunk_retain(struct mr_chunk *chunk)
{
    atomic_fetch_add(&chunk->references, 1);
    return chunk;
}
