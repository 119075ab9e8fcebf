/* table_rows.h - where the rows of a table end, given that quoted fields may hold newlines.
 *
 * Rows are counted as a spreadsheet would: empty ones and the header too. All text needs slack.
 */
#pragma once

#include "record/fields.h"
#include "record/quotes.h"

/* Follows a table from the start of a row, through any number of pieces. Zero it, or set `rows`
 * to the number before that start. Only this can find a safe place to cut a table: what follows
 * a newline never proves that it is outside quotes. */
struct mr_row_scanner {
    uint64_t rows;      /* that have ended */
    uint64_t row_limit; /* if not 0, a scan stops as soon as `rows` reaches it */
    bool in_row;        /* bytes have come since the last row ended */
    bool after_cr;      /* and the last of them is a CR */
    struct mr_quote_state quotes;
};

/* Scans the next piece. Returns the offset in it just past the last row end, or 0 if it has none.
 * All of the piece is used up, unless the limit stops the scan at the offset returned. */
MR_SIMD_DECLARE(size_t, mr_rows_scan,
                (const struct mr_dialect *dialect, struct mr_row_scanner *scanner,
                 struct mr_slice piece));

/* At the end of a file: fails if a quote is still open. Otherwise sets `ending` to what the last
 * row lacks: "", "\n" or "\r\n". */
MR_MUST_CHECK int mr_rows_finish(const struct mr_dialect *dialect,
                                 const struct mr_row_scanner *scanner, const char *file,
                                 const char **ending, struct mr_error *err);

/* Takes up to `limit` rows off the front of `text`, which starts at a row; a last row needs no
 * ending. Empty rows, which hold only separators and blanks, are passed over. Returns 0 only when
 * the text is used up. To number a row, scan the text before it. */
MR_SIMD_DECLARE(size_t, mr_rows_cut,
                (const struct mr_dialect *dialect, struct mr_slice *text, struct mr_record *records,
                 size_t limit));

/* Whether a row holds only separators and blanks. */
static inline bool mr_row_is_empty(uint8_t separator, struct mr_slice row)
{
    for (size_t i = 0; i < row.size; i++)
        if (row.data[i] != separator && row.data[i] != ' ' && row.data[i] != '\t' &&
            row.data[i] != '\r')
            return false;
    return true;
}
