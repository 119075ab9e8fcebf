/* deflate.c - gzip and zlib.
 *
 * libdeflate codes whole blocks. It cannot work in steps, so streams are read with ISA-L. Both
 * take less than half of zlib's time.
 */
#include "stream/codec_ops.h"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "stream/library.h"

/* clang-format off */
#define BLOCK_FUNCTIONS(X)                                                                        \
    X(libdeflate_alloc_compressor) X(libdeflate_free_compressor)                                  \
    X(libdeflate_alloc_decompressor) X(libdeflate_free_decompressor)                              \
    X(libdeflate_gzip_compress) X(libdeflate_zlib_compress) X(libdeflate_gzip_compress_bound)     \
    X(libdeflate_gzip_decompress_ex) X(libdeflate_zlib_decompress_ex)
#define STREAM_FUNCTIONS(X) X(isal_inflate_init) X(isal_inflate)
/* clang-format on */
MR_LIBRARY(blocks, "libdeflate.so.0", BLOCK_FUNCTIONS)
MR_LIBRARY(isal, "libisal.so.2", STREAM_FUNCTIONS)

enum {
    DEFAULT_LEVEL = 4,
    MAX_RATIO = 1032, /* 258 bytes for two bits */
};

static size_t memory_bytes(int level, size_t block_bytes)
{
    (void)block_bytes;
    return level == MR_LEVEL_FASTEST ? 256 * MR_KIB : 768 * MR_KIB;
}

static void release(struct mr_coder *coder)
{
    blocks.libdeflate_free_compressor(coder->compressor);
    blocks.libdeflate_free_decompressor(coder->decompressor);
    free(coder->decoder);
}

static int compress(struct mr_coder *coder, struct mr_slice plain, struct mr_buffer *stored,
                    struct mr_error *err)
{
    int level = coder->level == MR_LEVEL_DEFAULT ? DEFAULT_LEVEL : coder->level;
    if (!coder->compressor && !(coder->compressor = blocks.libdeflate_alloc_compressor(level)))
        return mr_coder_no_memory(coder, err);
    size_t room = blocks.libdeflate_gzip_compress_bound(coder->compressor, plain.size);
    if (mr_buffer_reserve(stored, room, err) < 0)
        return -1;
    stored->size += (coder->codec == MR_CODEC_GZIP ? blocks.libdeflate_gzip_compress
                                                   : blocks.libdeflate_zlib_compress)(
        coder->compressor, plain.data, plain.size, stored->data + stored->size, room);
    return 0;
}

static ssize_t decompress(struct mr_coder *coder, struct mr_slice stored, uint8_t *plain,
                          size_t room, struct mr_error *err)
{
    if (!coder->decompressor && !(coder->decompressor = blocks.libdeflate_alloc_decompressor()))
        return mr_coder_no_memory(coder, err);
    size_t used, made;
    enum libdeflate_result result =
        (coder->codec == MR_CODEC_GZIP ? blocks.libdeflate_gzip_decompress_ex
                                       : blocks.libdeflate_zlib_decompress_ex)(
            coder->decompressor, stored.data, stored.size, plain, room, &used, &made);
    if (result != LIBDEFLATE_SUCCESS || used != stored.size)
        return mr_coder_damaged(coder, "bad code, size or checksum", err);
    return (ssize_t)made;
}

/* ISA-L 2.30 forgets a gzip header's flags between calls, so we step over headers ourselves. */
enum header_part {
    FIXED,
    EXTRA_SIZE,
    EXTRA,
    NAME,
    COMMENT,
    HEADER_CRC,
    BODY
};

struct decoder {
    enum header_part part;
    size_t done;       /* of this part */
    uint8_t fixed[12]; /* and the size of the extra field */
    struct inflate_state inflate;
};

static bool recognise(struct mr_slice head)
{
    return head.size >= 3 && memcmp(head.data, "\x1f\x8b\x08", 3) == 0 &&
           (head.size == 3 || (head.data[3] & 0xe0) == 0);
}

/* Takes one byte of the current part, and says whether it was the last. */
static bool ends_part(struct decoder *d, uint8_t byte)
{
    size_t at = d->done++;
    switch (d->part) {
    case FIXED:
        d->fixed[at] = byte;
        return d->done == 10;
    case EXTRA_SIZE:
        d->fixed[10 + at] = byte;
        return d->done == 2;
    case EXTRA:
        return d->done == mr_load_le16(d->fixed + 10);
    case HEADER_CRC:
        return d->done == 2;
    default:
        return byte == '\0';
    }
}

static bool has_part(const struct decoder *d)
{
    static const uint8_t flag[] = {
        [EXTRA_SIZE] = 4, [EXTRA] = 4, [NAME] = 8, [COMMENT] = 16, [HEADER_CRC] = 2,
    };
    return d->part == BODY ||
           (d->fixed[3] & flag[d->part] && (d->part != EXTRA || mr_load_le16(d->fixed + 10) > 0));
}

static int skip_header(struct mr_coder *coder, struct mr_flow *flow, struct mr_error *err)
{
    struct decoder *d = coder->decoder;
    for (; d->part != BODY && flow->in.size > 0; mr_flow_advance(flow, 1, 0)) {
        if (!ends_part(d, flow->in.data[0]))
            continue;
        if (!recognise((struct mr_slice){d->fixed, sizeof d->fixed}))
            return mr_coder_damaged(coder, "bad header", err);
        d->done = 0;
        do
            d->part++;
        while (!has_part(d));
    }
    return 0;
}

static int begin_member(struct mr_coder *coder, struct mr_error *err)
{
    if (!coder->decoder &&
        (load_isal(err) < 0 || !(coder->decoder = mr_alloc(1, sizeof(struct decoder), err))))
        return -1;
    struct decoder *d = coder->decoder;
    bool gzip = coder->codec == MR_CODEC_GZIP;
    d->part = gzip ? FIXED : BODY;
    d->done = 0;
    isal.isal_inflate_init(&d->inflate);
    d->inflate.crc_flag = gzip ? ISAL_GZIP_NO_HDR_VER : ISAL_ZLIB;
    return 0;
}

static int decode(struct mr_coder *coder, struct mr_flow *flow, struct mr_error *err)
{
    if ((!coder->in_member && begin_member(coder, err) < 0) || skip_header(coder, flow, err) < 0)
        return -1;
    struct decoder *d = coder->decoder;
    if (d->part != BODY)
        return 0;
    struct inflate_state *state = &d->inflate;
    state->next_in = mr_flow_input(flow);
    state->avail_in = (uint32_t)flow->in.size;
    state->next_out = flow->out;
    state->avail_out = (uint32_t)flow->room;
    int result = isal.isal_inflate(state);
    mr_flow_advance(flow, flow->in.size - state->avail_in, flow->room - state->avail_out);
    if (result != ISAL_DECOMP_OK)
        return mr_coder_damaged(
            coder, result == ISAL_INCORRECT_CHECKSUM ? "bad checksum" : "invalid code", err);
    return state->block_state == ISAL_BLOCK_FINISH;
}

#define SHARED_OPS                                                                               \
    .load = load_blocks, .release = release, .memory_bytes = memory_bytes, .compress = compress, \
    .decompress = decompress, .decode = decode, .max_ratio = MAX_RATIO

const struct mr_codec_ops mr_zlib_ops = {SHARED_OPS};
const struct mr_codec_ops mr_gzip_ops = {SHARED_OPS, .recognise = recognise};
