/* fields.h - the columns of a table row. */
#pragma once

#include "base/buffer.h"
#include "base/cpu.h"
#include "record/record.h"

struct mr_dialect {
    uint8_t separator;   /* 0 stands for runs of blanks, which are never quoted */
    bool quoted;         /* a field may be in double quotes, with "" for a quote, as in RFC 4180 */
    bool decimal_comma;  /* numbers may be written 1,5 */
    bool point_in_doubt; /* they are, between semicolons, so a point may group thousands */
    bool spaced;         /* a space follows each separator, and is no part of the field */
    bool crlf;           /* rows end in CRLF, and a last row that has no ending is given one */
};

struct mr_table {
    struct mr_dialect dialect;
    const struct mr_slice *names; /* of the columns, without quotes or surrounding blanks */
    size_t name_count;            /* 0 without a header */
    struct mr_slice header;       /* the row that they come from, without its LF */
};

static inline struct mr_slice mr_row_without_cr(struct mr_slice row)
{
    return (struct mr_slice){row.data, row.size - (row.size > 0 && row.data[row.size - 1] == '\r')};
}

/* Finds the first `limit` fields of a row, as they are written, quotes included, but without the
 * row's final CR. Returns how many there are, up to `limit`. The row must have slack. */
size_t mr_fields_split(const struct mr_dialect *dialect, struct mr_slice row,
                       struct mr_slice *fields, size_t limit);

/* The same for the keys of a batch, and faster. Field j of record i is fields[i * limit + j], which
 * is empty if the row is shorter. counts[i] is what mr_fields_split would return. */
MR_SIMD_DECLARE(void, mr_fields_split_batch,
                (const struct mr_dialect *dialect, const struct mr_batch *batch,
                 struct mr_slice *fields, size_t limit, size_t *counts));

/* Without the spaces, tabs and no-break spaces at its ends. */
struct mr_slice mr_field_trim(struct mr_slice field);

/* For a dialect whose point is in doubt: refuses a field such as 1.200. */
MR_MUST_CHECK int mr_field_check_point(struct mr_slice field, struct mr_error *err);

/* Appends text as one field, in quotes if the dialect has them and the text needs them. */
MR_MUST_CHECK int mr_field_append(const struct mr_dialect *dialect, struct mr_slice text,
                                  struct mr_buffer *row, struct mr_error *err);

/* Replaces a field by the text that it stands for. Only a field with quotes within its text is
 * copied, into `scratch`, which is overwritten. */
MR_MUST_CHECK int mr_field_unquote(const struct mr_dialect *dialect, struct mr_slice *field,
                                   struct mr_buffer *scratch, struct mr_error *err);

/* Whether two names are the same but for letter case and surrounding blanks. */
bool mr_column_names_match(struct mr_slice a, struct mr_slice b);

/* Finds a column, counted from 0. An exact match wins; otherwise case and surrounding blanks are
 * ignored. The error for an unknown or ambiguous name lists the columns that there are. */
MR_MUST_CHECK int mr_table_find_column(const struct mr_table *table, struct mr_slice name,
                                       size_t *column, struct mr_error *err);
