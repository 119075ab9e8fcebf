#include "stream/decoder.h"

#include <inttypes.h>

#include "base/memory.h"
#include "stream/bgzf.h"
#include "stream/codec_ops.h"

#define INPUT_BYTES (128 * MR_KIB)

struct mr_decoder {
    struct mr_stream *stored;
    struct mr_stream_config config;
    struct mr_coder *coder;

    struct mr_bgzf *bgzf;
    struct mr_slice ready; /* what it has decoded and the caller has yet to take */
    bool unfinished; /* the latest member was a BGZF block, and not the one that ends a file */
};

struct mr_decoder *mr_decoder_new(struct mr_stream *stored, enum mr_codec codec,
                                  const struct mr_stream_config *config, struct mr_error *err)
{
    struct mr_decoder *d = mr_alloc(1, sizeof *d, err);
    if (!d)
        return NULL;
    *d = (struct mr_decoder){.stored = stored, .config = *config};
    if ((d->coder = mr_coder_new(codec, MR_LEVEL_DEFAULT, err)))
        return d;
    free(d);
    return NULL;
}

void mr_decoder_free(struct mr_decoder *decoder)
{
    if (!decoder)
        return;
    mr_coder_free(decoder->coder);
    mr_bgzf_free(decoder->bgzf);
    free(decoder);
}

static int blame(const struct mr_decoder *d, struct mr_error *err)
{
    mr_error_prepend(err, "%s: byte %" PRIu64 ": ", mr_stream_info(d->stored).name,
                     mr_stream_offset(d->stored));
    return -1;
}

static int refuse(const struct mr_decoder *d, const char *problem, struct mr_error *err)
{
    mr_error_set(err, MR_ERR_DAMAGE, "the %s data %s", mr_codec_name(d->coder->codec), problem);
    return blame(d, err);
}

static bool starts_member(const struct mr_coder *coder, struct mr_slice head)
{
    return !coder->ops->recognise || coder->ops->recognise(head) ||
           (mr_is_skippable_frame(head) &&
            (coder->codec == MR_CODEC_ZSTD || coder->codec == MR_CODEC_LZ4_FRAME));
}

static ssize_t step(struct mr_decoder *d, uint8_t *to, size_t size, struct mr_error *err)
{
    struct mr_flow flow = {.room = size};
    flow.out = to;
    if (mr_stream_peek(d->stored, 0, &flow.in, err) < 0 ||
        (flow.in.size == 0 && mr_stream_peek(d->stored, INPUT_BYTES, &flow.in, err) < 0))
        return -1;
    size_t offered = flow.in.size;
    int ended = mr_coder_step(d->coder, &flow, err);
    mr_stream_skip(d->stored, offered - flow.in.size);
    if (ended < 0)
        return blame(d, err);
    if (!ended && offered == 0 && flow.room == size)
        return refuse(d, "is cut short", err);
    d->unfinished = false;
    return (ssize_t)(size - flow.room);
}

static int read_bgzf(struct mr_decoder *d, struct mr_error *err)
{
    if (!d->bgzf && !(d->bgzf = mr_bgzf_new(&d->config, err)))
        return -1;
    return mr_bgzf_read(d->bgzf, d->stored, &d->ready, &d->unfinished, err);
}

ssize_t mr_decoder_read(struct mr_decoder *d, uint8_t *to, size_t size, struct mr_error *err)
{
    while (d->ready.size == 0) {
        if (!d->coder->in_member) {
            struct mr_slice head;
            if (mr_stream_peek(d->stored, MR_CODEC_HEADER_BYTES, &head, err) < 0)
                return -1;
            if (head.size == 0 && d->unfinished)
                return refuse(d, "is cut short: BGZF's end block is missing", err);
            if (head.size == 0)
                return 0;
            if (!starts_member(d->coder, head))
                return refuse(d,
                              mr_stream_offset(d->stored) > 0 ? "is followed by other bytes"
                                                              : "has no valid header",
                              err);
            int blocks = d->coder->codec == MR_CODEC_GZIP && mr_bgzf_block_bytes(head) > 0
                             ? read_bgzf(d, err)
                             : 0;
            if (blocks < 0)
                return -1;
            if (blocks > 0)
                continue;
        }
        ssize_t made = step(d, to, size, err);
        if (made != 0)
            return made;
    }
    size = mr_min(size, d->ready.size);
    memcpy(to, d->ready.data, size);
    d->ready = mr_slice_from(d->ready, size);
    return (ssize_t)size;
}
