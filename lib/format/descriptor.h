/* descriptor.h - a piece of an input file, and the line of text that stands for one task's pieces.
 * The line is specified in mr-split(1). */
#pragma once

#include "record/shape.h"

#define MR_DESCRIPTOR_MAGIC "#mr-split-1\t"

struct mr_descriptor {
    char *path;
    uint64_t file_bytes; /* when it was split */
    uint64_t offset, length;
    bool whole; /* read it as if it had been named; the rest is unset */

    enum mr_format format;
    size_t fixed_bytes;
    bool zero_terminated;
    uint64_t rows; /* before the offset; 0 if they were not counted */
    bool has_table;
    struct mr_dialect dialect;
    struct mr_buffer header;
};

struct mr_descriptors { /* zero is empty */
    struct mr_descriptor *items;
    size_t count, capacity;
};

/* Adds a zeroed piece. */
struct mr_descriptor *mr_descriptors_add(struct mr_descriptors *pieces, struct mr_error *err);
/* Adds the pieces of any number of lines. */
MR_MUST_CHECK int mr_descriptors_parse(struct mr_descriptors *pieces, struct mr_slice text,
                                       struct mr_error *err);
void mr_descriptors_free(struct mr_descriptors *pieces);

/* Adds a piece to a line, which starts empty and gets no newline. */
MR_MUST_CHECK int mr_descriptor_append(struct mr_buffer *line, const struct mr_descriptor *piece,
                                       struct mr_error *err);

struct mr_stream;
/* Whether descriptors come next in the stream: 1, 0 or -1. It uses nothing up. */
MR_MUST_CHECK int mr_descriptors_ahead(struct mr_stream *stream, struct mr_error *err);
