/* pick.h - find a key's text in a record. Private to this folder.
 *
 * A cursor holds a mask of the field ends among 64 bytes of the record. All keys share it, so a
 * record is scanned once, and only as far as its keys reach.
 */
#pragma once

#include "key/plan.h"
#include "record/quotes.h"

struct mr_field_cursor {
    struct mr_slice row;
    uint8_t separator;
    size_t at;     /* where the 64 bytes start */
    size_t passed; /* how many field ends it has left behind */
    uint64_t ends; /* those still ahead among the bytes */
    bool in_field; /* with blanks: the last of the bytes is not one */
    struct mr_quote_state quotes;
};

static MR_ALWAYS_INLINE bool mr_is_blank(uint8_t byte)
{
    return byte <= ' ' && ((1ULL << ' ' | 1 << '\t' | 1 << '\n') >> byte & 1);
}

static MR_ALWAYS_INLINE size_t mr_skip_blanks(struct mr_slice text, size_t at)
{
    while (at < text.size && mr_is_blank(text.data[at]))
        at++;
    return at;
}

static MR_ALWAYS_INLINE void mr_cursor_scan(struct mr_field_cursor *cursor,
                                            enum mr_splitting splitting)
{
    const uint8_t *data = cursor->row.data + cursor->at;
    uint64_t within = mr_low_bits(cursor->row.size - cursor->at);
    if (splitting == MR_SPLIT_BLANKS) {
        uint64_t blanks = mr_match64(data, ' ') | mr_match64_range(data, '\t', '\n');
        cursor->ends = blanks & (~blanks << 1 | cursor->in_field) & within;
        cursor->in_field = !(blanks >> 63);
        return;
    }
    cursor->ends = mr_match64(data, cursor->separator) & within;
    if (splitting == MR_SPLIT_QUOTED)
        cursor->ends &=
            ~mr_quoted_bytes(&cursor->quotes, mr_match64(data, '"') & within, cursor->ends, 64);
}

static MR_ALWAYS_INLINE struct mr_field_cursor
mr_cursor_start(struct mr_slice row, uint8_t separator, enum mr_splitting splitting)
{
    struct mr_field_cursor cursor = {.row = row, .separator = separator};
    mr_cursor_scan(&cursor, splitting);
    return cursor;
}

/* The end of the last field, and of any that the record lacks, is the record's. */
static MR_ALWAYS_INLINE size_t mr_field_end(struct mr_field_cursor *cursor, size_t field,
                                            enum mr_splitting splitting)
{
    if (MR_UNLIKELY(field < cursor->passed))
        *cursor = mr_cursor_start(cursor->row, cursor->separator, splitting);
    for (;; cursor->ends &= cursor->ends - 1, cursor->passed++) {
        while (MR_UNLIKELY(!cursor->ends)) {
            if (cursor->at + 64 >= cursor->row.size)
                return cursor->row.size;
            cursor->at += 64;
            mr_cursor_scan(cursor, splitting);
        }
        if (cursor->passed == field)
            return cursor->at + (size_t)__builtin_ctzll(cursor->ends);
    }
}

/* As in sort(1), the blanks before a field are part of it. */
static MR_ALWAYS_INLINE size_t mr_field_start(struct mr_field_cursor *cursor, size_t field,
                                              enum mr_splitting splitting)
{
    if (field == 0)
        return 0;
    size_t end = mr_field_end(cursor, field - 1, splitting);
    return splitting == MR_SPLIT_BLANKS ? end : mr_min(end + 1, cursor->row.size);
}

struct mr_extent {
    size_t start, end; /* the end may lie before the start */
};

/* Applies a key's offsets. Its first field starts at `fields.start` and its last at `last_start`.
 */
static MR_ALWAYS_INLINE struct mr_extent mr_trim(const struct mr_key *key, struct mr_slice text,
                                                 struct mr_extent fields, size_t last_start)
{
    if (key->modifiers & MR_KEY_BLANKS)
        fields.start = mr_skip_blanks(text, fields.start);
    fields.start = mr_min(fields.start + key->skip, text.size);
    if (key->modifiers & MR_KEY_END_BLANKS)
        last_start = mr_skip_blanks(text, last_start);
    if (key->take)
        fields.end = mr_min(last_start + key->take, text.size);
    return fields;
}

static MR_ALWAYS_INLINE struct mr_extent mr_pick_fields(struct mr_field_cursor *cursor,
                                                        const struct mr_key *key,
                                                        enum mr_splitting splitting)
{
    size_t start = mr_field_start(cursor, key->first, splitting);
    size_t end =
        key->last == MR_NO_END ? cursor->row.size : mr_field_end(cursor, key->last, splitting);
    return (struct mr_extent){start, end};
}

/* Offsets may run on into later fields, as in sort(1), but not in a table. */
static MR_ALWAYS_INLINE struct mr_extent mr_pick_extent(struct mr_field_cursor *cursor,
                                                        const struct mr_key *key, bool table,
                                                        enum mr_splitting splitting)
{
    struct mr_extent fields = mr_pick_fields(cursor, key, splitting);
    if (!key->trimmed)
        return fields;
    struct mr_slice text = {cursor->row.data, table ? fields.end : cursor->row.size};
    return mr_trim(key, text, fields, key->take ? mr_field_start(cursor, key->last, splitting) : 0);
}

static MR_ALWAYS_INLINE struct mr_slice mr_extent_of(struct mr_slice text, struct mr_extent extent)
{
    return (struct mr_slice){text.data + extent.start,
                             mr_max(extent.start, extent.end) - extent.start};
}

/* The text of any key, without its quotes, in the record or in `scratch`. Not for the hot loop. */
MR_MUST_CHECK int mr_pick(const struct mr_order_plan *plan, const struct mr_key *key,
                          struct mr_slice record, struct mr_buffer *scratch, struct mr_slice *text,
                          struct mr_error *err);
