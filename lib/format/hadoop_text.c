#include "format/hadoop_text.h"

#include "base/memory.h"
#include "base/simd.h"
#include "base/units.h"
#include "format/cutter.h"
#include "format/java.h"
#include "format/seq_header.h"

#define BOM "\xef\xbb\xbf"

enum {
    OFFSET_BYTES = 20 /* in decimal */
};

/* Hadoop's own containers have no header, so only the suffix tells. */
static struct mr_stream *open_stream(const char *path, const struct mr_stream_config *config,
                                     struct mr_error *err)
{
    const struct mr_hadoop_codec *codec = mr_hadoop_codec_of_path(path);
    struct mr_stream_config with_codec = *config;
    with_codec.codec = codec ? codec->codec : MR_CODEC_NONE;
    return mr_stream_open(path, &with_codec, err);
}

static int text_open(struct mr_file *file, const struct mr_file *first, struct mr_error *err)
{
    (void)first;
    file->state = mr_alloc(1, sizeof(uint64_t), err); /* where Hadoop's latest split ends */
    return file->state ? mr_file_enter_piece(file, err) : -1;
}

/* Takes the first line off `text`, unless its end is not there, or may be a part of CRLF. */
static MR_ALWAYS_INLINE bool take_line(struct mr_slice *text, const char *delimiter, bool is_last,
                                       struct mr_slice *line)
{
    size_t size = 0, ending = 1;
    if (MR_UNLIKELY(delimiter)) {
        ending = strlen(delimiter);
        const uint8_t *end = memmem(text->data, text->size, delimiter, ending);
        size = end ? (size_t)(end - text->data) : text->size;
    } else {
        for (uint64_t ends = 0; !ends && size < text->size;) {
            ends = mr_match64(text->data + size, '\n') | mr_match64(text->data + size, '\r');
            size += ends ? (size_t)__builtin_ctzll(ends) : 64;
        }
        if (size < text->size && text->data[size] == '\r')
            ending += size + 1 == text->size || text->data[size + 1] == '\n';
    }
    if (size + ending > text->size && (!is_last || text->size == 0))
        return false;
    *line = (struct mr_slice){text->data, mr_min(size, text->size)};
    *text = mr_slice_from(*text, mr_min(size + ending, text->size));
    return true;
}

static ssize_t cut(struct mr_file *file, struct mr_slice bytes, bool is_last, uint64_t row_limit,
                   struct mr_error *err)
{
    (void)err;
    const char *delimiter = file->config->hadoop.delimiter;
    const uint8_t *last = row_limit || delimiter ? NULL : memrchr(bytes.data, '\n', bytes.size);
    struct mr_slice line, rest = mr_slice_from(bytes, last ? (size_t)(last - bytes.data) : 0);
    while ((row_limit == 0 || file->rows < row_limit) &&
           take_line(&rest, delimiter, is_last, &line))
        file->rows += row_limit > 0;
    return (ssize_t)(bytes.size - rest.size);
}

static int text_claim(struct mr_file *file, struct mr_turn *turn, struct mr_error *err)
{
    return mr_cutter_claim(cut, file, turn, err);
}

/* A split owns the lines that start after its first byte and no later than the byte after its
 * last. The last split may be a tenth larger than the others. */
static int text_advance(struct mr_file *file, uint64_t bytes, uint64_t records,
                        struct mr_error *err)
{
    if (records > 0)
        return mr_cutter_advance(cut, file, records, err);
    uint64_t *split_end = file->state, size = mr_stream_info(file->stream).file_bytes;
    if (file->offset >= size)
        return 0;
    do
        *split_end = size - *split_end > bytes + bytes / 10 ? *split_end + bytes : size;
    while (*split_end < file->offset);
    file->offset = *split_end;
    if (mr_stream_seek(file->stream, file->offset, err) < 0 ||
        mr_cutter_advance(cut, file, 1, err) < 0)
        return -1;
    return 1;
}

static struct mr_record record_of(const struct mr_hadoop_input *options, struct mr_slice line,
                                  uint64_t offset, uint8_t **room)
{
    uint8_t *key = *room;
    const uint8_t *separator;
    switch (options->records) {
    case MR_HADOOP_VALUE:
        return (struct mr_record){MR_EMPTY_SLICE, line};
    case MR_HADOOP_OFFSET:
        if (options->writables == MR_WRITABLES_RAWBYTES) {
            mr_store_be64(key, offset);
            *room += 8;
        } else {
            *room = mr_put_decimal(key, offset);
        }
        return (struct mr_record){{key, (size_t)(*room - key)}, line};
    case MR_HADOOP_KV:
        separator =
            memchr(line.data, options->kv_separator ? options->kv_separator[0] : '\t', line.size);
        if (separator) {
            size_t size = (size_t)(separator - line.data);
            return (struct mr_record){{line.data, size}, mr_slice_from(line, size + 1)};
        }
        __attribute__((fallthrough));
    default:
        return (struct mr_record){line, MR_EMPTY_SLICE};
    }
}

static struct mr_slice serialized(struct mr_slice text, uint8_t **room)
{
    uint8_t *start = *room;
    *room = mempcpy(mr_vint_put(start, (int64_t)text.size), text.data, text.size);
    return (struct mr_slice){start, (size_t)(*room - start)};
}

static ssize_t text_read(struct mr_turn *turn, struct mr_error *err)
{
    const struct mr_hadoop_input *options = &turn->file->config->hadoop;
    bool serialize = options->writables == MR_WRITABLES_RAWBYTES;
    turn->scratch.size = 0;
    if (mr_buffer_reserve(
            &turn->scratch,
            (size_t)MR_BATCH_RECORDS * OFFSET_BYTES + (serialize ? turn->rest.size : 0), err) < 0)
        return -1;
    uint8_t *room = turn->scratch.data;
    size_t count = 0;
    struct mr_slice line;
    while (count < MR_BATCH_RECORDS && take_line(&turn->rest, options->delimiter, true, &line)) {
        uint64_t offset = turn->offset + (size_t)(line.data - turn->bytes.data);
        if (options->line_limit > 0 && (size_t)(turn->rest.data - line.data) >= options->line_limit)
            continue;
        turn->starts[count] = line.data;
        if (offset == 0 && line.size >= strlen(BOM) && memcmp(line.data, BOM, strlen(BOM)) == 0)
            line = mr_slice_from(line, strlen(BOM));
        struct mr_record *record = &turn->records[count++];
        *record = record_of(options, line, offset, &room);
        if (serialize && options->records != MR_HADOOP_OFFSET)
            record->key = serialized(record->key, &room);
        if (serialize)
            record->value = serialized(record->value, &room);
    }
    turn->has_starts = true;
    return (ssize_t)count;
}

static uint64_t unknown_row(const struct mr_turn *turn, size_t index)
{
    (void)turn, (void)index;
    return 0;
}

const struct mr_reader_ops mr_hadoop_text_reader = {
    .open_stream = open_stream,
    .open = text_open,
    .claim = text_claim,
    .read = text_read,
    .row = unknown_row,
    .advance = text_advance,
};

static MR_ALWAYS_INLINE uint8_t *put_field(enum mr_writable type, struct mr_slice bytes,
                                           uint8_t *to)
{
    if (type == MR_WRITABLE_BARE_BYTES)
        return mr_java_put_hex(to, bytes);
    return type == MR_WRITABLE_NULL ? to : mr_copy_fast(to, bytes.data, bytes.size);
}

static enum mr_writable type_of(const char *given, const struct mr_seq_field *model)
{
    return given ? mr_seq_parse_class(given, NULL) : model ? model->type : MR_WRITABLE_TEXT;
}

/* The separator is there even for an empty value. Only a NullWritable goes without. */
static int text_encode(const struct mr_writer *writer, const struct mr_batch *batch, size_t bytes,
                       struct mr_buffer *to, size_t *culprit, struct mr_error *err)
{
    (void)culprit;
    const struct mr_hadoop_output *options = &writer->config->hadoop;
    const struct mr_seq_header *model = writer->config->shape.seq;
    enum mr_writable key = type_of(options->key_class, model ? &model->key : NULL);
    enum mr_writable value = type_of(options->value_class, model ? &model->value : NULL);
    struct mr_slice joiner = mr_slice_of_text(options->joiner ? options->joiner : "\t");
    if (key == MR_WRITABLE_NULL && value == MR_WRITABLE_NULL)
        return 0;
    if (key == MR_WRITABLE_NULL || value == MR_WRITABLE_NULL)
        joiner.size = 0;
    bool hex = key == MR_WRITABLE_BARE_BYTES || value == MR_WRITABLE_BARE_BYTES;
    if (mr_buffer_reserve(to, (hex ? 3 : 1) * bytes + batch->count * (joiner.size + 1), err) < 0)
        return -1;
    uint8_t *at = to->data + to->size;
    for (size_t i = 0; i < batch->count; i++) {
        at = put_field(key, batch->records[i].key, at);
        for (size_t j = 0; j < joiner.size; j++)
            *at++ = joiner.data[j];
        at = put_field(value, batch->records[i].value, at);
        *at++ = '\n';
    }
    to->size = (size_t)(at - to->data);
    return 0;
}

const struct mr_writer_ops mr_hadoop_text_writer = {.encode = text_encode};
