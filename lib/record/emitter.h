/* emitter.h - gather records that are made one at a time into batches for a sink.
 * Zero the struct and set `sink`. */
#pragma once

#include "base/buffer.h"
#include "record/sink.h"

struct mr_emitter {
    struct mr_sink *sink;
    size_t count;
    struct mr_buffer text; /* what the waiting records point into; it never moves under them */
    struct mr_record records[MR_BATCH_RECORDS];
};

/* The value of a record that stands for one occurrence. No other value starts there. */
extern const uint8_t mr_one_bytes[1 + MR_SLACK];
#define MR_ONE_SLICE ((struct mr_slice){mr_one_bytes, 1})

MR_MUST_CHECK int mr_emitter_flush(struct mr_emitter *out, struct mr_error *err);
MR_MUST_CHECK int mr_emitter_make_room(struct mr_emitter *out, size_t size, struct mr_error *err);
void mr_emitter_free(struct mr_emitter *out);

/* Adds a record whose bytes stay valid until the next flush. */
MR_MUST_CHECK static inline int mr_emit(struct mr_emitter *out, struct mr_slice key,
                                        struct mr_slice value, struct mr_error *err)
{
    out->records[out->count++] = (struct mr_record){key, value};
    return MR_LIKELY(out->count < MR_BATCH_RECORDS) ? 0 : mr_emitter_flush(out, err);
}

/* Room, with slack, in which to build the next record; or NULL. */
static inline uint8_t *mr_emitter_reserve(struct mr_emitter *out, size_t size, struct mr_error *err)
{
    if (MR_UNLIKELY(size >= out->text.capacity - out->text.size) &&
        mr_emitter_make_room(out, size, err) < 0)
        return NULL;
    return out->text.data + out->text.size;
}

/* Keeps the reserved bytes from `start`, where those kept so far end, up to `end`. */
static inline struct mr_slice mr_emitter_keep(struct mr_emitter *out, const uint8_t *start,
                                              const uint8_t *end)
{
    out->text.size = (size_t)(end - out->text.data);
    return (struct mr_slice){start, (size_t)(end - start)};
}

/* Adds a copy of a record, which needs no slack. */
MR_MUST_CHECK int mr_emit_copy(struct mr_emitter *out, struct mr_slice key, struct mr_slice value,
                               struct mr_error *err);
