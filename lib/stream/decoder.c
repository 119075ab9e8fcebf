/* A member is decoded in steps, straight into the caller's memory, unless threads can share the
 * work: across members if those so far have been short, or else across bzip2's blocks. */
#include "stream/decoder.h"

#include <inttypes.h>

#include "base/memory.h"
#include "os/limits.h"
#include "stream/bzip2_blocks.h"
#include "stream/codec_ops.h"
#include "stream/members.h"

#define INPUT_BYTES (128 * MR_KIB)

struct mr_decoder {
    struct mr_stream *stored;
    unsigned threads;
    size_t memory_bytes;
    struct mr_coder *coder;
    struct mr_members *members;
    struct mr_bzip2_blocks *blocks;

    /* Of the latest member. */
    enum { BETWEEN, IN_STEPS, IN_BLOCKS, READY } state;
    struct mr_slice ready; /* what the caller has yet to take */
    uint64_t start, plain_bytes;
    bool is_bgzf;
};

struct mr_decoder *mr_decoder_new(struct mr_stream *stored, enum mr_codec codec,
                                  struct mr_error *err)
{
    struct mr_decoder *d = mr_alloc(1, sizeof *d, err);
    if (!d)
        return NULL;
    d->stored = stored;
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
    mr_members_free(decoder->members);
    mr_bzip2_blocks_free(decoder->blocks);
    free(decoder);
}

int mr_decoder_blame(const struct mr_stream *stored, struct mr_error *err)
{
    mr_error_prepend(err, "%s: byte %" PRIu64 ": ", mr_stream_info(stored).name,
                     mr_stream_offset(stored));
    return -1;
}

static int refuse(const struct mr_decoder *d, const char *problem, struct mr_error *err)
{
    mr_error_set(err, MR_ERR_DAMAGE, "the %s data %s", mr_codec_name(d->coder->codec), problem);
    return mr_decoder_blame(d->stored, err);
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
        return mr_decoder_blame(d->stored, err);
    if (!ended && offered == 0 && flow.room == size)
        return refuse(d, "is cut short", err);
    d->state = ended ? BETWEEN : IN_STEPS;
    return (ssize_t)(size - flow.room);
}

void mr_decoder_allow_threads(struct mr_decoder *decoder, unsigned threads, size_t memory_bytes)
{
    decoder->threads = threads;
    decoder->memory_bytes = memory_bytes;
}

/* They are looked up only for a file that can use them. */
static bool has_threads(struct mr_decoder *d)
{
    if (d->threads == MR_EVERY_CPU)
        d->threads = mr_limit_cpus();
    if (d->threads > 1)
        d->memory_bytes = mr_stream_memory_bytes(d->memory_bytes);
    return d->threads > 1;
}

/* Returns 1 if threads have decoded the next member. */
static int try_members(struct mr_decoder *d, struct mr_error *err)
{
    uint64_t offset = mr_stream_offset(d->stored);
    if (offset == 0 || !d->coder->ops->recognise || !has_threads(d))
        return 0;
    if (!d->members &&
        !(d->members = mr_members_new(d->coder->codec, d->threads, d->memory_bytes, err)))
        return -1;
    mr_members_note(d->members, offset - d->start, d->plain_bytes);
    return mr_members_next(d->members, d->stored, &d->ready, err);
}

/* A BGZF file ends with an empty member, so that a cut between two is noticed. */
static bool is_bgzf(struct mr_slice head)
{
    return head.size >= 16 && memcmp(head.data, "\x1f\x8b\x08\x04", 4) == 0 &&
           memcmp(head.data + 10, "\6\0BC\2\0", 6) == 0;
}

/* Returns 1, or 0 at the end of the file. */
static int begin_member(struct mr_decoder *d, struct mr_error *err)
{
    struct mr_slice head;
    uint64_t start = mr_stream_offset(d->stored);
    if (mr_stream_peek(d->stored, MR_CODEC_HEADER_BYTES, &head, err) < 0)
        return -1;
    if (head.size == 0 && d->is_bgzf && d->plain_bytes > 0)
        return refuse(d, "is cut short: BGZF's end block is missing", err);
    if (head.size == 0)
        return 0;
    if (!starts_member(d->coder, head))
        return refuse(d, start > 0 ? "is followed by other bytes" : "has no valid header", err);
    d->is_bgzf = is_bgzf(head);

    int decoded = try_members(d, err);
    if (decoded < 0)
        return -1;
    d->start = start;
    d->plain_bytes = 0;
    d->state = decoded ? READY : IN_STEPS;
    if (decoded || d->coder->codec != MR_CODEC_BZIP2 || !has_threads(d) ||
        mr_bzip2_blocks_affordable(d->memory_bytes) < 2)
        return 1;
    d->state = IN_BLOCKS;
    if (!d->blocks)
        d->blocks = mr_bzip2_blocks_new(d->stored, d->threads, d->memory_bytes, err);
    return d->blocks ? 1 : -1;
}

ssize_t mr_decoder_read(struct mr_decoder *d, uint8_t *to, size_t size, struct mr_error *err)
{
    ssize_t made = 0;
    while (made == 0) {
        int begun = d->state == BETWEEN ? begin_member(d, err) : 1;
        if (begun <= 0)
            return begun;
        if (d->state == IN_STEPS) {
            made = step(d, to, size, err);
            continue;
        }
        made = d->state == READY ? (ssize_t)mr_decoder_hand_over(&d->ready, to, size)
                                 : mr_bzip2_blocks_read(d->blocks, to, size, err);
        if (made == 0)
            d->state = BETWEEN;
    }
    d->plain_bytes += made > 0 ? (size_t)made : 0;
    return made;
}
