/* decoder.h - the members of a compressed file, one after another. Private to this folder. */
#pragma once

#include "base/bytes.h"
#include "stream/stream.h"

struct mr_decoder;

/* Borrows `stored`. */
struct mr_decoder *mr_decoder_new(struct mr_stream *stored, enum mr_codec codec,
                                  struct mr_error *err);
void mr_decoder_free(struct mr_decoder *decoder); /* accepts NULL */
void mr_decoder_allow_threads(struct mr_decoder *decoder, unsigned threads, size_t memory_bytes);
/* Returns at least a byte, or 0 at the end. */
MR_MUST_CHECK ssize_t mr_decoder_read(struct mr_decoder *decoder, uint8_t *to, size_t size,
                                      struct mr_error *err);

/* Puts the file and its next byte in front of the message. Returns -1. */
int mr_decoder_blame(const struct mr_stream *stored, struct mr_error *err);

/* Moves up to `size` bytes, and returns how many. */
static inline size_t mr_decoder_hand_over(struct mr_slice *ready, uint8_t *to, size_t size)
{
    size = mr_min(size, ready->size);
    memcpy(to, ready->data, size);
    *ready = mr_slice_from(*ready, size);
    return size;
}

static inline bool mr_is_skippable_frame(struct mr_slice head)
{
    return head.size >= 4 && (mr_load_le32(head.data) & ~0xfU) == 0x184d2a50;
}
