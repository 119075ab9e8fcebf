/* Lines and kv. A plain file is read by ranges, a cacheful at a time; anything else, in order. */
#include "format/ranged.h"
#include "format/text.h"
#include "os/io.h"

#define LOAD_BYTES (256 * MR_KIB)

static int read_head(struct mr_file *file, const struct mr_file *first, struct mr_error *err)
{
    const struct mr_descriptor *piece = file->piece;
    int descriptors =
        mr_may_hold_splits(piece, file->config) ? mr_descriptors_ahead(file->stream, err) : 0;
    if (descriptors != 0) /* the head is that of the files that they describe */
        return descriptors < 0 ? -1 : 0;
    if (piece->whole && first && first->head)
        return mr_table_head_skip(first->head, file->stream, &file->rows, &file->dialect,
                                  &file->passed_preamble, err);
    if (piece->whole)
        file->head = mr_table_head_read(file->stream, file->shape.format, file->config, err);
    else if (piece->has_table)
        file->head =
            mr_table_head_new(piece->format, &piece->dialect, mr_buffer_slice(&piece->header), err);
    else
        return 0;
    if (!file->head)
        return -1;
    if (first && first->head &&
        !mr_slice_equal(mr_row_without_cr(first->head->header),
                        mr_row_without_cr(file->head->header)))
        return mr_fail(err, MR_ERR_DATA, "%s: its header differs from that of %s", file->name,
                       first->name);
    file->shape.format = file->head->format;
    file->shape.table = file->head->table;
    file->shape.preamble = file->head->preamble;
    file->rows = file->head->rows;
    if (file->head->table)
        file->dialect = file->head->table->dialect;
    return 0;
}

int mr_text_open(struct mr_file *file, const struct mr_file *first, struct mr_error *err)
{
    file->terminator = file->config->zero_terminated || file->piece->zero_terminated ? 0 : '\n';
    if (read_head(file, first, err) < 0 || mr_file_enter_piece(file, err) < 0)
        return -1;
    bool table = file->shape.format == MR_FORMAT_CSV || file->shape.format == MR_FORMAT_TSV;
    file->ops = table ? &mr_rows_reader : &mr_lines_reader;
    file->rows_known &= table || !mr_file_is_ranged(file);
    return 0;
}

static size_t scan_lines(struct mr_file *file, struct mr_slice bytes, uint64_t row_limit)
{
    size_t count = MR_SIMD_CALL(mr_text_count)(bytes, file->terminator);
    const uint8_t *end = bytes.data;
    if (row_limit > 0 && file->rows + count > row_limit) {
        for (; file->rows < row_limit; file->rows++)
            end = (const uint8_t *)rawmemchr(end, file->terminator) + 1;
    } else if (count > 0) {
        file->rows += count;
        end = (const uint8_t *)memrchr(bytes.data, file->terminator, bytes.size) + 1;
    }
    return (size_t)(end - bytes.data);
}

static int end_last_line(struct mr_file *file, struct mr_turn *turn, struct mr_error *err)
{
    return mr_buffer_append(&turn->bytes, &file->terminator, 1, err);
}

static const struct mr_framing line_framing = {scan_lines, end_last_line};

static int lines_claim(struct mr_file *file, struct mr_turn *turn, struct mr_error *err)
{
    if (!mr_file_is_ranged(file))
        return mr_framed_claim(&line_framing, file, turn, err);
    int claimed = mr_ranged_claim(file, turn, turn->turn_bytes, err);
    /* Except at the start, the byte before the range shows whether a line starts with it. */
    turn->offset -= turn->start > mr_stream_offset(file->stream);
    return claimed;
}

static int load_more(struct mr_turn *turn, struct mr_error *err)
{
    size_t held = turn->bytes.size;
    if (held > MR_MAX_RECORD_BYTES)
        return mr_file_record_too_long(turn->file, turn->offset, err);
    uint64_t next = turn->offset + held;
    size_t size =
        mr_min(next < turn->end ? turn->end - next : held, LOAD_BYTES + MR_OVERHANG_BYTES);
    int more = mr_ranged_load(turn, size + MR_OVERHANG_BYTES, err);
    return more == 0 ? end_last_line(turn->file, turn, err) : more;
}

/* Sets turn->rest to the next lines of the range, if there are any. */
static int load_lines(struct mr_turn *turn, struct mr_error *err)
{
    struct mr_buffer *bytes = &turn->bytes;
    uint8_t terminator = turn->file->terminator;
    while (turn->rest.size == 0 && turn->offset + turn->tail < turn->end) {
        if (turn->tail > 0)
            memmove(bytes->data, bytes->data + turn->tail, bytes->size -= turn->tail);
        turn->offset += turn->tail;
        turn->tail = 0;
        size_t seen = bytes->size, first = 0;
        if (load_more(turn, err) < 0)
            return -1;
        if (turn->offset < turn->start) {
            const uint8_t *end = memchr(bytes->data, terminator, bytes->size);
            first = end ? (size_t)(end - bytes->data) + 1 : bytes->size;
            turn->start = end ? 0 : UINT64_MAX;
            seen = turn->tail = first;
            if (turn->offset + first >= turn->end)
                break;
        }
        size_t last = mr_clamp(turn->end - 1 - turn->offset, seen, bytes->size);
        const uint8_t *end = memchr(bytes->data + last, terminator, bytes->size - last);
        if (end || (end = memrchr(bytes->data + seen, terminator, last - seen)))
            turn->tail = (size_t)(end - bytes->data) + 1;
        turn->rest = (struct mr_slice){bytes->data + first, turn->tail - first};
    }
    return 0;
}

/* Moves the text to `to`, and returns its end. A backslash before any other byte is itself. */
static uint8_t *unescape(struct mr_slice *text, uint8_t *to)
{
    static const char letters[] = "\\tnr0", meanings[] = "\\\t\n\r";
    uint8_t *start = to;
    for (const uint8_t *from = text->data, *end = from + text->size; from < end; from++) {
        const char *letter =
            *from == '\\' && from + 1 < end ? memchr(letters, from[1], sizeof letters - 1) : NULL;
        *to++ = letter ? (uint8_t)meanings[letter - letters] : *from;
        from += letter != NULL;
    }
    *text = (struct mr_slice){start, (size_t)(to - start)};
    return to;
}

/* Not in place, since rows are numbered by counting the line ends in turn->bytes. */
static int unescape_batch(struct mr_turn *turn, size_t count, struct mr_error *err)
{
    turn->scratch.size = 0;
    size_t batch_bytes = (size_t)(turn->rest.data - turn->records[0].key.data);
    if (mr_buffer_reserve(&turn->scratch, batch_bytes, err) < 0)
        return -1;
    uint8_t *to = turn->scratch.data;
    turn->has_starts = true;
    for (size_t i = 0; i < count; i++) {
        struct mr_record *record = &turn->records[i];
        const uint8_t *start = turn->starts[i] = record->key.data;
        if (!memchr(start, '\\', (size_t)(record->value.data - start) + record->value.size))
            continue;
        to = unescape(&record->key, to);
        *to++ = '\t';
        to = unescape(&record->value, to);
    }
    return 0;
}

static ssize_t lines_read(struct mr_turn *turn, struct mr_error *err)
{
    const struct mr_file *file = turn->file;
    if (turn->end > 0 && load_lines(turn, err) < 0)
        return -1;
    size_t count = MR_SIMD_CALL(mr_text_cut)(&turn->rest, file->terminator, turn->records);
    if (file->shape.format != MR_FORMAT_KV)
        return (ssize_t)count;
    MR_SIMD_CALL(mr_text_split_values)(turn->records, count);
    if (file->config->escaped && count > 0 && unescape_batch(turn, count, err) < 0)
        return -1;
    return (ssize_t)count;
}

static uint64_t lines_row(const struct mr_turn *turn, size_t index)
{
    const struct mr_file *file = turn->file;
    struct mr_slice before = {turn->bytes.data,
                              (size_t)(mr_turn_record_start(turn, index) - turn->bytes.data)};
    uint64_t rows = MR_SIMD_CALL(mr_text_count)(before, file->terminator) + 1;
    if (file->rows_known)
        return turn->rows + rows;

    uint8_t text[32 * MR_KIB + MR_SLACK];
    struct mr_error err;
    for (uint64_t at = 0; at < turn->offset;) {
        size_t size = mr_min(sizeof text - MR_SLACK, turn->offset - at);
        if (mr_pread_full(file->fd, text, size, at, file->name, &err) != (ssize_t)size)
            return 0;
        rows += MR_SIMD_CALL(mr_text_count)((struct mr_slice){text, size}, file->terminator);
        at += size;
    }
    return rows;
}

void mr_text_probe(struct mr_turn *turn)
{
    const uint8_t *first = memchr(turn->bytes.data, turn->file->terminator, turn->bytes.size);
    const uint8_t *last = memrchr(turn->bytes.data, turn->file->terminator, turn->bytes.size);
    if (first)
        turn->rest = (struct mr_slice){first + 1, (size_t)(last - first)};
}

static int lines_advance(struct mr_file *file, uint64_t bytes, uint64_t records,
                         struct mr_error *err)
{
    if (records > 0 || !mr_file_is_ranged(file) || file->offset >= mr_file_end(file))
        return mr_framed_advance(&line_framing, file, bytes, records, err);
    file->offset += mr_min(bytes, mr_file_end(file) - file->offset) - 1;
    if (mr_stream_seek(file->stream, file->offset, err) < 0)
        return -1;
    return mr_framed_advance(&line_framing, file, 0, 1, err);
}

const struct mr_reader_ops mr_lines_reader = {
    .open = mr_text_open,
    .claim = lines_claim,
    .read = lines_read,
    .row = lines_row,
    .probe = mr_text_probe,
    .advance = lines_advance,
};
