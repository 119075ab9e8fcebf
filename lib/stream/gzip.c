/* gzip.c - libdeflate cannot work in steps, so gzip streams are read with ISA-L. */
#include "stream/deflate.h"

#include <isa-l/igzip_lib.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "stream/library.h"

#define FUNCTIONS(X) X(isal_inflate_init) X(isal_inflate)
MR_LIBRARY(isal, "libisal.so.2", FUNCTIONS)

/* ISA-L 2.30 forgets a gzip header's flags between calls, so we step over headers ourselves. */
enum header_part { FIXED, EXTRA_SIZE, EXTRA, NAME, COMMENT, HEADER_CRC, BODY };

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
    d->part = FIXED;
    d->done = 0;
    isal.isal_inflate_init(&d->inflate);
    d->inflate.crc_flag = ISAL_GZIP_NO_HDR_VER;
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
    /* After a bad code ISA-L 2.30 leaves avail_in 8 short, even below zero. */
    mr_flow_advance(flow, (size_t)(state->next_in - flow->in.data), flow->room - state->avail_out);
    if (result != ISAL_DECOMP_OK)
        return mr_coder_damaged(
            coder, result == ISAL_INCORRECT_CHECKSUM ? "bad checksum" : "invalid code", err);
    return state->block_state == ISAL_BLOCK_FINISH;
}

static void release(struct mr_coder *coder)
{
    mr_deflate_release(coder);
    free(coder->decoder);
}

const struct mr_codec_ops mr_gzip_ops = {
    MR_DEFLATE_BLOCK_OPS,
    .release = release,
    .decode = decode,
    .recognise = recognise,
    .decompressor_bytes = 16 * MR_KIB,
};
