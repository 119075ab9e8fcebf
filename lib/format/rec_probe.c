/* A few records from anywhere in a record file. The next block is found by its head's own check,
 * and no more of it is read than is needed. What looks like a head may be data: a probe may err. */
#include "format/rec.h"
#include "os/io.h"

#define STEP_BYTES (16 * MR_KIB)
#define SEARCH_BYTES (MR_REC_BLOCK_BYTES + STEP_BYTES)
#define GLANCE_BYTES (4 * MR_KIB)
#define LONGEST_BLOCK_BYTES (4 * MR_REC_BLOCK_BYTES)

struct probe {
    struct mr_turn *turn;
    int fd;
    const char *name;
};

/* Replaces the turn's bytes by up to `size` from its offset. */
static int load(struct probe probe, size_t size, struct mr_error *err)
{
    struct mr_buffer *bytes = &probe.turn->bytes;
    bytes->size = 0;
    if (mr_buffer_reserve(bytes, size, err) < 0)
        return -1;
    ssize_t got = mr_pread_full(probe.fd, bytes->data, size, probe.turn->offset, probe.name, err);
    bytes->size = got < 0 ? 0 : (size_t)got;
    return got < 0 ? -1 : 0;
}

/* Moves the turn's offset to the payload of the next block: 1, or 0 if none starts before `end`. */
static int find_block(struct probe probe, uint64_t end, struct mr_frame *frame,
                      struct mr_error *err)
{
    struct mr_turn *turn = probe.turn;
    for (; turn->offset < end; turn->offset += STEP_BYTES) {
        if (load(probe, STEP_BYTES + MR_FRAME_HEAD_BYTES, err) < 0)
            return -1;
        if (turn->bytes.size <= MR_FRAME_HEAD_BYTES)
            break;
        const uint8_t *at = turn->bytes.data, *last = at + turn->bytes.size - MR_FRAME_HEAD_BYTES;
        for (; (at = memchr(at, MR_FRAME_BLOCK, (size_t)(last - at))); at++) {
            if (at[1] <= MR_CODEC_LZ4 && mr_frame_parse(at, frame)) {
                turn->offset += (size_t)(at - turn->bytes.data) + MR_FRAME_HEAD_BYTES;
                return 1;
            }
        }
    }
    return 0;
}

/* Those of the first `size` stored bytes of the block. */
static ssize_t read_records(struct probe probe, struct mr_frame frame, size_t size,
                            struct mr_error *err)
{
    struct mr_turn *turn = probe.turn;
    if (load(probe, size, err) < 0)
        return -1;
    struct mr_slice plain = mr_buffer_slice(&turn->bytes);
    if (frame.codec != MR_CODEC_NONE) {
        turn->scratch.size = 0;
        if (mr_turn_use_codec(turn, frame.codec, err) < 0 ||
            mr_coder_expand(turn->coder, plain, frame.plain_size, &turn->scratch, err) < 0)
            return -1;
        plain = mr_buffer_slice(&turn->scratch);
    }
    ssize_t count = 0;
    for (const uint8_t *at = plain.data, *end = at + plain.size;
         count < MR_BATCH_RECORDS && at < end &&
         (at = mr_record_get(at, end, &turn->records[count]));)
        count++;
    return count;
}

ssize_t mr_rec_probe(struct mr_turn *turn, int fd, const char *name, uint64_t end,
                     struct mr_error *err)
{
    struct probe probe = {turn, fd, name};
    struct mr_frame frame;
    int found = find_block(probe, mr_min(end, turn->offset + SEARCH_BYTES), &frame, err);
    if (found <= 0)
        return found;
    ssize_t count = 0;
    if (frame.codec == MR_CODEC_NONE)
        count = read_records(probe, frame, mr_min(frame.stored_size, GLANCE_BYTES), err);
    if (count == 0 && frame.plain_size <= LONGEST_BLOCK_BYTES)
        count = read_records(probe, frame, frame.stored_size, err);
    return count;
}
