/* table.h - the head of a text file: its dialect, and what stands above its data.
 *
 * That is a byte order mark, Excel's sep= line, comments, empty rows, a title and the header.
 * Plain lines have a head only where the config asks for a header or comments; otherwise these
 * calls read nothing, so they can be made for every kind of text.
 */
#pragma once

#include "format/input.h"
#include "stream/stream.h"

struct mr_table_head {
    enum mr_format format;        /* as given; or CSV or TSV, where named columns reveal a table */
    const struct mr_table *table; /* for mr_shape: NULL for plain lines without a header */
    struct mr_slice preamble;     /* for mr_shape: whole rows with their endings, or just a BOM */
    struct mr_slice header;       /* the row that names the columns, without its LF; or empty */
    uint64_t rows;                /* how many the preamble holds */
    bool vacant; /* the file has neither header nor data: take the head of the next one instead */
};

/* Reads the head of the first file, and leaves the stream at its data. `format` is a text format.
 * The config is borrowed. */
struct mr_table_head *mr_table_head_read(struct mr_stream *stream, enum mr_format format,
                                         const struct mr_input_config *config,
                                         struct mr_error *err);

/* Passes over the head of a later file, which is refused if its separator or header differs.
 * Sets `rows` to the number passed over, and `dialect` to its own, in which `crlf` may differ.
 * Its preamble is copied to `passed`. */
MR_MUST_CHECK int mr_table_head_skip(const struct mr_table_head *first, struct mr_stream *stream,
                                     uint64_t *rows, struct mr_dialect *dialect,
                                     struct mr_buffer *passed, struct mr_error *err);

/* Rebuilds a head from what a split's descriptor holds. Its preamble is the header alone. */
struct mr_table_head *mr_table_head_new(enum mr_format format, const struct mr_dialect *dialect,
                                        struct mr_slice header, struct mr_error *err);

void mr_table_head_free(struct mr_table_head *head); /* accepts NULL */
