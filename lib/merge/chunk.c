#include "merge/chunk.h"

#include "base/memory.h"

static struct mr_chunk *take_free(struct mr_chunk_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    struct mr_chunk *chunk = pool->free;
    if (chunk)
        pool->free = chunk->next_free;
    pthread_mutex_unlock(&pool->lock);
    return chunk;
}

struct mr_chunk *mr_chunk_new(struct mr_chunk_pool *pool, size_t least_bytes, struct mr_error *err)
{
    size_t capacity = mr_max(pool->chunk_bytes, mr_round_up(least_bytes, sizeof(struct mr_ranked)));
    if (capacity > UINT32_MAX) {
        mr_error_set(err, MR_ERR_DATA, "two neighbouring records and their keys exceed 4 GiB");
        return NULL;
    }
    struct mr_chunk *chunk = capacity == pool->chunk_bytes ? take_free(pool) : NULL;
    if (!chunk && !(chunk = mr_realloc(NULL, 1, sizeof *chunk + capacity, err)))
        return NULL;
    *chunk = (struct mr_chunk){.references = 1, .capacity = capacity};
    return chunk;
}

void mr_chunk_release(struct mr_chunk_pool *pool, struct mr_chunk *chunk)
{
    if (!chunk || atomic_fetch_sub(&chunk->references, 1) > 1)
        return;
    if (chunk->capacity != pool->chunk_bytes) {
        free(chunk);
        return;
    }
    pthread_mutex_lock(&pool->lock);
    chunk->next_free = pool->free;
    pool->free = chunk;
    pthread_mutex_unlock(&pool->lock);
}

void mr_chunk_pool_empty(struct mr_chunk_pool *pool)
{
    for (struct mr_chunk *chunk; (chunk = take_free(pool));)
        free(chunk);
}
