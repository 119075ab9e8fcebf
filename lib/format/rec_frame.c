#include "base/hash.h"
#include "format/rec.h"

enum { FIELDS_BYTES = 24 };

/* Of the head's fields, with its own check as zero. */
static uint64_t head_hash(const uint8_t *head)
{
    uint8_t fields[FIELDS_BYTES];
    memcpy(fields, head, sizeof fields);
    mr_store_le16(fields + 2, 0);
    return mr_hash(fields, sizeof fields, 0);
}

static uint64_t checksum(const uint8_t *head, struct mr_frame frame)
{
    return mr_hash(head + MR_FRAME_HEAD_BYTES, frame.stored_size, 0) ^ head_hash(head);
}

void mr_frame_seal(uint8_t *head, struct mr_frame frame)
{
    head[0] = frame.type;
    head[1] = frame.codec;
    mr_store_le32(head + 4, frame.count);
    mr_store_le32(head + 8, frame.plain_size);
    mr_store_le32(head + 12, frame.stored_size);
    mr_store_le32(head + 16, frame.number);
    mr_store_le32(head + 20, frame.part);
    mr_store_le16(head + 2, (uint16_t)head_hash(head));
    mr_store_le64(head + FIELDS_BYTES, checksum(head, frame));
}

bool mr_frame_parse(const uint8_t *head, struct mr_frame *frame)
{
    *frame = (struct mr_frame){head[0],
                               head[1],
                               mr_load_le32(head + 4),
                               mr_load_le32(head + 8),
                               mr_load_le32(head + 12),
                               mr_load_le32(head + 16),
                               mr_load_le32(head + 20)};
    return mr_load_le16(head + 2) == (uint16_t)head_hash(head) &&
           frame->plain_size <= MR_REC_MAX_FRAME_BYTES && frame->stored_size <= frame->plain_size &&
           frame->codec <= (frame->type == MR_FRAME_BLOCK ? MR_CODEC_LZ4 : MR_CODEC_NONE) &&
           (frame->codec != MR_CODEC_NONE || frame->stored_size == frame->plain_size);
}

bool mr_frame_is_intact(const uint8_t *head, struct mr_frame frame)
{
    return mr_load_le64(head + FIELDS_BYTES) == checksum(head, frame);
}
