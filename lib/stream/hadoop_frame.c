/* hadoop_frame.c - the framing that Hadoop puts around bare snappy and LZ4 blocks.
 *
 * A frame is its plain size, then chunks until they add up to that. A chunk is its stored size,
 * then a block. Sizes are 32 bits, big-endian. There is no checksum.
 */
#include "stream/codec_ops.h"

#include "base/bytes.h"
#include "base/memory.h"

/* Even when it grows, a chunk this long fits the 256 KiB that Hadoop decompresses from. */
#define CHUNK_BYTES (192 * MR_KIB)

struct frames {
    struct mr_coder *blocks;
    size_t frame_left;       /* plain bytes that its chunks have yet to give */
    struct mr_buffer stored; /* the frame's size or the chunk, as far as it has come */
    struct mr_buffer plain;
    size_t plain_taken;
};

static int load(struct mr_error *err)
{
    (void)err;
    return 0;
}

static size_t memory_bytes(int level, size_t block_bytes)
{
    return mr_coder_memory_bytes(MR_CODEC_SNAPPY, level, block_bytes);
}

static void release(struct mr_coder *coder)
{
    struct frames *f = coder->decoder;
    if (!f)
        return;
    mr_coder_free(f->blocks);
    mr_buffer_free(&f->stored);
    mr_buffer_free(&f->plain);
    free(f);
}

static struct frames *frames_of(struct mr_coder *coder, struct mr_error *err)
{
    if (!coder->decoder && !(coder->decoder = mr_alloc(1, sizeof(struct frames), err)))
        return NULL;
    struct frames *f = coder->decoder;
    if (!f->blocks)
        f->blocks =
            mr_coder_new(coder->codec == MR_CODEC_HADOOP_LZ4 ? MR_CODEC_LZ4 : MR_CODEC_SNAPPY,
                         coder->level, err);
    return f->blocks ? f : NULL;
}

static int compress(struct mr_coder *coder, struct mr_slice plain, struct mr_buffer *stored,
                    struct mr_error *err)
{
    struct frames *f = frames_of(coder, err);
    if (!f)
        return -1;
    do {
        struct mr_slice chunk = {plain.data, mr_min(plain.size, CHUNK_BYTES)};
        size_t start = stored->size;
        if (mr_buffer_append(stored, mr_no_bytes, chunk.size > 0 ? 8 : 4, err) < 0)
            return -1;
        if (chunk.size == 0)
            break;
        if (mr_coder_compress(f->blocks, chunk, stored, err) < 0)
            return -1;
        mr_store_be32(stored->data + start, (uint32_t)chunk.size);
        mr_store_be32(stored->data + start + 4, (uint32_t)(stored->size - start - 8));
        plain = mr_slice_from(plain, chunk.size);
    } while (plain.size > 0);
    return 0;
}

/* Collects input until `stored` has `size` bytes (1) or the input is used up (0). */
static int gather(struct frames *f, struct mr_flow *flow, size_t size, struct mr_error *err)
{
    size_t taken = f->stored.size < size ? mr_min(size - f->stored.size, flow->in.size) : 0;
    if (mr_buffer_append(&f->stored, flow->in.data, taken, err) < 0)
        return -1;
    mr_flow_advance(flow, taken, 0);
    return f->stored.size >= size;
}

/* Reads a frame's size or a chunk, whichever is due. Returns as `gather` does. */
static int read_piece(struct frames *f, struct mr_flow *flow, struct mr_error *err)
{
    int whole = gather(f, flow, 4, err);
    if (whole <= 0)
        return whole;
    size_t size = mr_load_be32(f->stored.data);
    if (f->frame_left == 0) {
        f->frame_left = size;
    } else {
        if ((whole = gather(f, flow, 4 + size, err)) <= 0)
            return whole;
        size_t room = mr_min(f->frame_left, size * f->blocks->ops->max_ratio);
        f->plain.size = f->plain_taken = 0;
        if (mr_buffer_reserve(&f->plain, room, err) < 0)
            return -1;
        ssize_t made = f->blocks->ops->decompress(
            f->blocks, (struct mr_slice){f->stored.data + 4, size}, f->plain.data, room, err);
        if (made < 0)
            return -1;
        f->plain.size = (size_t)made;
        f->frame_left -= (size_t)made;
    }
    f->stored.size = 0;
    return 1;
}

static int decode(struct mr_coder *coder, struct mr_flow *flow, struct mr_error *err)
{
    struct frames *f = frames_of(coder, err);
    if (!f)
        return -1;
    if (!coder->in_member)
        f->frame_left = f->stored.size = f->plain.size = f->plain_taken = 0;
    for (;;) {
        int whole = f->plain_taken < f->plain.size ? 1 : read_piece(f, flow, err);
        if (whole <= 0)
            return whole;
        size_t given = mr_min(f->plain.size - f->plain_taken, flow->room);
        memcpy(flow->out, mr_buffer_slice(&f->plain).data + f->plain_taken, given);
        mr_flow_advance(flow, 0, given);
        f->plain_taken += given;
        if (f->plain_taken < f->plain.size)
            return 0;
        if (f->frame_left == 0)
            return 1;
    }
}

const struct mr_codec_ops mr_hadoop_frame_ops = {
    .load = load,
    .release = release,
    .memory_bytes = memory_bytes,
    .compress = compress,
    .decode = decode,
};
