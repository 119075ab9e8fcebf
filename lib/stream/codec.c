#include "stream/codec_ops.h"

#include <strings.h>

#include "base/memory.h"

/* Where Java's arrays end, and so the largest block of unknown size that Hadoop can have made. */
#define MAX_UNKNOWN_BYTES ((size_t)INT32_MAX)

static int copy_load(struct mr_error *err)
{
    (void)err;
    return 0;
}

static size_t copy_memory_bytes(int level, size_t block_bytes)
{
    (void)level, (void)block_bytes;
    return 0;
}

static int copy_in(struct mr_coder *coder, struct mr_slice plain, struct mr_buffer *stored,
                   struct mr_error *err)
{
    (void)coder;
    return mr_buffer_append(stored, plain.data, plain.size, err);
}

static ssize_t copy_out(struct mr_coder *coder, struct mr_slice stored, uint8_t *plain, size_t room,
                        struct mr_error *err)
{
    if (stored.size > room)
        return mr_coder_damaged(coder, "longer than its stated size", err);
    memcpy(plain, stored.data, stored.size);
    return (ssize_t)stored.size;
}

static const struct mr_codec_ops copy_ops = {
    .load = copy_load,
    .memory_bytes = copy_memory_bytes,
    .compress = copy_in,
    .decompress = copy_out,
    .max_ratio = 1,
};

static const struct {
    const char *name;
    const char *suffix;
    const struct mr_codec_ops *ops;
} codecs[] = {
    [MR_CODEC_NONE] = {"none", NULL, &copy_ops},
    [MR_CODEC_ZLIB] = {"zlib", NULL, &mr_zlib_ops},
    [MR_CODEC_ZSTD] = {"zstd", ".zst", &mr_zstd_ops},
    [MR_CODEC_LZ4] = {"lz4", NULL, &mr_lz4_ops},
    [MR_CODEC_GZIP] = {"gzip", ".gz", &mr_gzip_ops},
    [MR_CODEC_BZIP2] = {"bzip2", ".bz2", &mr_bzip2_ops},
    [MR_CODEC_SNAPPY] = {"snappy", NULL, &mr_snappy_ops},
    [MR_CODEC_LZ4_FRAME] = {"lz4", ".lz4", &mr_lz4_frame_ops},
    [MR_CODEC_HADOOP_LZ4] = {"hadoop-lz4", NULL, &mr_hadoop_frame_ops},
    [MR_CODEC_HADOOP_SNAPPY] = {"hadoop-snappy", NULL, &mr_hadoop_frame_ops},
};

const char *mr_codec_name(enum mr_codec codec)
{
    return codecs[codec].name;
}

int mr_codec_parse(const char *name, enum mr_codec *codec, struct mr_error *err)
{
    for (size_t i = 0; i < MR_COUNT_OF(codecs); i++) {
        if (strcasecmp(name, codecs[i].name) == 0) {
            *codec = (enum mr_codec)i;
            return 0;
        }
    }
    return mr_fail(err, MR_ERR_USAGE,
                   "unknown codec %s; use none, zstd, lz4, gzip, zlib, bzip2 or snappy",
                   mr_quote(name, strlen(name)).text);
}

enum mr_codec mr_codec_of_path(const char *path)
{
    const char *suffix = strrchr(path, '.');
    for (size_t i = 0; suffix && i < MR_COUNT_OF(codecs); i++)
        if (codecs[i].suffix && strcasecmp(suffix, codecs[i].suffix) == 0)
            return (enum mr_codec)i;
    return MR_CODEC_NONE;
}

enum mr_codec mr_codec_detect(struct mr_slice head)
{
    for (size_t i = 0; i < MR_COUNT_OF(codecs); i++)
        if (codecs[i].ops->recognise && codecs[i].ops->recognise(head))
            return (enum mr_codec)i;
    return MR_CODEC_NONE;
}

struct mr_coder *mr_coder_new(enum mr_codec codec, int level, struct mr_error *err)
{
    const struct mr_codec_ops *ops = codecs[codec].ops;
    struct mr_coder *coder = ops->load(err) < 0 ? NULL : mr_alloc(1, sizeof *coder, err);
    if (coder)
        *coder = (struct mr_coder){.ops = ops, .codec = codec, .level = level};
    return coder;
}

void mr_coder_free(struct mr_coder *coder)
{
    if (coder && coder->ops->release)
        coder->ops->release(coder);
    free(coder);
}

size_t mr_coder_memory_bytes(enum mr_codec codec, int level, size_t block_bytes)
{
    return codecs[codec].ops->memory_bytes(level, block_bytes);
}

size_t mr_decoder_memory_bytes(enum mr_codec codec)
{
    return codecs[codec].ops->decompressor_bytes;
}

int mr_coder_damaged(const struct mr_coder *coder, const char *cause, struct mr_error *err)
{
    const char *kind = coder->codec == MR_CODEC_NONE ? "stored" : mr_codec_name(coder->codec);
    return mr_fail(err, MR_ERR_DAMAGE, "damaged %s data: %s", kind, cause);
}

int mr_coder_no_memory(const struct mr_coder *coder, struct mr_error *err)
{
    return mr_fail(err, MR_ERR_SYSTEM, "out of memory for %s", mr_codec_name(coder->codec));
}

int mr_coder_compress(struct mr_coder *coder, struct mr_slice plain, struct mr_buffer *stored,
                      struct mr_error *err)
{
    if (plain.size > MR_CODEC_MAX_BLOCK_BYTES)
        return mr_fail(err, MR_ERR_DATA, "a block of %zu bytes is too large for %s", plain.size,
                       mr_codec_name(coder->codec));
    return coder->ops->compress(coder, plain, stored, err);
}

int mr_coder_step(struct mr_coder *coder, struct mr_flow *flow, struct mr_error *err)
{
    struct mr_flow step = *flow;
    size_t offered = step.in.size = mr_min(step.in.size, MR_CODEC_STEP_BYTES);
    step.room = mr_min(step.room, MR_CODEC_STEP_BYTES);
    int ended = coder->ops->decode(coder, &step, err);
    mr_flow_advance(flow, offered - step.in.size, (size_t)(step.out - flow->out));
    coder->in_member = ended == 0;
    return ended;
}

/* Decodes a block's members until they end (1) or the room does (0). */
static int decode_block(struct mr_coder *coder, struct mr_flow *flow, struct mr_error *err)
{
    while (coder->in_member || flow->in.size > 0) {
        struct mr_flow before = *flow;
        int ended = mr_coder_step(coder, flow, err);
        if (ended < 0)
            return -1;
        if (!ended && flow->in.size == before.in.size && flow->room == before.room)
            return flow->room == 0 ? 0 : mr_coder_damaged(coder, "it ends early", err);
    }
    return 1;
}

static int wrong_size(const struct mr_coder *coder, struct mr_error *err)
{
    return mr_coder_damaged(coder, "it is not of its stated size", err);
}

static int too_large(const struct mr_coder *coder, struct mr_error *err)
{
    return mr_coder_damaged(coder, "the block holds more than it may", err);
}

ssize_t mr_coder_decompress_within(struct mr_coder *coder, struct mr_slice stored, uint8_t *plain,
                                   size_t room, struct mr_error *err)
{
    if (coder->ops->decompress)
        return coder->ops->decompress(coder, stored, plain, room, err);
    struct mr_flow flow = {stored, plain, room};
    coder->in_member = false;
    int ended = decode_block(coder, &flow, err);
    return ended < 0 ? -1 : (ssize_t)(ended ? room - flow.room : room + 1);
}

int mr_coder_decompress(struct mr_coder *coder, struct mr_slice stored, uint8_t *plain,
                        size_t plain_size, struct mr_error *err)
{
    ssize_t made = mr_coder_decompress_within(coder, stored, plain, plain_size, err);
    return made < 0 ? -1 : (size_t)made == plain_size ? 0 : wrong_size(coder, err);
}

/* Grows the buffer as the data comes, and stops soon after it has passed `limit`. */
static int expand_stepwise(struct mr_coder *coder, struct mr_slice stored, size_t limit,
                           struct mr_buffer *plain, struct mr_error *err)
{
    size_t start = plain->size;
    struct mr_flow flow = {.in = stored};
    coder->in_member = false;
    for (int ended = 0; !ended;) {
        if (mr_buffer_reserve(plain, stored.size + 1, err) < 0)
            return -1;
        flow.out = plain->data + plain->size;
        flow.room = plain->capacity - plain->size;
        if ((ended = decode_block(coder, &flow, err)) < 0)
            return -1;
        plain->size = plain->capacity - flow.room;
        if (plain->size - start > limit)
            return too_large(coder, err);
    }
    return 0;
}

/* Tries again with more room for as long as the block overflows it. */
static int expand_whole(struct mr_coder *coder, struct mr_slice stored, size_t limit,
                        struct mr_buffer *plain, struct mr_error *err)
{
    size_t room = limit == MAX_UNKNOWN_BYTES ? 4 * stored.size + 64 : MR_MIB + 8 * stored.size;
    for (room = coder->ops->decode ? room : limit;; room *= 2) {
        if (mr_buffer_reserve(plain, mr_min(room, limit), err) < 0)
            return -1;
        room = mr_min(plain->capacity - plain->size, limit);
        ssize_t made = coder->ops->decompress(coder, stored, plain->data + plain->size, room, err);
        if (made < 0)
            return -1;
        if ((size_t)made <= room) {
            plain->size += (size_t)made;
            return 0;
        }
        if (room == limit)
            return too_large(coder, err);
    }
}

int mr_coder_expand_within(struct mr_coder *coder, struct mr_slice stored, size_t limit,
                           struct mr_buffer *plain, struct mr_error *err)
{
    limit = mr_min(limit, MAX_UNKNOWN_BYTES);
    return (coder->ops->decompress ? expand_whole : expand_stepwise)(coder, stored, limit, plain,
                                                                     err);
}

int mr_coder_expand(struct mr_coder *coder, struct mr_slice stored, size_t plain_size,
                    struct mr_buffer *plain, struct mr_error *err)
{
    const struct mr_codec_ops *ops = coder->ops;
    bool known = plain_size != MR_SIZE_UNKNOWN;
    size_t start = plain->size;
    if (known && ops->decompress && plain_size / ops->max_ratio > stored.size)
        return wrong_size(coder, err);
    if (mr_coder_expand_within(coder, stored, plain_size, plain, err) < 0)
        return -1;
    return known && plain->size - start != plain_size ? wrong_size(coder, err) : 0;
}
