/* stream.c - look-ahead over a file or a decoder.
 *
 * A compressed file is two streams: the outer one draws on a decoder, which reads the inner one.
 */
#include "stream/stream.h"

#include <assert.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "os/limits.h"
#include "stream/codec_ops.h"
#include "stream/decoder.h"
#include "stream/inlet.h"

/* Smaller reads go through the buffer; larger ones go straight to the caller's memory. */
#define READ_AHEAD_BYTES (16 * MR_KIB)
/* After a seek, the caller may want only a header before it seeks again. */
enum { GLANCE_BYTES = 64 };

struct mr_stream {
    struct mr_inlet *file;
    struct mr_stream *stored; /* the inner stream, which shares the file */
    struct mr_decoder *decoder;
    enum mr_codec codec;

    struct mr_buffer ahead;
    size_t used;     /* of `ahead` */
    uint64_t offset; /* of the next byte that the caller gets */
    bool ended, just_sought;
};

static ssize_t produce(struct mr_stream *stream, uint8_t *to, size_t size, struct mr_error *err)
{
    if (stream->ended)
        return 0;
    ssize_t got = stream->decoder ? mr_decoder_read(stream->decoder, to, size, err)
                                  : mr_inlet_read(stream->file, to, size, err);
    stream->ended = got == 0;
    return got;
}

int mr_stream_peek(struct mr_stream *stream, size_t size, struct mr_slice *ahead,
                   struct mr_error *err)
{
    struct mr_buffer *buffer = &stream->ahead;
    while (buffer->size - stream->used < size && !stream->ended) {
        if (stream->used > 0) {
            buffer->size -= stream->used;
            memmove(buffer->data, buffer->data + stream->used, buffer->size);
            stream->used = 0;
        }
        /* `size` may come from a damaged file, so memory is committed only as the bytes come. */
        size_t least = stream->just_sought ? GLANCE_BYTES : READ_AHEAD_BYTES;
        size_t step = mr_clamp(size - buffer->size, least, mr_max(buffer->size, MR_MIB));
        stream->just_sought = false;
        if (mr_buffer_reserve(buffer, step, err) < 0)
            return -1;
        for (size_t goal = buffer->size + step; buffer->size < mr_min(goal, size);) {
            ssize_t got = produce(stream, buffer->data + buffer->size, goal - buffer->size, err);
            if (got < 0)
                return -1;
            if (got == 0)
                break;
            buffer->size += (size_t)got;
        }
    }
    *ahead = mr_slice_from(mr_buffer_slice(buffer), stream->used);
    return 0;
}

void mr_stream_skip(struct mr_stream *stream, size_t size)
{
    assert(size <= stream->ahead.size - stream->used);
    stream->used += size;
    stream->offset += size;
}

ssize_t mr_stream_read(struct mr_stream *stream, void *to, size_t size, struct mr_error *err)
{
    struct mr_slice ahead;
    if (mr_stream_peek(stream, size < READ_AHEAD_BYTES ? size : 0, &ahead, err) < 0)
        return -1;
    size_t done = mr_min(size, ahead.size);
    memcpy(to, ahead.data, done);
    mr_stream_skip(stream, done);
    while (done < size) {
        ssize_t got = produce(stream, (uint8_t *)to + done, size - done, err);
        if (got < 0)
            return -1;
        if (got == 0)
            break;
        done += (size_t)got;
        stream->offset += (uint64_t)got;
    }
    return (ssize_t)done;
}

/* zstd and lz4 share a frame that only holds other programs' data; what follows it decides. */
static int detect(struct mr_stream *stream, enum mr_codec *codec, struct mr_error *err)
{
    struct mr_slice head;
    if (mr_stream_peek(stream, MR_CODEC_HEADER_BYTES, &head, err) < 0)
        return -1;
    if (mr_is_skippable_frame(head) && head.size >= 8 && mr_load_le32(head.data + 4) < MR_MIB) {
        size_t frame = 8 + (size_t)mr_load_le32(head.data + 4);
        if (mr_stream_peek(stream, frame + MR_CODEC_HEADER_BYTES, &head, err) < 0)
            return -1;
        head = mr_slice_from(head, mr_min(frame, head.size));
    }
    enum mr_codec found = mr_codec_detect(head);
    if (found != MR_CODEC_NONE)
        *codec = found;
    return 0;
}

struct mr_stream *mr_stream_open(const char *path, const struct mr_stream_config *config,
                                 struct mr_error *err)
{
    enum mr_codec codec = config->codec;
    struct mr_stream *stream = mr_alloc(1, sizeof *stream, err);
    if (!stream || !(stream->file = mr_inlet_open(path, err)) ||
        (config->detect && detect(stream, &codec, err) < 0))
        goto fail;
    if (codec == MR_CODEC_NONE)
        return stream;

    struct mr_stream *outer = mr_alloc(1, sizeof *outer, err);
    if (!outer)
        goto fail;
    *outer = (struct mr_stream){.file = stream->file, .stored = stream, .codec = codec};
    stream = outer;
    if ((outer->decoder = mr_decoder_new(outer->stored, codec, err)))
        return outer;
    mr_error_prepend(err, "%s: ", path);
fail:
    mr_stream_close(stream);
    return NULL;
}

void mr_stream_close(struct mr_stream *stream)
{
    if (stream) {
        mr_decoder_free(stream->decoder);
        mr_inlet_close(stream->file);
    }
    while (stream) {
        struct mr_stream *inner = stream->stored;
        mr_buffer_free(&stream->ahead);
        free(stream);
        stream = inner;
    }
}

void mr_stream_allow_threads(struct mr_stream *stream, unsigned threads, size_t memory_bytes)
{
    if (stream->decoder)
        mr_decoder_allow_threads(stream->decoder, threads, memory_bytes);
}

size_t mr_stream_memory_bytes(size_t memory_bytes)
{
    return memory_bytes == MR_SHARE_OF_MEMORY ? mr_limit_memory_bytes() / 128 : memory_bytes;
}

size_t mr_stream_decoder_bytes(enum mr_codec codec)
{
    switch (codec) {
    case MR_CODEC_NONE:
        return 0;
    case MR_CODEC_GZIP:
    case MR_CODEC_ZLIB:
        return 256 * MR_KIB;
    case MR_CODEC_LZ4_FRAME:
        return 8 * MR_MIB;
    default:
        return 4 * MR_MIB;
    }
}

uint64_t mr_stream_offset(const struct mr_stream *stream)
{
    return stream->offset;
}

void mr_stream_cancel(struct mr_stream *stream)
{
    mr_inlet_cancel(stream->file);
}

struct mr_stream_info mr_stream_info(const struct mr_stream *stream)
{
    const struct mr_inlet *file = stream->file;
    return (struct mr_stream_info){
        .name = file->name,
        .codec = stream->codec,
        .fd = file->regular && file->origin == 0 && !stream->decoder ? file->fd : -1,
        .file_bytes = file->size - file->origin,
        .stored_read = file->position,
    };
}

int mr_stream_seek(struct mr_stream *stream, uint64_t offset, struct mr_error *err)
{
    if (mr_stream_info(stream).fd < 0)
        return mr_fail(err, MR_ERR_USAGE, "%s: cannot seek in a pipe or a compressed file",
                       stream->file->name);
    stream->file->position = stream->offset = offset;
    stream->ahead.size = stream->used = 0;
    stream->ended = false;
    stream->just_sought = true;
    return 0;
}

int mr_stream_check_size(const struct mr_stream *stream, struct mr_error *err)
{
    return mr_inlet_check_size(stream->file, err);
}
