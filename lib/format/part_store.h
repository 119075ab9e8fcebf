/* part_store.h - encoded records, kept by part in memory and in spill files.
 * Private to this folder.
 *
 * Order:   any number of reserve and filled, then read with cursors.
 * Threads: any number. A part holds its bytes in the order in which their room was reserved.
 */
#pragma once

#include "record/sink.h"
#include "spill/spill.h"

struct mr_part_store;
struct mr_part_generation;

struct mr_part_store_config {
    uint32_t parts;
    unsigned threads;
    size_t memory_bytes;
    uint64_t expected_bytes; /* 0 if unknown */
    struct mr_spill_config spill;
};

struct mr_part_store *mr_part_store_new(const struct mr_part_store_config *config,
                                        struct mr_error *err);
void mr_part_store_free(struct mr_part_store *store); /* accepts NULL */
/* Makes a reservation that waits for memory fail. */
void mr_part_store_cancel(struct mr_part_store *store);

struct mr_part_room {
    uint8_t *at; /* there is no slack to write to */
    size_t bytes;
};

/* Sets rooms[part].at for each of the `count` parts listed. The caller fills all the rooms with
 * whole records, and then hands back what this returns. */
struct mr_part_generation *mr_part_store_reserve(struct mr_part_store *store, const uint32_t *parts,
                                                 size_t count, struct mr_part_room *rooms,
                                                 struct mr_error *err);
/* May spill. */
MR_MUST_CHECK int mr_part_store_filled(struct mr_part_store *store,
                                       struct mr_part_generation *generation,
                                       struct mr_spiller *spiller, struct mr_error *err);

/* About a turn's worth of one part: frames of a spill file, or pages. */
struct mr_part_extent {
    struct mr_spill_file *file;
    uint64_t frames[2];
    uint32_t part, page, page_count;
    bool ends_part;
};

/* About the most that replaying one has to hold at a time. */
size_t mr_part_store_extent_bytes(const struct mr_part_store *store);

/* Serves one thread at a time. To start at a part, set that and zero the rest. */
struct mr_part_cursor {
    uint32_t part;
    uint32_t page;
    size_t spills_begun;
    uint64_t frames[2];
};

/* After an extent that ends its part, the cursor is at the next part. */
MR_MUST_CHECK int mr_part_store_next(const struct mr_part_store *store,
                                     struct mr_part_cursor *cursor, struct mr_part_extent *extent,
                                     struct mr_error *err);
MR_MUST_CHECK int mr_part_store_replay(const struct mr_part_store *store,
                                       struct mr_part_extent extent, struct mr_spiller *spiller,
                                       struct mr_buffer *scratch, struct mr_sink *sink,
                                       struct mr_error *err);
