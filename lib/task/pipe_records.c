#include "task/pipe_records.h"

#include "base/simd.h"
#include "format/binary.h"
#include "format/text.h"

static struct mr_slice separator_or_tab(const char *separator)
{
    return mr_slice_of_text(separator ? separator : "\t");
}

static uint8_t *put_lines(uint8_t *to, const struct mr_record *records, size_t count,
                          enum mr_pipe_framing framing, struct mr_slice separator)
{
    for (size_t i = 0; i < count; i++) {
        struct mr_record record = records[i];
        if (framing != MR_FRAMING_VALUE)
            to = mr_copy_fast(to, record.key.data, record.key.size);
        if (framing == MR_FRAMING_TEXT)
            for (size_t at = 0; at < separator.size; at++)
                *to++ = separator.data[at];
        if (framing != MR_FRAMING_KEY)
            to = mr_copy_fast(to, record.value.data, record.value.size);
        *to++ = '\n';
    }
    return to;
}

static int refuse_newline(const struct mr_batch *batch, enum mr_pipe_framing framing,
                          struct mr_error *err)
{
    const struct mr_record *record = batch->records;
    while (!(framing != MR_FRAMING_VALUE && memchr(record->key.data, '\n', record->key.size)) &&
           !(framing != MR_FRAMING_KEY && memchr(record->value.data, '\n', record->value.size)))
        record++;
    mr_error_set(err, MR_ERR_DATA,
                 "the record with the key %s holds a newline, so the command cannot read it as a "
                 "line; use --framing raw",
                 mr_quote(record->key.data, record->key.size).text);
    return mr_batch_blame(batch, (size_t)(record - batch->records), err);
}

ssize_t mr_pipe_encode(const struct mr_user_config *config, const struct mr_batch *batch,
                       size_t first, size_t limit_bytes, struct mr_buffer *to, struct mr_error *err)
{
    enum mr_pipe_framing framing = config->input_framing;
    if (framing == MR_FRAMING_UNSET)
        framing = config->keys_only ? MR_FRAMING_KEY : MR_FRAMING_TEXT;
    struct mr_slice separator = separator_or_tab(config->input_separator);
    const struct mr_record *records = batch->records + first;
    size_t count = 0;
    size_t size = 0;
    for (; first + count < batch->count && size < limit_bytes; count++)
        size += records[count].key.size + records[count].value.size + separator.size +
                2 * (size_t)MR_RAW_LENGTH_BYTES;
    if (mr_buffer_reserve(to, size, err) < 0)
        return -1;

    uint8_t *start = to->data + to->size;
    uint8_t *end;
    if (framing == MR_FRAMING_RAW) {
        end = mr_raw_put(start, records, count);
    } else {
        end = put_lines(start, records, count, framing, separator);
        if (!config->quoted_rows && !config->hadoop &&
            MR_SIMD_CALL(mr_text_count)((struct mr_slice){start, (size_t)(end - start)}, '\n') !=
                count)
            return refuse_newline(batch, framing, err);
    }
    to->size += (size_t)(end - start);
    return (ssize_t)count;
}

static int pass_on(struct mr_pipe_decoder *decoder, const struct mr_record *records, size_t count,
                   struct mr_error *err)
{
    struct mr_batch batch = {.records = records, .count = count};
    return count > 0 ? mr_sink_write(decoder->sink, &batch, err) : 0;
}

static int refuse_size(struct mr_error *err)
{
    return mr_fail(err, MR_ERR_USER_CODE, "it wrote a record longer than 1.5 GiB");
}

/* Returns how many bytes it has used, or -1. */
static ssize_t decode_raw(struct mr_pipe_decoder *decoder, struct mr_error *err)
{
    struct mr_record records[MR_BATCH_RECORDS];
    struct mr_slice rest = mr_buffer_slice(&decoder->text);
    size_t count = 0;
    while (rest.size >= MR_RAW_LENGTH_BYTES) {
        struct mr_slice key = {rest.data + MR_RAW_LENGTH_BYTES, mr_load_be32(rest.data)};
        size_t head = 2 * (size_t)MR_RAW_LENGTH_BYTES + key.size;
        size_t value_size = rest.size >= head ? mr_load_be32(key.data + key.size) : 0;
        if (key.size + value_size > MR_MAX_RECORD_BYTES) {
            refuse_size(err);
            mr_error_append(err, ", or does not write raw framing");
            return -1;
        }
        if (rest.size < head + value_size)
            break;
        records[count++] = (struct mr_record){key, {rest.data + head, value_size}};
        rest = mr_slice_from(rest, head + value_size);
        if (count == MR_BATCH_RECORDS && pass_on(decoder, records, count, err) < 0)
            return -1;
        count %= MR_BATCH_RECORDS;
    }
    return pass_on(decoder, records, count, err) < 0 ? -1
                                                     : (ssize_t)(decoder->text.size - rest.size);
}

/* The offset of the first separator at or after `from`, or the line's size. */
static MR_ALWAYS_INLINE size_t find_separator(struct mr_slice line, size_t from,
                                              struct mr_slice separator)
{
    if (MR_LIKELY(separator.size == 1)) {
        uint64_t found = mr_match64(line.data + from, separator.data[0]);
        if (MR_LIKELY(found))
            return mr_min(from + (size_t)__builtin_ctzll(found), line.size);
        if (line.size - from <= 64)
            return line.size;
    }
    const uint8_t *found =
        memmem(line.data + from, line.size - from, separator.data, separator.size);
    return found ? (size_t)(found - line.data) : line.size;
}

static MR_ALWAYS_INLINE struct mr_record split_line(struct mr_slice line, struct mr_slice separator,
                                                    uint64_t key_fields)
{
    size_t end = find_separator(line, 0, separator);
    for (; MR_UNLIKELY(key_fields > 1) && end < line.size; key_fields--)
        end = find_separator(line, end + separator.size, separator);
    return (struct mr_record){{line.data, end},
                              mr_slice_from(line, mr_min(end + separator.size, line.size))};
}

/* Returns how many bytes it has used, or -1. */
static ssize_t decode_lines(struct mr_pipe_decoder *decoder, struct mr_error *err)
{
    struct mr_record records[MR_BATCH_RECORDS];
    struct mr_slice text = mr_buffer_slice(&decoder->text);
    struct mr_slice separator = separator_or_tab(decoder->config->output_separator);
    enum mr_pipe_framing framing = decoder->config->output_framing;
    uint64_t key_fields = decoder->config->key_fields;
    size_t seen = decoder->seen_bytes;
    const uint8_t *last = memrchr(text.data + seen, '\n', text.size - seen);
    size_t used = last ? (size_t)(last + 1 - text.data) : 0;
    for (struct mr_slice rest = {text.data, used}; rest.size > 0;) {
        size_t count = MR_SIMD_CALL(mr_text_cut)(&rest, '\n', records);
        if (records->key.size > MR_MAX_RECORD_BYTES) /* the others came in one read */
            return refuse_size(err);
        for (size_t i = 0; framing != MR_FRAMING_KEY && i < count; i++)
            records[i] = framing == MR_FRAMING_VALUE
                             ? (struct mr_record){MR_EMPTY_SLICE, records[i].key}
                             : split_line(records[i].key, separator, key_fields);
        if (pass_on(decoder, records, count, err) < 0)
            return -1;
    }
    return text.size - used > MR_MAX_RECORD_BYTES ? refuse_size(err) : (ssize_t)used;
}

/* Rewrites CRLF and a lone CR as LF in the bytes that are new. */
static void end_lines_at_cr(struct mr_pipe_decoder *decoder)
{
    struct mr_buffer *text = &decoder->text;
    size_t kept = decoder->seen_bytes;
    if (!decoder->after_cr && !memchr(text->data + kept, '\r', text->size - kept))
        return;
    for (size_t at = kept; at < text->size; at++) {
        uint8_t byte = text->data[at];
        if (byte != '\n' || !decoder->after_cr)
            text->data[kept++] = byte == '\r' ? '\n' : byte;
        decoder->after_cr = byte == '\r';
    }
    text->size = kept;
}

int mr_pipe_decode(struct mr_pipe_decoder *decoder, struct mr_error *err)
{
    struct mr_buffer *text = &decoder->text;
    bool raw = decoder->config->output_framing == MR_FRAMING_RAW;
    if (!raw && decoder->config->hadoop)
        end_lines_at_cr(decoder);
    ssize_t used = raw ? decode_raw(decoder, err) : decode_lines(decoder, err);
    if (used < 0)
        return -1;
    text->size -= (size_t)used;
    if (used > 0)
        memmove(text->data, text->data + used, text->size);
    decoder->seen_bytes = text->size;
    return 0;
}

int mr_pipe_decode_rest(struct mr_pipe_decoder *decoder, struct mr_error *err)
{
    if (decoder->text.size == 0)
        return 0;
    if (decoder->config->output_framing == MR_FRAMING_RAW)
        return mr_fail(err, MR_ERR_USER_CODE, "its output ends %zu bytes into a raw record",
                       decoder->text.size);
    if (mr_buffer_append(&decoder->text, "\n", 1, err) < 0)
        return -1;
    return mr_pipe_decode(decoder, err);
}
