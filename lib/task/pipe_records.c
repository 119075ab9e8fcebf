#include "task/pipe_records.h"

#include "base/simd.h"

enum { LENGTH_BYTES = 4 };

static struct mr_slice separator_or_tab(const char *separator)
{
    return mr_slice_of_text(separator ? separator : "\t");
}

static uint8_t *put_raw(uint8_t *to, struct mr_slice bytes)
{
    mr_store_be32(to, (uint32_t)bytes.size);
    return mr_copy_fast(to + LENGTH_BYTES, bytes.data, bytes.size);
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

static size_t count_newlines(const uint8_t *text, size_t size)
{
    size_t count = 0;
    for (size_t at = 0; at < size; at += 64)
        count += (size_t)__builtin_popcountll(mr_match64(text + at, '\n') & mr_low_bits(size - at));
    return count;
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
                2 * (size_t)LENGTH_BYTES;
    if (mr_buffer_reserve(to, size, err) < 0)
        return -1;

    uint8_t *start = to->data + to->size;
    uint8_t *end = start;
    if (framing == MR_FRAMING_RAW) {
        for (size_t i = 0; i < count; i++)
            end = put_raw(put_raw(end, records[i].key), records[i].value);
    } else {
        end = put_lines(start, records, count, framing, separator);
        if (!config->quoted_rows && !config->hadoop &&
            count_newlines(start, (size_t)(end - start)) != count)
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
    while (rest.size >= LENGTH_BYTES) {
        struct mr_slice key = {rest.data + LENGTH_BYTES, mr_load_be32(rest.data)};
        size_t head = 2 * (size_t)LENGTH_BYTES + key.size;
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
    size_t count = 0;
    size_t start = 0;
    for (size_t at = decoder->seen_bytes; at < text.size; at += 64) {
        uint64_t ends = mr_match64(text.data + at, '\n') & mr_low_bits(text.size - at);
        for (; ends; ends &= ends - 1) {
            struct mr_slice line = {text.data + start, at + (size_t)__builtin_ctzll(ends) - start};
            if (MR_UNLIKELY(line.size > MR_MAX_RECORD_BYTES))
                return refuse_size(err);
            start += line.size + 1;
            if (framing == MR_FRAMING_KEY)
                records[count++] = (struct mr_record){line, MR_EMPTY_SLICE};
            else if (framing == MR_FRAMING_VALUE)
                records[count++] = (struct mr_record){MR_EMPTY_SLICE, line};
            else
                records[count++] = split_line(line, separator, key_fields);
            if (count == MR_BATCH_RECORDS && pass_on(decoder, records, count, err) < 0)
                return -1;
            count %= MR_BATCH_RECORDS;
        }
    }
    if (text.size - start > MR_MAX_RECORD_BYTES)
        return refuse_size(err);
    return pass_on(decoder, records, count, err) < 0 ? -1 : (ssize_t)start;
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
