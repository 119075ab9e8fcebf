/* input.h - files, pipes and splits, in any format, read one after another as one source.
 *
 * Opening reads far enough to know the shape. Files are opened one at a time, as they are reached.
 */
#pragma once

#include "base/meter.h"
#include "record/shape.h"
#include "record/source.h"

struct mr_input_config {    /* zero selects the default */
    enum mr_format format;  /* --from; unset detects it */
    enum mr_format text_as; /* what undetected input is: lines, or kv */
    size_t fixed_bytes;     /* the N of fixed:N */
    bool no_detect;         /* take compressed files and record streams as text too */
    bool zero_terminated;   /* -z */
    bool escaped;           /* kv has backslash escapes */
    bool refuse_empty;      /* zero bytes are an error unless `format` names text */
    bool has_part;          /* read only one partition of partitioned files */
    size_t part;

    uint8_t separator;               /* of a table, from -t; 0 detects it */
    size_t header_rows;              /* --header[=N] */
    const char *comment_prefix;      /* --comments */
    const char *const *column_names; /* that the user named: they imply a header, and find it */
    size_t column_name_count;

    size_t turn_bytes; /* about how much one turn holds; a handle needs no more, bar long records */
    unsigned threads;  /* for decompression */
    struct mr_meter *meter; /* advanced by the bytes read, and given counters */
};

/* No paths means standard input. The config and the paths are borrowed. */
struct mr_source *mr_input_open(const char *const *paths, size_t count,
                                const struct mr_input_config *config, struct mr_error *err);

/* Valid until the source is closed. */
const struct mr_shape *mr_input_shape(const struct mr_source *input);
/* Changes turn_bytes, before the first claim or clone. */
void mr_input_set_turn_bytes(struct mr_source *input, size_t turn_bytes);
