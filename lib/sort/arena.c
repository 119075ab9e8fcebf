#include "sort/arena.h"

#include "base/memory.h"

/* A first run this small is probably the whole input, and not worth clearing a huge page for. */
#define SMALL_RUN_BYTES (256 * MR_KIB)

struct mr_segment {
    uint8_t *pages;
    size_t size, taken;
    size_t holders;
    struct mr_segment *next_spare;
};

static bool fits_current(const struct mr_arena *arena, size_t size)
{
    return arena->current && size <= arena->current->size - arena->current->taken;
}

static size_t segment_size_for(const struct mr_arena *arena, size_t size)
{
    bool small_first = arena->used_bytes == 0 && !arena->spare && size <= SMALL_RUN_BYTES;
    return small_first || size > arena->segment_bytes ? size : arena->segment_bytes;
}

size_t mr_arena_used_after(const struct mr_arena *arena, size_t size)
{
    return arena->used_bytes + (fits_current(arena, size) ? 0 : segment_size_for(arena, size));
}

static void free_segment(struct mr_segment *segment)
{
    mr_pages_unmap(segment->pages, segment->size);
    free(segment);
}

static struct mr_segment *new_segment(struct mr_arena *arena, size_t size, struct mr_error *err)
{
    struct mr_segment *segment = arena->spare;
    if (segment && size == arena->segment_bytes) {
        arena->spare = segment->next_spare;
        segment->taken = 0;
        return segment;
    }
    mr_arena_trim(arena, 0);
    if (!(segment = mr_alloc(1, sizeof *segment, err)))
        return NULL;
    segment->size = size;
    if (!(segment->pages = mr_pages_map(size, err))) {
        free(segment);
        return NULL;
    }
    return segment;
}

uint8_t *mr_arena_take(struct mr_arena *arena, size_t size, struct mr_segment **segment,
                       struct mr_error *err)
{
    if (!fits_current(arena, size)) {
        struct mr_segment *fresh = new_segment(arena, segment_size_for(arena, size), err);
        if (!fresh)
            return NULL;
        arena->current = fresh;
        arena->used_bytes += fresh->size;
    }
    struct mr_segment *current = *segment = arena->current;
    current->holders++;
    current->taken += size;
    return current->pages + current->taken - size;
}

void mr_arena_give_back(struct mr_arena *arena, struct mr_segment *segment)
{
    if (--segment->holders > 0)
        return;
    arena->used_bytes -= segment->size;
    if (arena->current == segment)
        arena->current = NULL;
    if (segment->size != arena->segment_bytes) {
        free_segment(segment);
        return;
    }
    segment->next_spare = arena->spare;
    arena->spare = segment;
}

void mr_arena_trim(struct mr_arena *arena, size_t limit_bytes)
{
    size_t held = arena->used_bytes;
    struct mr_segment **link = &arena->spare;
    for (; *link && held + (*link)->size <= limit_bytes; link = &(*link)->next_spare)
        held += (*link)->size;
    while (*link) {
        struct mr_segment *segment = *link;
        *link = segment->next_spare;
        free_segment(segment);
    }
}
