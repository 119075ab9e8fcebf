/* A head is read in three steps: the marks and comments that open the file, which need no dialect;
 * a sample, from which table_sniff.c finds the dialect and the header; and the rows down to the
 * first one of data.
 */
#include "format/table.h"

#include <inttypes.h>

#include "base/memory.h"
#include "format/table_rows.h"
#include "format/table_sniff.h"

#define SAMPLE_BYTES (64 * MR_KIB)
#define MAX_SAMPLE_BYTES (16 * MR_MIB)

struct head {
    struct mr_table_head public;
    const struct mr_input_config *config;
    struct mr_table table;
    struct mr_cells names;
    struct mr_buffer preamble;
    struct mr_buffer header;
    bool separator_proven; /* it really divides the rows */
    size_t sample_rows;
    char *file;
};

/* What is ahead in the stream. Taking a row uses it up and adds it to the preamble. */
struct reader {
    struct head *head;
    struct mr_stream *stream;
    struct mr_slice ahead;
    bool whole; /* nothing follows `ahead` */
};

static bool is_table(enum mr_format format)
{
    return format == MR_FORMAT_CSV || format == MR_FORMAT_TSV;
}

static bool wants_header(const struct mr_input_config *config)
{
    return config->header_rows > 0 || config->column_name_count > 0;
}

static bool starts_with(struct mr_slice text, const char *prefix, size_t size)
{
    return text.size >= size && memcmp(text.data, prefix, size) == 0;
}

static int look_ahead(struct reader *reader, size_t size, struct mr_error *err)
{
    if (reader->whole || reader->ahead.size >= size)
        return 0;
    size = mr_max(size, SAMPLE_BYTES);
    if (mr_stream_peek(reader->stream, size, &reader->ahead, err) < 0)
        return -1;
    reader->whole = reader->ahead.size < size;
    return 0;
}

/* Shows the next row without its ending: 1, or 0 at the end of the file. */
static int peek_row(struct reader *reader, struct mr_slice *row, struct mr_error *err)
{
    struct head *head = reader->head;
    size_t size;
    while ((size = mr_first_row_size(&head->table.dialect, reader->ahead, head->config)) == 0 &&
           !reader->whole) {
        if (reader->ahead.size > MR_MAX_RECORD_BYTES)
            return mr_fail(err, MR_ERR_DATA, "%s:%" PRIu64 ": the row is longer than 1.5 GiB",
                           head->file, head->public.rows + 1);
        if (look_ahead(reader, 2 * reader->ahead.size + 1, err) < 0)
            return -1;
    }
    *row = (struct mr_slice){reader->ahead.data, size > 0 ? size - 1 : reader->ahead.size};
    return reader->ahead.size > 0;
}

static int take_bytes(struct reader *reader, size_t size, bool keep, struct mr_error *err)
{
    if (keep && mr_buffer_append(&reader->head->preamble, reader->ahead.data, size, err) < 0)
        return -1;
    mr_stream_skip(reader->stream, size);
    reader->ahead = mr_slice_from(reader->ahead, size);
    return 0;
}

static int take_row(struct reader *reader, struct mr_slice row, bool keep, struct mr_error *err)
{
    struct head *head = reader->head;
    if (row.size < reader->ahead.size) {
        head->public.rows++;
        return take_bytes(reader, row.size + 1, keep, err);
    }
    struct mr_row_scanner scanner = {.rows = head->public.rows++, .in_row = true};
    const char *ending;
    if (!mr_is_comment(row, head->config))
        MR_SIMD_CALL(mr_rows_scan)(&head->table.dialect, &scanner, row);
    if (mr_rows_finish(&head->table.dialect, &scanner, head->file, &ending, err) < 0 ||
        take_bytes(reader, row.size, keep, err) < 0)
        return -1;
    if (head->config->zero_terminated)
        return mr_buffer_append(&head->preamble, "", keep, err);
    return mr_buffer_append(&head->preamble, ending, keep ? strlen(ending) : 0, err);
}

static int check_encoding(const struct head *head, struct mr_slice text, struct mr_error *err)
{
    const char *name = NULL;
    const uint8_t *byte = text.data;
    if (starts_with(text, "\xff\xfe\0\0", 4) || starts_with(text, "\0\0\xfe\xff", 4))
        name = "UTF-32";
    else if (starts_with(text, "\xff\xfe", 2) || starts_with(text, "\xfe\xff", 2))
        name = "UTF-16";
    else if (text.size >= 6 && byte[0] && byte[2] && byte[4] && !(byte[1] | byte[3] | byte[5]))
        name = "UTF-16LE";
    else if (text.size >= 6 && byte[1] && byte[3] && byte[5] && !(byte[0] | byte[2] | byte[4]))
        name = "UTF-16BE";
    if (name)
        return mr_fail(err, MR_ERR_DATA, "%s: the text is %s; convert it with iconv -f %s -t UTF-8",
                       head->file, name, name);
    if (text.size > 1 && memchr(byte, '\r', text.size - 1) && !memchr(byte, '\n', text.size - 1))
        return mr_fail(err, MR_ERR_DATA,
                       "%s: rows end in a lone CR; convert them with tr '\\r' '\\n'", head->file);
    return 0;
}

/* Excel's "sep=;" */
static uint8_t declared_separator(struct mr_slice row)
{
    row = mr_row_without_cr(row);
    if (row.size == 7 && row.data[0] == '"' && row.data[6] == '"')
        row = (struct mr_slice){row.data + 1, 5};
    return row.size == 5 && strncasecmp((const char *)row.data, "sep=", 4) == 0 ? row.data[4] : 0;
}

/* Takes the BOM, a sep= line and comments. The dialect is still that of plain lines. */
static int read_opening(struct reader *reader, uint8_t *separator, struct mr_error *err)
{
    const struct mr_input_config *config = reader->head->config;
    bool table = is_table(reader->head->public.format) || config->column_name_count > 0;
    if (look_ahead(reader, SAMPLE_BYTES, err) < 0)
        return -1;
    if (table && !config->zero_terminated && check_encoding(reader->head, reader->ahead, err) < 0)
        return -1;
    if (starts_with(reader->ahead, "\xef\xbb\xbf", 3) &&
        (table || wants_header(config) || mr_is_comment(mr_slice_from(reader->ahead, 3), config)) &&
        take_bytes(reader, 3, true, err) < 0)
        return -1;
    for (;;) {
        struct mr_slice row;
        int found = peek_row(reader, &row, err);
        if (found <= 0)
            return found;
        reader->head->table.dialect.crlf |= mr_row_without_cr(row).size < row.size;
        uint8_t declared = table && reader->head->public.rows == 0 ? declared_separator(row) : 0;
        if (!declared && !mr_is_comment(row, config))
            return 0;
        *separator = *separator ? *separator : declared;
        if (take_row(reader, row, true, err) < 0)
            return -1;
    }
}

/* Plain lines become a table only by naming columns, which no other sort does. */
static size_t list_dialects(const struct head *head, uint8_t separator, struct mr_dialect *dialects)
{
    const struct mr_input_config *config = head->config;
    enum mr_format format = head->public.format;
    bool may_be_table = format == MR_FORMAT_LINES && config->format == MR_FORMAT_UNSET &&
                        config->column_name_count > 0 && !config->zero_terminated;
    if (!is_table(format) && !may_be_table) {
        dialects[0] = (struct mr_dialect){.separator = format == MR_FORMAT_KV ? '\t' : separator};
        return 1;
    }
    char given[] = {(char)separator, '\0'};
    const char *separators = separator ? given : format == MR_FORMAT_TSV ? "\t" : ",;\t|";
    size_t count = 0;
    for (; separators[count]; count++)
        dialects[count] = (struct mr_dialect){.separator = (uint8_t)separators[count],
                                              .quoted = true,
                                              .decimal_comma = separators[count] == ';'};
    if (may_be_table && !separator)
        dialects[count++] = (struct mr_dialect){0};
    return count;
}

static int find_dialect(struct reader *reader, uint8_t separator, struct mr_sniff *sniff,
                        struct mr_error *err)
{
    struct head *head = reader->head;
    struct mr_dialect dialects[5];
    size_t count = list_dialects(head, separator, dialects);
    /* The sample's size must not depend on how a pipe happened to deliver it. */
    for (size_t size = SAMPLE_BYTES;; size *= 4) {
        if (look_ahead(reader, size + 1, err) < 0)
            return -1;
        struct mr_slice sample = {reader->ahead.data, mr_min(size, reader->ahead.size)};
        bool whole = reader->ahead.size <= size;
        if (mr_sniff(sniff, sample, whole, dialects, count, head->config, err) < 0)
            return -1;
        if (whole || sniff->row_count >= 8 || size >= MAX_SAMPLE_BYTES)
            break;
    }
    if (sniff->spaced_quote)
        return mr_fail(err, MR_ERR_DATA,
                       "%s: a space stands between a separator and a quote, so it is unclear "
                       "whether the field is quoted; remove the spaces after the separators",
                       head->file);
    bool crlf = head->table.dialect.crlf;
    if (sniff->row_count > 1)
        crlf = mr_row_without_cr(sniff->rows[0]).size < sniff->rows[0].size;
    head->table.dialect = sniff->dialect;
    head->table.dialect.crlf = crlf;
    head->sample_rows = sniff->row_count;
    head->separator_proven = sniff->usual_width > 1;
    if (sniff->dialect.quoted && !is_table(head->public.format))
        head->public.format = sniff->dialect.separator == '\t' ? MR_FORMAT_TSV : MR_FORMAT_CSV;
    return 0;
}

/* Takes the rows above the data. `header` counts, as a sniff does, only rows that hold something,
 * but --header=N counts empty ones too, as its user would. */
static int read_header(struct reader *reader, size_t header, struct mr_error *err)
{
    struct head *head = reader->head;
    const struct mr_input_config *config = head->config;
    bool table = is_table(head->public.format);
    bool seeking = wants_header(config) && (table || config->column_name_count > 0);
    size_t counted = 0;
    for (size_t filled = 0;;) {
        struct mr_slice row;
        int found = peek_row(reader, &row, err);
        head->public.vacant = found == 0 && counted == 0;
        if (found <= 0)
            return found;
        bool keep = true;
        if (mr_is_comment(row, config)) {
            /* It stays on top, and counts for nothing. */
        } else if ((table || seeking) && mr_row_is_empty(head->table.dialect.separator, row)) {
            keep = seeking ? filled > 0 : counted < config->header_rows;
            counted += keep;
        } else if (seeking || counted < config->header_rows) {
            if (filled++ <= header && mr_buffer_assign(&head->header, row, err) < 0)
                return -1;
            seeking &= filled <= header;
            counted++;
        } else {
            return 0;
        }
        if (take_row(reader, row, keep, err) < 0)
            return -1;
    }
}

static int publish(struct head *head, bool has_header, struct mr_error *err)
{
    head->public.preamble = mr_buffer_slice(&head->preamble);
    head->public.header = mr_buffer_slice(&head->header);
    if (has_header || is_table(head->public.format))
        head->public.table = &head->table;
    if (head->header.size > 0 &&
        mr_cells_read(&head->names, &head->table.dialect, head->public.header, err) < 0)
        return -1;
    head->table.header = head->public.header;
    head->table.names = head->names.items;
    head->table.name_count = head->names.count;
    return 0;
}

static int read_head(struct head *head, struct mr_stream *stream, struct mr_error *err)
{
    const struct mr_input_config *config = head->config;
    if (!is_table(head->public.format) && !wants_header(config) && !config->comment_prefix)
        return publish(head, false, err);
    if (is_table(head->public.format) && config->zero_terminated)
        return mr_fail(err, MR_ERR_USAGE, "-z cannot be used with a table, whose rows end in LF");
    if (is_table(head->public.format) && (config->separator == '"' || config->separator == '\n'))
        return mr_fail(err, MR_ERR_USAGE, "a quote or newline cannot separate a table's fields");

    struct reader reader = {.head = head, .stream = stream, .ahead = MR_EMPTY_SLICE};
    uint8_t separator = config->separator;
    struct mr_sniff sniff;
    if (read_opening(&reader, &separator, err) < 0 ||
        find_dialect(&reader, separator, &sniff, err) < 0)
        return -1;
    bool trusted = config->column_name_count > 0 || is_table(head->public.format);
    if (read_header(&reader, trusted ? sniff.header : 0, err) < 0)
        return -1;
    return publish(head, wants_header(config), err);
}

struct mr_table_head *mr_table_head_read(struct mr_stream *stream, enum mr_format format,
                                         const struct mr_input_config *config, struct mr_error *err)
{
    struct head *head = mr_alloc(1, sizeof *head, err);
    if (!head)
        return NULL;
    head->public.format = format;
    head->config = config;
    head->file = mr_format(err, "%s", mr_stream_info(stream).name);
    if (head->file && read_head(head, stream, err) == 0)
        return &head->public;
    mr_table_head_free(&head->public);
    return NULL;
}

static struct mr_quoted show_separator(const struct head *head)
{
    uint8_t separator = head->table.dialect.separator;
    return mr_quote(&(uint8_t){separator ? separator : ' '}, 1);
}

static int compare_heads(const struct head *first, const struct head *later, struct mr_error *err)
{
    if (first->public.vacant || later->public.vacant)
        return 0;
    if (later->separator_proven && later->table.dialect.separator != first->table.dialect.separator)
        return mr_fail(
            err, MR_ERR_DATA, "%s: the separator is %s, but in %s it is %s; convert one of them",
            later->file, show_separator(later).text, first->file, show_separator(first).text);
    if (first->separator_proven && later->separator_proven &&
        first->table.dialect.spaced != later->table.dialect.spaced && first->sample_rows > 1 &&
        later->sample_rows > 1)
        return mr_fail(err, MR_ERR_DATA,
                       "%s: only one of this file and %s has a space after each separator; convert "
                       "one of them",
                       later->file, first->file);
    bool same = first->table.name_count == later->table.name_count;
    for (size_t i = 0; same && i < first->table.name_count; i++)
        same = mr_column_names_match(first->table.names[i], later->table.names[i]);
    if (same)
        return 0;
    struct mr_slice ours = mr_row_without_cr(later->public.header);
    struct mr_slice theirs = mr_row_without_cr(first->public.header);
    return mr_fail(err, MR_ERR_DATA, "%s: the header %s differs from that of %s, which is %s",
                   later->file, mr_quote(ours.data, ours.size).text, first->file,
                   mr_quote(theirs.data, theirs.size).text);
}

int mr_table_head_skip(const struct mr_table_head *first, struct mr_stream *stream, uint64_t *rows,
                       struct mr_dialect *dialect, struct mr_buffer *passed, struct mr_error *err)
{
    const struct head *head = (const struct head *)first;
    enum mr_format format = first->format;
    if (format == MR_FORMAT_TSV && head->config->format != MR_FORMAT_TSV)
        format = MR_FORMAT_CSV; /* its separator was detected, and so must this one be */
    struct mr_table_head *later = mr_table_head_read(stream, format, head->config, err);
    if (!later)
        return -1;
    *rows = later->rows;
    *dialect = head->table.dialect;
    dialect->crlf = ((struct head *)later)->table.dialect.crlf;
    int result = compare_heads(head, (struct head *)later, err);
    if (result == 0 && later->preamble.size > 0)
        result = mr_buffer_assign(passed, later->preamble, err);
    mr_table_head_free(later);
    return result;
}

struct mr_table_head *mr_table_head_new(enum mr_format format, const struct mr_dialect *dialect,
                                        struct mr_slice header, struct mr_error *err)
{
    struct head *head = mr_alloc(1, sizeof *head, err);
    if (!head)
        return NULL;
    head->public.format = format;
    head->table.dialect = *dialect;
    if (mr_buffer_assign(&head->header, header, err) == 0 &&
        mr_buffer_assign(&head->preamble, header, err) == 0 &&
        mr_buffer_append(&head->preamble, "\n", header.size > 0, err) == 0 &&
        publish(head, header.size > 0, err) == 0)
        return &head->public;
    mr_table_head_free(&head->public);
    return NULL;
}

void mr_table_head_free(struct mr_table_head *head)
{
    struct head *whole = (struct head *)head;
    if (!whole)
        return;
    mr_cells_free(&whole->names);
    mr_buffer_free(&whole->preamble);
    mr_buffer_free(&whole->header);
    free(whole->file);
    free(whole);
}
