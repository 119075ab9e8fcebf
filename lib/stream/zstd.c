#include "stream/codec_ops.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "base/bytes.h"
#include "stream/library.h"

/* clang-format off */
#define FUNCTIONS(X)                                                                              \
    X(ZSTD_createCCtx) X(ZSTD_freeCCtx) X(ZSTD_CCtx_setParameter) X(ZSTD_compress2)               \
    X(ZSTD_createDCtx) X(ZSTD_freeDCtx) X(ZSTD_DCtx_reset) X(ZSTD_decompressDCtx)                 \
    X(ZSTD_decompressStream) X(ZSTD_getErrorCode) X(ZSTD_getErrorName)
/* clang-format on */
MR_LIBRARY(zstd, "libzstd.so.1", FUNCTIONS)

static size_t memory_bytes(int level, size_t block_bytes)
{
    size_t tables = level == MR_LEVEL_FASTEST ? 128 * MR_KIB : 768 * MR_KIB;
    return tables + 5 * mr_min(block_bytes, ZSTD_BLOCKSIZE_MAX);
}

static void release(struct mr_coder *coder)
{
    zstd.ZSTD_freeCCtx(coder->compressor);
    zstd.ZSTD_freeDCtx(coder->decompressor);
}

static int check(const struct mr_coder *coder, size_t result, struct mr_error *err)
{
    switch (zstd.ZSTD_getErrorCode(result)) {
    case ZSTD_error_no_error:
        return 0;
    case ZSTD_error_memory_allocation:
        return mr_coder_no_memory(coder, err);
    case ZSTD_error_frameParameter_windowTooLarge:
        return mr_fail(err, MR_ERR_DATA,
                       "the zstd window is over 128 MiB; read it through zstd -dc --long=31");
    default:
        return mr_coder_damaged(coder, zstd.ZSTD_getErrorName(result), err);
    }
}

static int compress(struct mr_coder *coder, struct mr_slice plain, struct mr_buffer *stored,
                    struct mr_error *err)
{
    if (!coder->compressor) {
        if (!(coder->compressor = zstd.ZSTD_createCCtx()))
            return mr_coder_no_memory(coder, err);
        zstd.ZSTD_CCtx_setParameter(coder->compressor, ZSTD_c_compressionLevel, coder->level);
        zstd.ZSTD_CCtx_setParameter(coder->compressor, ZSTD_c_checksumFlag, 1);
    }
    size_t room = ZSTD_COMPRESSBOUND(plain.size);
    if (mr_buffer_reserve(stored, room, err) < 0)
        return -1;
    size_t made = zstd.ZSTD_compress2(coder->compressor, stored->data + stored->size, room,
                                      plain.data, plain.size);
    if (check(coder, made, err) < 0)
        return -1;
    stored->size += made;
    return 0;
}

static int need_decompressor(struct mr_coder *coder, struct mr_error *err)
{
    if (!coder->decompressor && !(coder->decompressor = zstd.ZSTD_createDCtx()))
        return mr_coder_no_memory(coder, err);
    return 0;
}

static ssize_t decompress(struct mr_coder *coder, struct mr_slice stored, uint8_t *plain,
                          size_t room, struct mr_error *err)
{
    if (need_decompressor(coder, err) < 0)
        return -1;
    size_t made =
        zstd.ZSTD_decompressDCtx(coder->decompressor, plain, room, stored.data, stored.size);
    if (zstd.ZSTD_getErrorCode(made) == ZSTD_error_dstSize_tooSmall)
        return (ssize_t)room + 1;
    return check(coder, made, err) < 0 ? -1 : (ssize_t)made;
}

static int decode(struct mr_coder *coder, struct mr_flow *flow, struct mr_error *err)
{
    if (need_decompressor(coder, err) < 0)
        return -1;
    if (!coder->in_member)
        zstd.ZSTD_DCtx_reset(coder->decompressor, ZSTD_reset_session_only);
    ZSTD_inBuffer in = {flow->in.data, flow->in.size, 0};
    ZSTD_outBuffer out = {flow->out, flow->room, 0};
    size_t wanted = zstd.ZSTD_decompressStream(coder->decompressor, &out, &in);
    mr_flow_advance(flow, in.pos, out.pos);
    return check(coder, wanted, err) < 0 ? -1 : wanted == 0;
}

static bool recognise(struct mr_slice head)
{
    const uint8_t reserved = 0x08;
    return head.size >= 4 && mr_load_le32(head.data) == ZSTD_MAGICNUMBER &&
           (head.size == 4 || (head.data[4] & reserved) == 0);
}

const struct mr_codec_ops mr_zstd_ops = {
    .load = load_zstd,
    .release = release,
    .memory_bytes = memory_bytes,
    .compress = compress,
    .decompress = decompress,
    .decode = decode,
    .max_ratio = ZSTD_BLOCKSIZE_MAX / 4, /* a run of one byte */
    .recognise = recognise,
    .decompressor_bytes = 192 * MR_KIB,
};
