/* fields.h - the columns of a table row. */
#pragma once

#include "base/buffer.h"

struct mr_dialect {
    uint8_t separator;
    bool quoted;        /* a field may be in double quotes, with "" for a quote, as in RFC 4180 */
    bool decimal_comma; /* numbers may be written 1,5 */
    bool crlf;          /* rows end in CRLF, and a last row that has no ending is given one */
};

struct mr_table {
    struct mr_dialect dialect;
    const struct mr_slice *names; /* of the columns, without quotes or surrounding blanks */
    size_t name_count;            /* 0 without a header */
};

/* Finds the first `limit` fields of a row, as they are written, quotes included, but without the
 * row's final CR. Returns how many there are, up to `limit`. */
size_t mr_fields_split(const struct mr_dialect *dialect, struct mr_slice row,
                       struct mr_slice *fields, size_t limit);

/* Replaces a field by the text that it stands for. Only a field with doubled quotes is copied,
 * into `scratch`, which is overwritten. */
MR_MUST_CHECK int mr_field_unquote(const struct mr_dialect *dialect, struct mr_slice *field,
                                   struct mr_buffer *scratch, struct mr_error *err);

/* Finds a column, counted from 0. An exact match wins; otherwise case and surrounding blanks are
 * ignored. The error for an unknown or ambiguous name lists the columns that there are. */
MR_MUST_CHECK int mr_table_find_column(const struct mr_table *table, struct mr_slice name,
                                       size_t *column, struct mr_error *err);
