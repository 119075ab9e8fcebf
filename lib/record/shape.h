/* shape.h - what is known of a stream apart from its records.
 *
 * An input yields one, and a tool hands it to its output with whatever it has changed.
 */
#pragma once

#include "record/fields.h"

enum mr_format {
    MR_FORMAT_UNSET,
    MR_FORMAT_LINES,
    MR_FORMAT_KV,
    MR_FORMAT_CSV,
    MR_FORMAT_TSV,
    MR_FORMAT_FIXED,
    MR_FORMAT_REC,
    MR_FORMAT_RAW,
    MR_FORMAT_SEQ,
    MR_FORMAT_MAPFILE,
    MR_FORMAT_HADOOP_TEXT,
};

struct mr_seq_header;

struct mr_shape {
    enum mr_format format;
    size_t fixed_bytes;           /* the N of fixed:N */
    const struct mr_table *table; /* for CSV and TSV, and for other text with a header */
    struct mr_slice preamble; /* what stays on top, byte for byte: BOM, title, header, comments */
    const char *order;        /* how it is sorted, from mr_order_describe; NULL if unknown */
    const char *partial;      /* the reducer whose partial states the values are, or NULL */
    const struct mr_seq_header *seq; /* the types and metadata of a SequenceFile */
};

/* Whether the format holds keys with values, as opposed to lines or rows. */
static inline bool mr_format_has_values(enum mr_format format)
{
    return format == MR_FORMAT_KV || format >= MR_FORMAT_REC;
}
