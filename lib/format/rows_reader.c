/* CSV and TSV. Only a scan from the top knows which newlines are quoted, so claims are read in
 * order. */
#include "base/memory.h"
#include "format/table_rows.h"
#include "format/text.h"

static size_t scan_rows(struct mr_file *file, struct mr_slice bytes, uint64_t row_limit)
{
    struct mr_row_scanner *scanner = file->state;
    scanner->rows = file->rows;
    scanner->row_limit = row_limit;
    size_t end = MR_SIMD_CALL(mr_rows_scan)(&file->dialect, scanner, bytes);
    file->rows = scanner->rows;
    return end;
}

static int end_last_row(struct mr_file *file, struct mr_turn *turn, struct mr_error *err)
{
    const char *ending;
    if (mr_rows_finish(&file->dialect, file->state, file->name, &ending, err) < 0)
        return -1;
    return mr_buffer_append(&turn->bytes, ending, strlen(ending), err);
}

static const struct mr_framing row_framing = {scan_rows, end_last_row};

static int start_scanner(struct mr_file *file, struct mr_error *err)
{
    if (!file->state)
        file->state = mr_alloc(1, sizeof(struct mr_row_scanner), err);
    return file->state ? 0 : -1;
}

static int rows_claim(struct mr_file *file, struct mr_turn *turn, struct mr_error *err)
{
    return start_scanner(file, err) < 0 ? -1 : mr_framed_claim(&row_framing, file, turn, err);
}

static int rows_advance(struct mr_file *file, uint64_t bytes, uint64_t records,
                        struct mr_error *err)
{
    if (start_scanner(file, err) < 0)
        return -1;
    return mr_framed_advance(&row_framing, file, bytes, records, err);
}

static ssize_t rows_read(struct mr_turn *turn, struct mr_error *err)
{
    (void)err;
    return (ssize_t)MR_SIMD_CALL(mr_rows_cut)(&turn->file->dialect, &turn->rest, turn->records,
                                              MR_BATCH_RECORDS);
}

static uint64_t rows_row(const struct mr_turn *turn, size_t index)
{
    struct mr_row_scanner scanner = {.rows = turn->rows};
    struct mr_slice before = {turn->bytes.data,
                              (size_t)(mr_turn_record_start(turn, index) - turn->bytes.data)};
    MR_SIMD_CALL(mr_rows_scan)(&turn->file->dialect, &scanner, before);
    return scanner.rows + 1;
}

const struct mr_reader_ops mr_rows_reader = {
    .open = mr_text_open,
    .claim = rows_claim,
    .read = rows_read,
    .row = rows_row,
    .probe = mr_text_probe,
    .advance = rows_advance,
};
