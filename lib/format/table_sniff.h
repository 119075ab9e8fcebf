/* table_sniff.h - guesses about a table, from its first rows. Private to table.c. */
#pragma once

#include "format/input.h"

enum { MR_SNIFF_ROWS = 200 };

/* The first rows under one dialect, without comments and empty rows. */
struct mr_sniff {
    struct mr_dialect dialect;
    size_t row_count;
    struct mr_slice rows[MR_SNIFF_ROWS];
    size_t widths[MR_SNIFF_ROWS];
    size_t usual_width;
    size_t usual_rows;  /* how many have that width */
    size_t header;      /* the row most like a header; those before it are a title */
    bool spaced_quote;  /* the dialect is spaced, and a quote follows one of those spaces */
    size_t names_found; /* how many of the config's column names it holds */
};

/* Studies `text` under whichever of the `count` separators suits it best; the earliest wins a tie.
 * `text` starts at a row, and its last row counts only if it is `whole`. */
MR_MUST_CHECK int mr_sniff(struct mr_sniff *sniff, struct mr_slice text, bool whole,
                           const struct mr_dialect *candidates, size_t count,
                           const struct mr_input_config *config, struct mr_error *err);

/* The size of the row or comment that `text` starts with, ending included; 0 if it does not end. */
size_t mr_first_row_size(const struct mr_dialect *dialect, struct mr_slice text,
                         const struct mr_input_config *config);

bool mr_is_comment(struct mr_slice text, const struct mr_input_config *config);

/* The texts of all of a row's fields, unquoted and trimmed. A zeroed struct is empty. */
struct mr_cells {
    struct mr_slice *items;
    size_t count;
    size_t capacity;
    struct mr_buffer text;
    struct mr_buffer scratch;
};

MR_MUST_CHECK int mr_cells_read(struct mr_cells *cells, const struct mr_dialect *dialect,
                                struct mr_slice row, struct mr_error *err);
void mr_cells_free(struct mr_cells *cells);
