/* rec.h - our own record streams, as mr-format(5) specifies them. */
#pragma once

#include "format/reader.h"
#include "format/writer.h"
#include "record/encoding.h"

extern const struct mr_reader_ops mr_rec_reader;
extern const struct mr_writer_ops mr_rec_writer;

#define MR_REC_MAGIC "\x89MRK\r\n\x1a\n"
#define MR_REC_BLOCK_BYTES (64 * MR_KIB)
#define MR_REC_MAX_FRAME_BYTES (MR_MAX_RECORD_BYTES + 2 * MR_REC_BLOCK_BYTES)

enum {
    MR_REC_VERSION = 1,
    MR_REC_MAGIC_BYTES = sizeof MR_REC_MAGIC - 1,
    MR_FRAME_HEAD_BYTES = 32,
    MR_REC_END_BYTES = 24,         /* records, blocks, and the stream's size */
    MR_REC_INDEX_ENTRY_BYTES = 24, /* the same, as they stood at the end of a part */
};

enum mr_frame_type {
    MR_FRAME_HEADER = 'H',
    MR_FRAME_BLOCK = 'B',
    MR_FRAME_INDEX = 'I',
    MR_FRAME_END = 'E'
};
/* A reader passes over a tag that it does not know only if that is even. */
enum mr_rec_tag { MR_TAG_PARTIAL = 1, MR_TAG_ORDER = 2, MR_TAG_PARTS = 3 };

struct mr_frame {
    uint8_t type, codec;
    uint32_t count; /* of records; in a header, the version */
    uint32_t plain_size, stored_size;
    uint32_t number; /* how many blocks come before it in its stream, modulo 2^32 */
    uint32_t part;
};

/* Writes the head in front of a payload that is already in place. */
void mr_frame_seal(uint8_t *head, struct mr_frame frame);
/* False if the head is damaged. */
bool mr_frame_parse(const uint8_t *head, struct mr_frame *frame);
/* For a parsed head that its payload follows. */
bool mr_frame_is_intact(const uint8_t *head, struct mr_frame frame);

/* The reader's `probe_blocks`. */
ssize_t mr_rec_probe(struct mr_turn *turn, int fd, const char *name, uint64_t end,
                     struct mr_error *err);

MR_SIMD_DECLARE(uint8_t *, mr_rec_put, (const struct mr_batch *batch, uint8_t *to));
