/* lz4.c - bare LZ4 blocks, and the frames of the lz4 command. */
#include "stream/codec_ops.h"

#include <lz4.h>
#include <lz4frame.h>

#include "base/bytes.h"
#include "stream/library.h"

/* clang-format off */
#define FUNCTIONS(X)                                                                              \
    X(LZ4_compress_default) X(LZ4_decompress_safe) X(LZ4F_compressFrameBound)                     \
    X(LZ4F_compressFrame) X(LZ4F_createDecompressionContext) X(LZ4F_freeDecompressionContext)     \
    X(LZ4F_resetDecompressionContext) X(LZ4F_decompress) X(LZ4F_isError) X(LZ4F_getErrorName)
/* clang-format on */
MR_LIBRARY(lz4, "liblz4.so.1", FUNCTIONS)

static size_t memory_bytes(int level, size_t block_bytes)
{
    (void)level, (void)block_bytes;
    return 32 * MR_KIB;
}

static int compress_block(struct mr_coder *coder, struct mr_slice plain, struct mr_buffer *stored,
                          struct mr_error *err)
{
    (void)coder;
    int room = LZ4_COMPRESSBOUND((int)plain.size);
    if (mr_buffer_reserve(stored, (size_t)room, err) < 0)
        return -1;
    stored->size += (size_t)lz4.LZ4_compress_default(
        (const char *)plain.data, (char *)stored->data + stored->size, (int)plain.size, room);
    return 0;
}

static ssize_t decompress_block(struct mr_coder *coder, struct mr_slice stored, uint8_t *plain,
                                size_t room, struct mr_error *err)
{
    int made = stored.size > INT32_MAX
                   ? -1
                   : lz4.LZ4_decompress_safe((const char *)stored.data, (char *)plain,
                                             (int)stored.size, (int)mr_min(room, INT32_MAX));
    return made < 0 ? mr_coder_damaged(coder, "bad code or size", err) : made;
}

const struct mr_codec_ops mr_lz4_ops = {
    .load = load_lz4,
    .memory_bytes = memory_bytes,
    .compress = compress_block,
    .decompress = decompress_block,
    .max_ratio = 255,
};

static void release_frames(struct mr_coder *coder)
{
    lz4.LZ4F_freeDecompressionContext(coder->decoder);
}

static int compress_frame(struct mr_coder *coder, struct mr_slice plain, struct mr_buffer *stored,
                          struct mr_error *err)
{
    const LZ4F_preferences_t wishes = {
        .frameInfo = {.blockSizeID = LZ4F_max1MB,
                      .blockMode = LZ4F_blockIndependent,
                      .contentChecksumFlag = LZ4F_contentChecksumEnabled},
    };
    size_t room = lz4.LZ4F_compressFrameBound(plain.size, &wishes);
    if (mr_buffer_reserve(stored, room, err) < 0)
        return -1;
    size_t made =
        lz4.LZ4F_compressFrame(stored->data + stored->size, room, plain.data, plain.size, &wishes);
    if (lz4.LZ4F_isError(made))
        return mr_coder_no_memory(coder, err);
    stored->size += made;
    return 0;
}

static int decode_frame(struct mr_coder *coder, struct mr_flow *flow, struct mr_error *err)
{
    LZ4F_dctx *context = coder->decoder;
    if (!context && lz4.LZ4F_isError(lz4.LZ4F_createDecompressionContext(&context, LZ4F_VERSION)))
        return mr_coder_no_memory(coder, err);
    coder->decoder = context;
    if (!coder->in_member)
        lz4.LZ4F_resetDecompressionContext(context);
    size_t used = flow->in.size, made = flow->room;
    size_t wanted = lz4.LZ4F_decompress(context, flow->out, &made, flow->in.data, &used, NULL);
    if (lz4.LZ4F_isError(wanted))
        return mr_coder_damaged(coder, lz4.LZ4F_getErrorName(wanted), err);
    mr_flow_advance(flow, used, made);
    return wanted == 0;
}

/* The magic number, then version 1 with the reserved bits clear. */
static bool recognise_frame(struct mr_slice head)
{
    return head.size >= 4 && mr_load_le32(head.data) == 0x184d2204 &&
           (head.size < 6 || ((head.data[4] & 0xc2) == 0x40 && (head.data[5] & 0xcf) == 0x40));
}

const struct mr_codec_ops mr_lz4_frame_ops = {
    .load = load_lz4,
    .release = release_frames,
    .memory_bytes = memory_bytes,
    .compress = compress_frame,
    .decode = decode_frame,
    .recognise = recognise_frame,
    .decompressor_bytes = MR_MIB,
};
