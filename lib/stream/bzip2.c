#include "stream/codec_ops.h"

#include <bzlib.h>

#include "base/memory.h"
#include "stream/library.h"

/* clang-format off */
#define FUNCTIONS(X)                                                                              \
    X(BZ2_bzBuffToBuffCompress) X(BZ2_bzDecompressInit) X(BZ2_bzDecompress) X(BZ2_bzDecompressEnd)
/* clang-format on */
MR_LIBRARY(bz2, "libbz2.so.1", FUNCTIONS)

enum { UNIT_BYTES = 100000 };

/* The level is the size of a block, and one larger than the data only costs memory. */
static size_t block_units(int level, size_t plain_bytes)
{
    return level == MR_LEVEL_FASTEST ? 1 : mr_min(plain_bytes / UNIT_BYTES + 1, 9);
}

static size_t memory_bytes(int level, size_t block_bytes)
{
    return (4 + 8 * block_units(level, block_bytes)) * UNIT_BYTES;
}

static void release(struct mr_coder *coder)
{
    bz2.BZ2_bzDecompressEnd(coder->decoder);
    free(coder->decoder);
}

static int compress(struct mr_coder *coder, struct mr_slice plain, struct mr_buffer *stored,
                    struct mr_error *err)
{
    unsigned size = (unsigned)(plain.size + plain.size / 100 + 600); /* the manual's bound */
    if (mr_buffer_reserve(stored, size, err) < 0)
        return -1;
    if (bz2.BZ2_bzBuffToBuffCompress((char *)stored->data + stored->size, &size,
                                     mr_flow_input(&(struct mr_flow){.in = plain}),
                                     (unsigned)plain.size,
                                     (int)block_units(coder->level, plain.size), 0, 0) != BZ_OK)
        return mr_coder_no_memory(coder, err);
    stored->size += size;
    return 0;
}

static int decode(struct mr_coder *coder, struct mr_flow *flow, struct mr_error *err)
{
    if (!coder->decoder && !(coder->decoder = mr_alloc(1, sizeof(bz_stream), err)))
        return -1;
    bz_stream *state = coder->decoder;
    if (!coder->in_member) {
        bz2.BZ2_bzDecompressEnd(state);
        if (bz2.BZ2_bzDecompressInit(state, 0, 0) != BZ_OK)
            return mr_coder_no_memory(coder, err);
    }
    state->next_in = mr_flow_input(flow);
    state->avail_in = (unsigned)flow->in.size;
    state->next_out = (char *)flow->out;
    state->avail_out = (unsigned)flow->room;
    int result = bz2.BZ2_bzDecompress(state);
    mr_flow_advance(flow, flow->in.size - state->avail_in, flow->room - state->avail_out);
    if (result == BZ_MEM_ERROR)
        return mr_coder_no_memory(coder, err);
    if (result < 0)
        return mr_coder_damaged(coder, "bad code or checksum", err);
    return result == BZ_STREAM_END;
}

/* "BZh" could start a text, so the mark of a block or of the end must follow the level. */
static bool recognise(struct mr_slice head)
{
    return head.size >= 10 && memcmp(head.data, "BZh", 3) == 0 && head.data[3] >= '1' &&
           head.data[3] <= '9' &&
           (memcmp(head.data + 4, "\x31\x41\x59\x26\x53\x59", 6) == 0 ||
            memcmp(head.data + 4, "\x17\x72\x45\x38\x50\x90", 6) == 0);
}

const struct mr_codec_ops mr_bzip2_ops = {
    .load = load_bz2,
    .release = release,
    .memory_bytes = memory_bytes,
    .compress = compress,
    .decode = decode,
    .recognise = recognise,
    .decompressor_bytes = (1 + 4 * 9) * (size_t)UNIT_BYTES,
};
