/* formats.h - the table of formats. A new one is a reader (reader.h), a writer (writer.h) and a
 * row. */
#pragma once

#include "record/shape.h"

struct mr_format_row {
    const char *name;
    const struct mr_reader_ops *reader;
    const struct mr_writer_ops *writer;
    bool binary; /* it compresses its own blocks, and is not for a terminal */
};

enum { MR_FORMAT_COUNT = MR_FORMAT_HADOOP_TEXT + 1 };
extern const struct mr_format_row mr_formats[MR_FORMAT_COUNT];

static inline const char *mr_format_name(enum mr_format format)
{
    return mr_formats[format].name;
}

/* `fixed_bytes` gets the N of fixed:N, or 0. */
MR_MUST_CHECK int mr_format_parse(const char *text, enum mr_format *format, size_t *fixed_bytes,
                                  struct mr_error *err);
