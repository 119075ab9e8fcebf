/* join_feed.h - both inputs of a join, as chunks that are encoded, checked and ready to pair.
 * Private to join.c.
 *
 * Threads: each has its own pair of readers, and any may prepare a chunk. One at a time has the
 * lead, and only that one takes chunks.
 */
#pragma once

#include "merge/checker.h"
#include "task/join_halves.h"

enum mr_side { MR_LEFT, MR_RIGHT, MR_SIDES };

/* Offsets in a chunk's bytes. There a record is what it matches on, which compares as bytes, then
 * its half's key and value, and then, if it may need an absent left partner, its own key. */
struct mr_join_entry {
    size_t match_at;
    size_t key_at;
    uint32_t key_size;
    uint32_t value_size;
};

struct mr_join_chunk {
    size_t count;
    struct mr_buffer bytes;
    struct mr_buffer entries; /* one more than `count`, for where the last ends */
    struct mr_buffer starts;  /* a bool for each: whether it is the first of its group */

    /* Private to the feed. */
    struct mr_join_chunk *next;
    unsigned users;
};

struct mr_join_reader {
    struct mr_source *source;
    struct mr_checker *checker;
    struct mr_halves halves;
    struct mr_buffer first_key; /* of its turn, for an error */
    bool in_turn;
};

struct mr_join_feed;

/* For more than one thread a chunk is a whole turn. Those read ahead stay within `memory_bytes`. */
struct mr_join_feed *mr_join_feed_new(unsigned threads, size_t memory_bytes, struct mr_error *err);
void mr_join_feed_free(struct mr_join_feed *feed); /* accepts NULL; after every chunk's release */
/* Makes every call fail instead of waiting. The sources are for the caller to cancel. */
void mr_join_feed_cancel(struct mr_join_feed *feed);

/* Waits for the lead, preparing chunks meanwhile if `readers` is not NULL. */
MR_MUST_CHECK int mr_join_feed_take_lead(struct mr_join_feed *feed, struct mr_join_reader *readers,
                                         struct mr_error *err);
void mr_join_feed_pass_lead(struct mr_join_feed *feed);

/* Gives a side's next chunk, which is not empty, or NULL at its end. A fault in the input is
 * reported only once all the records before it have been given. */
MR_MUST_CHECK int mr_join_feed_next(struct mr_join_feed *feed, struct mr_join_reader *readers,
                                    enum mr_side side, struct mr_join_chunk **chunk,
                                    struct mr_error *err);
/* A chunk starts with one user. Both accept NULL. */
void mr_join_feed_hold(struct mr_join_feed *feed, struct mr_join_chunk *chunk);
void mr_join_feed_release(struct mr_join_feed *feed, struct mr_join_chunk *chunk);

static inline const struct mr_join_entry *mr_join_entries(const struct mr_join_chunk *chunk)
{
    return (const struct mr_join_entry *)(const void *)chunk->entries.data;
}

static inline struct mr_slice mr_join_match(const struct mr_join_chunk *chunk, size_t index)
{
    const struct mr_join_entry *entry = &mr_join_entries(chunk)[index];
    return (struct mr_slice){chunk->bytes.data + entry->match_at, entry->key_at - entry->match_at};
}

static inline struct mr_record mr_join_half(const struct mr_join_chunk *chunk, size_t index)
{
    const struct mr_join_entry *entry = &mr_join_entries(chunk)[index];
    const uint8_t *key = chunk->bytes.data + entry->key_at;
    return (struct mr_record){{key, entry->key_size}, {key + entry->key_size, entry->value_size}};
}

static inline struct mr_slice mr_join_own_key(const struct mr_join_chunk *chunk, size_t index)
{
    const struct mr_join_entry *entry = &mr_join_entries(chunk)[index];
    size_t at = entry->key_at + entry->key_size + entry->value_size;
    return (struct mr_slice){chunk->bytes.data + at, entry[1].match_at - at};
}
