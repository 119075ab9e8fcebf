/* Memory is a ring of generations. In each, a part has a chain of pages. Reserving touches only the
 * chains, so the copying and its page faults happen outside the lock. The reservation that
 * overflows a generation seals it, and the last thread to fill its room there spills it, part after
 * part and with an index, while the others go on in the next. */
#include "format/part_store.h"

#include <pthread.h>

#include "base/array.h"
#include "record/encoding.h"

#define MAX_PAGE_BYTES (64 * MR_KIB)
#define FRAME_BYTES (128 * MR_KIB)
#define EXTENT_BYTES (256 * MR_KIB)
/* Memory is not divided so far that a part's share of a spill is less. */
#define MIN_SPILLED_BYTES (4 * MR_KIB)
enum { MIN_PAGE_BYTES = 256, MAX_GENERATIONS = 4, FRAME_PAGES = 256 };

struct page { /* numbered from 1 */
    uint8_t *bytes;
    uint32_t size; /* the last of a chain is short of this by the chain's room */
    uint32_t next;
};

struct chain {
    uint8_t *end;
    uint32_t room, first, last;
};

struct mr_part_generation {
    uint8_t *pool;
    size_t used;
    struct mr_buffer overflow; /* for the rest of the reservation that sealed it */
    struct mr_buffer pages;
    struct chain *chains;
    struct mr_spill_file *file;
    unsigned fillers;
    bool sealed;
    size_t spill; /* its place among the store's, once it is sealed */
};

struct spill {
    struct mr_spill_file *file;
    uint64_t index;
};

struct mr_part_store {
    struct mr_part_store_config config;
    size_t pool_bytes, page_bytes;
    unsigned generation_count;

    pthread_mutex_t lock; /* guards the rest, except a generation that is being spilled */
    pthread_cond_t spilled;
    struct mr_part_generation generations[MAX_GENERATIONS];
    unsigned current;
    struct spill *spills;
    size_t spill_count, spill_capacity, largest_room;
    bool cancelled;
};

static struct page *page_of(const struct mr_part_generation *generation, uint32_t number)
{
    return (struct page *)(void *)generation->pages.data + number - 1;
}

/* Moves *number on to the next page of the part. */
static struct mr_slice take_page(const struct mr_part_generation *generation, uint32_t part,
                                 uint32_t *number)
{
    const struct page *page = page_of(generation, *number);
    *number = page->next;
    return (struct mr_slice){page->bytes,
                             page->size - (page->next ? 0 : generation->chains[part].room)};
}

static int add_page(struct mr_part_generation *generation, struct chain *chain, struct page page,
                    struct mr_error *err)
{
    if (mr_buffer_append(&generation->pages, &page, sizeof page, err) < 0)
        return -1;
    uint32_t number = (uint32_t)(generation->pages.size / sizeof page);
    if (chain->last) {
        page_of(generation, chain->last)->size -= chain->room;
        page_of(generation, chain->last)->next = number;
    }
    *chain = (struct chain){page.bytes, page.size, chain->first ? chain->first : number, number};
    return 0;
}

/* Makes overflow room for the parts listed. */
static int seal(struct mr_part_store *store, const uint32_t *parts, size_t count,
                const struct mr_part_room *rooms, struct mr_error *err)
{
    struct mr_part_generation *generation = &store->generations[store->current];
    struct spill *spills = mr_array_grow(store->spills, store->spill_count, &store->spill_capacity,
                                         sizeof *spills, err);
    if (!spills)
        return -1;
    store->spills = spills;
    generation->spill = store->spill_count++;
    generation->sealed = true;
    store->current = (store->current + 1) % store->generation_count;
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += rooms[parts[i]].bytes;
    return mr_buffer_reserve(&generation->overflow, bytes, err);
}

static int reserve_in(struct mr_part_store *store, struct mr_part_generation *generation,
                      const uint32_t *parts, size_t count, struct mr_part_room *rooms,
                      struct mr_error *err)
{
    for (size_t i = 0; i < count; i++) {
        struct chain *chain = &generation->chains[parts[i]];
        size_t bytes = rooms[parts[i]].bytes;
        if (bytes > chain->room) {
            store->largest_room = mr_max(store->largest_room, bytes);
            /* A large room gets a page to itself, since it would leave much of a shared one idle.
             */
            size_t size = bytes < store->page_bytes / 4 ? store->page_bytes : bytes;
            if (!generation->sealed &&
                generation->used + generation->pages.size + size > store->pool_bytes &&
                seal(store, parts + i, count - i, rooms, err) < 0)
                return -1;
            struct page page = {generation->pool + generation->used, (uint32_t)size, 0};
            if (generation->sealed) {
                page.bytes = generation->overflow.data + generation->overflow.size;
                generation->overflow.size += page.size = (uint32_t)bytes;
            } else {
                generation->used += size;
            }
            if (add_page(generation, chain, page, err) < 0)
                return -1;
        }
        rooms[parts[i]].at = chain->end;
        chain->end += bytes;
        chain->room -= (uint32_t)bytes;
    }
    return 0;
}

struct mr_part_generation *mr_part_store_reserve(struct mr_part_store *store, const uint32_t *parts,
                                                 size_t count, struct mr_part_room *rooms,
                                                 struct mr_error *err)
{
    pthread_mutex_lock(&store->lock);
    while (store->generations[store->current].sealed && !store->cancelled)
        pthread_cond_wait(&store->spilled, &store->lock);
    struct mr_part_generation *generation = &store->generations[store->current];
    int result = store->cancelled ? mr_fail(err, MR_ERR_CANCELLED, "cancelled")
                                  : reserve_in(store, generation, parts, count, rooms, err);
    generation->fillers++;
    pthread_mutex_unlock(&store->lock);
    return result < 0 ? NULL : generation;
}

static int spill_part(struct mr_part_generation *generation, uint32_t part,
                      struct mr_spiller *spiller, struct mr_error *err)
{
    struct mr_slice pages[FRAME_PAGES];
    for (uint32_t page = generation->chains[part].first; page;) {
        size_t count = 0, bytes = 0;
        do {
            pages[count] = take_page(generation, part, &page);
            bytes += pages[count++].size;
        } while (page && count < FRAME_PAGES &&
                 bytes + page_of(generation, page)->size <= FRAME_BYTES);
        if (mr_spill_gather(generation->file, spiller, pages, count, err) < 0)
            return -1;
    }
    generation->chains[part] = (struct chain){0};
    return 0;
}

static int spill(const struct mr_part_store *store, struct mr_part_generation *generation,
                 struct mr_spiller *spiller, uint64_t *index, struct mr_error *err)
{
    size_t count = store->config.parts, number = (size_t)(generation - store->generations);
    if (!generation->file && !(generation->file = mr_spill_open(&store->config.spill, number, err)))
        return -1;
    uint64_t *offsets = mr_alloc(count + 1, sizeof *offsets, err);
    int result = offsets ? 0 : -1;
    for (uint32_t part = 0; result == 0 && part < count; part++) {
        offsets[part] = mr_spill_size(generation->file);
        result = spill_part(generation, part, spiller, err);
    }
    if (result == 0 && (result = mr_spill_flush(generation->file, spiller, err)) == 0) {
        offsets[count] = *index = mr_spill_size(generation->file);
        result = mr_spill_append_index(generation->file, offsets, count + 1, err);
    }
    free(offsets);
    mr_buffer_free(&generation->overflow);
    generation->used = generation->pages.size = 0;
    return result;
}

int mr_part_store_filled(struct mr_part_store *store, struct mr_part_generation *generation,
                         struct mr_spiller *spiller, struct mr_error *err)
{
    pthread_mutex_lock(&store->lock);
    bool is_last = --generation->fillers == 0 && generation->sealed;
    pthread_mutex_unlock(&store->lock);
    if (!is_last)
        return 0;
    uint64_t index = 0;
    if (spill(store, generation, spiller, &index, err) < 0)
        return -1;
    pthread_mutex_lock(&store->lock);
    store->spills[generation->spill] = (struct spill){generation->file, index};
    generation->sealed = false;
    pthread_cond_broadcast(&store->spilled);
    pthread_mutex_unlock(&store->lock);
    return 0;
}

void mr_part_store_cancel(struct mr_part_store *store)
{
    pthread_mutex_lock(&store->lock);
    store->cancelled = true;
    pthread_cond_broadcast(&store->spilled);
    pthread_mutex_unlock(&store->lock);
}

size_t mr_part_store_extent_bytes(const struct mr_part_store *store)
{
    return mr_max(store->largest_room, FRAME_BYTES);
}

static int next_frames(struct mr_spill_file *file, uint64_t left[2], struct mr_part_extent *extent,
                       struct mr_error *err)
{
    uint64_t start = left[0];
    if (left[1] - start <= EXTENT_BYTES)
        left[0] = left[1];
    while (left[0] < left[1] && left[0] - start < FRAME_BYTES)
        if (mr_spill_skip(file, &left[0], err) < 0)
            return -1;
    *extent = (struct mr_part_extent){file, .frames = {start, left[0]}};
    return left[0] <= left[1] ? 0 : mr_spill_damaged(file, err);
}

int mr_part_store_next(const struct mr_part_store *store, struct mr_part_cursor *cursor,
                       struct mr_part_extent *extent, struct mr_error *err)
{
    while (cursor->frames[0] == cursor->frames[1] && cursor->spills_begun < store->spill_count) {
        struct spill next = store->spills[cursor->spills_begun++];
        if (mr_spill_read_index(next.file, next.index, cursor->part, cursor->frames, err) < 0)
            return -1;
    }
    if (cursor->frames[0] < cursor->frames[1])
        return next_frames(store->spills[cursor->spills_begun - 1].file, cursor->frames, extent,
                           err);

    const struct mr_part_generation *generation = &store->generations[store->current];
    if (!cursor->page)
        cursor->page = generation->chains[cursor->part].first;
    *extent = (struct mr_part_extent){.part = cursor->part, .page = cursor->page};
    for (size_t bytes = 0; cursor->page && bytes < EXTENT_BYTES; extent->page_count++)
        bytes += take_page(generation, cursor->part, &cursor->page).size;
    if ((extent->ends_part = !cursor->page))
        *cursor = (struct mr_part_cursor){.part = cursor->part + 1};
    return 0;
}

static int replay(struct mr_slice encoded, struct mr_sink *sink, struct mr_error *err)
{
    struct mr_record records[MR_BATCH_RECORDS];
    for (const uint8_t *at = encoded.data, *end = at + encoded.size; at && at < end;) {
        size_t count = 0;
        while (count < MR_BATCH_RECORDS && at && at < end) {
            __builtin_prefetch(at + 512); /* each length tells where the next one is */
            at = mr_record_get(at, end, &records[count++]);
        }
        if (mr_sink_write(sink, &(struct mr_batch){records, count, .origin = NULL}, err) < 0)
            return -1;
    }
    return 0;
}

int mr_part_store_replay(const struct mr_part_store *store, struct mr_part_extent extent,
                         struct mr_spiller *spiller, struct mr_buffer *scratch,
                         struct mr_sink *sink, struct mr_error *err)
{
    while (extent.frames[0] < extent.frames[1]) {
        scratch->size = 0;
        if (mr_spill_read(extent.file, spiller, &extent.frames[0], scratch, err) < 0 ||
            replay(mr_buffer_slice(scratch), sink, err) < 0)
            return -1;
    }
    if (extent.frames[0] != extent.frames[1])
        return mr_spill_damaged(extent.file, err);
    const struct mr_part_generation *generation = &store->generations[store->current];
    for (; extent.page_count > 0; extent.page_count--)
        if (replay(take_page(generation, extent.part, &extent.page), sink, err) < 0)
            return -1;
    return 0;
}

struct mr_part_store *mr_part_store_new(const struct mr_part_store_config *config,
                                        struct mr_error *err)
{
    struct mr_part_store *store = mr_alloc(1, sizeof *store, err);
    if (!store)
        return NULL;
    *store = (struct mr_part_store){*config, .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .spilled = PTHREAD_COND_INITIALIZER};
    size_t parts = config->parts, memory = config->memory_bytes;
    bool fits = config->expected_bytes > 0 && config->expected_bytes < memory - memory / 4;
    size_t most = fits ? 1 : mr_clamp(config->threads, 1, MAX_GENERATIONS);
    store->generation_count = (unsigned)mr_clamp(memory / parts / MIN_SPILLED_BYTES, 1, most);

    size_t share = memory / store->generation_count;
    store->pool_bytes =
        share - mr_min(parts * (sizeof(struct chain) + sizeof(uint64_t)), share / 2);
    /* Every part's first page is touched, so a small input gets small ones. */
    size_t data = fits ? mr_min(config->expected_bytes, store->pool_bytes) : store->pool_bytes;
    store->page_bytes = mr_clamp(data / 4 / parts, MIN_PAGE_BYTES, MAX_PAGE_BYTES);
    for (unsigned i = 0; i < store->generation_count; i++) {
        struct mr_part_generation *generation = &store->generations[i];
        if (!(generation->chains = mr_alloc(parts, sizeof *generation->chains, err)) ||
            !(generation->pool = mr_pages_map(store->pool_bytes + MR_SLACK, err))) {
            mr_part_store_free(store);
            return NULL;
        }
    }
    return store;
}

void mr_part_store_free(struct mr_part_store *store)
{
    if (!store)
        return;
    for (unsigned i = 0; i < store->generation_count; i++) {
        struct mr_part_generation *generation = &store->generations[i];
        mr_spill_close(generation->file);
        mr_pages_unmap(generation->pool, store->pool_bytes + MR_SLACK);
        mr_buffer_free(&generation->overflow);
        mr_buffer_free(&generation->pages);
        free(generation->chains);
    }
    free(store->spills);
    free(store);
}
