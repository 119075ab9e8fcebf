#include "base/memory.h"
#include "base/units.h"
#include "format/rec.h"

static int append_frame(struct mr_buffer *to, struct mr_frame frame, struct mr_slice payload,
                        struct mr_error *err)
{
    if (mr_buffer_reserve(to, MR_FRAME_HEAD_BYTES + payload.size, err) < 0)
        return -1;
    frame.plain_size = frame.stored_size = (uint32_t)payload.size;
    memcpy(to->data + to->size + MR_FRAME_HEAD_BYTES, payload.data, payload.size);
    mr_frame_seal(to->data + to->size, frame);
    to->size += MR_FRAME_HEAD_BYTES + payload.size;
    return 0;
}

static int append_tag(struct mr_buffer *tags, enum mr_rec_tag tag, const char *text,
                      struct mr_error *err)
{
    if (!text)
        return 0;
    size_t size = strlen(text);
    uint8_t sizes[2 * MR_VARINT_MAX_BYTES], *end = mr_varint_put(mr_varint_put(sizes, tag), size);
    if (mr_buffer_append(tags, sizes, (size_t)(end - sizes), err) < 0)
        return -1;
    return mr_buffer_append(tags, text, size, err);
}

static int rec_open(struct mr_writer *writer, struct mr_buffer *to, struct mr_error *err)
{
    const struct mr_output_config *config = writer->config;
    if (writer->codec > MR_CODEC_LZ4)
        return mr_fail(err, MR_ERR_USAGE,
                       "record streams are compressed with zlib, zstd or lz4, not %s",
                       mr_codec_name(writer->codec));
    writer->block_bytes = MR_REC_BLOCK_BYTES;
    if (!(writer->state = mr_alloc(1, sizeof(struct mr_buffer), err)))
        return -1;

    char parts[24] = {0};
    mr_put_decimal((uint8_t *)parts, config->parts);
    struct mr_buffer tags = {0};
    int result = -1;
    if (append_tag(&tags, MR_TAG_PARTIAL, config->shape.partial, err) == 0 &&
        append_tag(&tags, MR_TAG_ORDER, config->shape.order, err) == 0 &&
        append_tag(&tags, MR_TAG_PARTS, config->parts ? parts : NULL, err) == 0 &&
        mr_buffer_append(to, MR_REC_MAGIC, MR_REC_MAGIC_BYTES, err) == 0)
        result = append_frame(to, (struct mr_frame){MR_FRAME_HEADER, .count = MR_REC_VERSION},
                              mr_buffer_slice(&tags), err);
    mr_buffer_free(&tags);
    return result;
}

static int rec_encode(const struct mr_writer *writer, const struct mr_batch *batch, size_t bytes,
                      struct mr_buffer *to, size_t *culprit, struct mr_error *err)
{
    (void)writer, (void)culprit;
    if (mr_buffer_reserve(to, bytes + batch->count * MR_RECORD_SIZES_BYTES, err) < 0)
        return -1;
    to->size = (size_t)(MR_SIMD_CALL(mr_rec_put)(batch, to->data + to->size) - to->data);
    return 0;
}

static const uint8_t *rec_skip(const struct mr_writer *writer, const uint8_t *record)
{
    (void)writer;
    uint64_t size = 0;
    record = mr_varint_get(record, record + MR_VARINT_MAX_BYTES, &size);
    record += size;
    record = mr_varint_get(record, record + MR_VARINT_MAX_BYTES, &size);
    return record + size;
}

static int rec_seal(const struct mr_writer *writer, const struct mr_block *block,
                    struct mr_coder *coder, struct mr_buffer *to, struct mr_error *err)
{
    struct mr_frame frame = {MR_FRAME_BLOCK, .count = (uint32_t)block->records,
                             .number = (uint32_t)block->number, .part = block->part};
    size_t start = to->size;
    if (coder) {
        if (mr_buffer_append(to, mr_no_bytes, MR_FRAME_HEAD_BYTES, err) < 0 ||
            mr_coder_compress(coder, block->bytes, to, err) < 0)
            return -1;
        frame.plain_size = (uint32_t)block->bytes.size;
        frame.stored_size = (uint32_t)(to->size - start - MR_FRAME_HEAD_BYTES);
        if (frame.stored_size < frame.plain_size) {
            frame.codec = (uint8_t)writer->codec;
            mr_frame_seal(to->data + start, frame);
            return 0;
        }
        to->size = start;
    }
    return append_frame(to, frame, block->bytes, err);
}

static void put_totals(uint8_t *to, struct mr_totals totals)
{
    mr_store_le64(to, totals.records);
    mr_store_le64(to + 8, totals.blocks);
    mr_store_le64(to + 16, totals.bytes);
}

static int rec_end_part(struct mr_writer *writer, struct mr_totals totals, struct mr_error *err)
{
    uint8_t entry[MR_REC_INDEX_ENTRY_BYTES];
    put_totals(entry, totals);
    return mr_buffer_append(writer->state, entry, sizeof entry, err);
}

static int rec_finish(struct mr_writer *writer, struct mr_totals totals, struct mr_buffer *to,
                      struct mr_error *err)
{
    size_t start = to->size;
    struct mr_frame frame = {MR_FRAME_INDEX, .number = (uint32_t)totals.blocks};
    if (writer->config->parts && append_frame(to, frame, mr_buffer_slice(writer->state), err) < 0)
        return -1;
    uint8_t end[MR_REC_END_BYTES];
    totals.bytes += to->size - start + MR_FRAME_HEAD_BYTES + sizeof end;
    put_totals(end, totals);
    frame.type = MR_FRAME_END;
    return append_frame(to, frame, (struct mr_slice){end, sizeof end}, err);
}

static void rec_close(struct mr_writer *writer)
{
    if (writer->state)
        mr_buffer_free(writer->state);
    free(writer->state);
}

const struct mr_writer_ops mr_rec_writer = {
    .encode = rec_encode,
    .open = rec_open,
    .skip = rec_skip,
    .seal = rec_seal,
    .end_part = rec_end_part,
    .finish = rec_finish,
    .close = rec_close,
};
