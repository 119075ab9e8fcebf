/* Lines, kv, CSV and TSV. Text that was read in the same format is known to fit it; other records
 * are checked, escaped or quoted. */
#include "base/memory.h"
#include "base/simd.h"
#include "format/formats.h"
#include "format/table_rows.h"
#include "format/text.h"

static uint8_t terminator_of(const struct mr_writer *writer)
{
    return writer->config->zero_terminated ? 0 : '\n';
}

static bool is_verbatim(const struct mr_writer *writer)
{
    const struct mr_shape *from = writer->config->from;
    return from && from->format == writer->config->shape.format;
}

static uint8_t *put_escaped(uint8_t *to, struct mr_slice text)
{
    static const char letters[] = "\\tnr0", meanings[] = "\\\t\n\r";
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        const char *meaning =
            byte == '\\' || byte < ' ' ? memchr(meanings, byte, sizeof meanings) : NULL;
        if (meaning)
            *to++ = '\\';
        *to++ = meaning ? (uint8_t)letters[meaning - meanings] : byte;
    }
    return to;
}

static int encode_escaped(const struct mr_writer *writer, const struct mr_batch *batch,
                          size_t bytes, bool with_values, struct mr_buffer *to,
                          struct mr_error *err)
{
    if (mr_buffer_reserve(to, 2 * (bytes + batch->count), err) < 0)
        return -1;
    uint8_t *at = to->data + to->size;
    for (size_t i = 0; i < batch->count; i++) {
        at = put_escaped(at, batch->records[i].key);
        if (with_values && batch->records[i].value.size > 0) {
            *at++ = '\t';
            at = put_escaped(at, batch->records[i].value);
        }
        *at++ = terminator_of(writer);
    }
    to->size = (size_t)(at - to->data);
    return 0;
}

static int encode_text(const struct mr_writer *writer, const struct mr_batch *batch, size_t bytes,
                       bool with_values, struct mr_buffer *to, size_t *culprit,
                       struct mr_error *err)
{
    if (writer->config->escaped && (with_values || !is_verbatim(writer)))
        return encode_escaped(writer, batch, bytes, with_values, to, err);
    if (mr_buffer_reserve(to, bytes + 2 * batch->count, err) < 0)
        return -1;
    uint8_t terminator = terminator_of(writer), *start = to->data + to->size;
    struct mr_slice text = {start, 0};
    text.size =
        (size_t)(MR_SIMD_CALL(mr_text_join)(batch, bytes, with_values, terminator, start) - start);
    to->size += text.size;
    if (is_verbatim(writer) || MR_SIMD_CALL(mr_text_count)(text, terminator) == batch->count)
        return 0;

    const struct mr_record *record = batch->records;
    while (!memchr(record->key.data, terminator, record->key.size) &&
           !(with_values && memchr(record->value.data, terminator, record->value.size)))
        record++;
    *culprit = (size_t)(record - batch->records);
    return mr_fail(
        err, MR_ERR_DATA,
        "the record with the key %s holds a %s, which text cannot; use --escape or --to rec",
        mr_quote(record->key.data, record->key.size).text, terminator ? "newline" : "NUL");
}

static int lines_encode(const struct mr_writer *writer, const struct mr_batch *batch, size_t bytes,
                        struct mr_buffer *to, size_t *culprit, struct mr_error *err)
{
    return encode_text(writer, batch, bytes, false, to, culprit, err);
}

static int kv_encode(const struct mr_writer *writer, const struct mr_batch *batch, size_t bytes,
                     struct mr_buffer *to, size_t *culprit, struct mr_error *err)
{
    return encode_text(writer, batch, bytes, true, to, culprit, err);
}

/* Copies a row with one separator in place of another, unless it has or needs quotes. */
static bool swap_separators(struct mr_slice row, uint8_t old, uint8_t fresh, uint8_t *to)
{
    uint64_t troubles = 0;
    for (size_t at = 0; at < row.size; at += MR_VECTOR_BYTES) {
        mr_vector bytes = mr_vector_load(row.data + at), ends = (mr_vector)(bytes == old);
        mr_vector special =
            (mr_vector)((bytes == fresh) | (bytes == '"') | (bytes == '\n') | (bytes == '\r'));
        troubles |= mr_vector_mask(special & ~ends) & mr_low_bits(row.size - at);
        mr_vector_store(to + at, bytes ^ (ends & (uint8_t)(old ^ fresh)));
    }
    return !troubles;
}

/* Appends each field of a row and a separator after it. */
static int convert_fields(const struct mr_dialect *from, const struct mr_dialect *into,
                          struct mr_slice row, struct mr_buffer *scratch, struct mr_buffer *to,
                          struct mr_error *err)
{
    struct mr_slice plain = from ? mr_row_without_cr(row) : row;
    if (mr_buffer_reserve(to, plain.size + 1, err) < 0)
        return -1;
    if ((!from || (from->separator && !from->spaced)) &&
        swap_separators(plain, from ? from->separator : '\t', into->separator,
                        to->data + to->size)) {
        to->size += plain.size;
        to->data[to->size++] = into->separator;
        return 0;
    }
    for (size_t found = 2; found == 2;) {
        struct mr_slice fields[2] = {row};
        const uint8_t *tab = from ? NULL : memchr(row.data, '\t', row.size);
        if (tab) {
            fields[0].size = (size_t)(tab - row.data);
            fields[1].data = tab + 1;
        }
        found = from ? mr_fields_split(from, row, fields, 2) : 1 + (tab != NULL);
        if ((from && mr_field_unquote(from, fields, scratch, err) < 0) ||
            mr_field_append(into, fields[0], to, err) < 0 ||
            mr_buffer_append(to, &into->separator, 1, err) < 0)
            return -1;
        if (found == 2)
            row = mr_slice_from(row, (size_t)(fields[1].data - row.data));
    }
    return 0;
}

/* The columns are those of another table, or the tab-separated fields of key and value. */
static int convert_rows(const struct mr_writer *writer, const struct mr_batch *batch,
                        struct mr_buffer *to, struct mr_error *err)
{
    const struct mr_shape *source = writer->config->from;
    bool from_table =
        source && (source->format == MR_FORMAT_CSV || source->format == MR_FORMAT_TSV);
    const struct mr_dialect *from = from_table ? &source->table->dialect : NULL;
    struct mr_dialect into = {writer->config->shape.format == MR_FORMAT_CSV ? ',' : '\t',
                              .quoted = true};
    struct mr_buffer scratch = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < batch->count; i++) {
        const struct mr_record *record = &batch->records[i];
        result = convert_fields(from, &into, record->key, &scratch, to, err);
        if (result == 0 && record->value.size > 0)
            result = convert_fields(NULL, &into, record->value, &scratch, to, err);
        if (result == 0)
            to->data[to->size - 1] = '\n';
    }
    mr_buffer_free(&scratch);
    return result;
}

static int rows_encode(const struct mr_writer *writer, const struct mr_batch *batch, size_t bytes,
                       struct mr_buffer *to, size_t *culprit, struct mr_error *err)
{
    return is_verbatim(writer) ? encode_text(writer, batch, bytes, false, to, culprit, err)
                               : convert_rows(writer, batch, to, err);
}

static int text_open(struct mr_writer *writer, struct mr_buffer *to, struct mr_error *err)
{
    struct mr_slice preamble = writer->config->shape.preamble;
    return preamble.size > 0 ? mr_buffer_append(to, preamble.data, preamble.size, err) : 0;
}

/* What stands above the data is converted like it, but for a byte order mark and a sep= line. */
static int rows_open(struct mr_writer *writer, struct mr_buffer *to, struct mr_error *err)
{
    const struct mr_shape *shape = &writer->config->shape;
    if (is_verbatim(writer) || !shape->table || shape->preamble.size == 0)
        return text_open(writer, to, err);
    struct mr_buffer copy = {0}; /* for its slack */
    int result = mr_buffer_assign(&copy, shape->preamble, err);
    struct mr_slice rest = mr_buffer_slice(&copy);
    if (rest.size >= 3 && memcmp(rest.data, "\xef\xbb\xbf", 3) == 0)
        rest = mr_slice_from(rest, 3);
    struct mr_record row;
    while (result == 0 && MR_SIMD_CALL(mr_rows_cut)(&shape->table->dialect, &rest, &row, 1) > 0)
        if (row.key.size < 4 || memcmp(row.key.data, "sep=", 4) != 0)
            result = convert_rows(writer, &(struct mr_batch){&row, 1, .origin = NULL}, to, err);
    mr_buffer_free(&copy);
    return result;
}

const struct mr_writer_ops mr_lines_writer = {lines_encode, .open = text_open};
const struct mr_writer_ops mr_kv_writer = {kv_encode, .open = text_open};
const struct mr_writer_ops mr_rows_writer = {rows_encode, .open = rows_open};
