/* input.h - files, pipes and splits, in any format, read one after another as one source.
 *
 * Opening reads far enough to know the shape. Files are opened one at a time, as they are reached.
 */
#pragma once

#include "base/meter.h"
#include "format/descriptor.h"
#include "format/hadoop.h"
#include "record/source.h"

/* What becomes of comment lines below the first row of data. */
enum mr_late_comments {
    MR_COMMENTS_DROP,
    MR_COMMENTS_KEEP,    /* as records */
    MR_COMMENTS_COLLECT, /* for mr_input_comments */
};

struct mr_input_config {    /* zero selects the default */
    enum mr_format format;  /* --from; unset detects it */
    enum mr_format text_as; /* what undetected input is: lines, or kv */
    size_t fixed_bytes;     /* the N of fixed:N */
    bool no_detect;         /* take compressed files and record streams as text too */
    bool zero_terminated;   /* -z */
    bool escaped;           /* kv has backslash escapes */
    bool refuse_empty;      /* zero bytes are an error unless `format` names text */
    bool follow_splits;     /* descriptors on standard input stand for their pieces */
    bool has_part;          /* read only one partition of partitioned files */
    size_t part;

    uint8_t separator;          /* of a table, from -t; 0 detects it */
    size_t header_rows;         /* --header[=N] */
    const char *comment_prefix; /* --comments */
    enum mr_late_comments late_comments;
    const char *const *column_names; /* that the user named: they imply a header, and find it */
    size_t column_name_count;
    struct mr_hadoop_input hadoop;

    const struct mr_source *like; /* an open input that this one must match, as if it came before */

    size_t turn_bytes; /* about how much one turn holds; a handle needs no more, bar long records */
    size_t read_ahead_bytes;  /* for decompression on several threads */
    unsigned threads;         /* for decompression */
    struct mr_meter *meter;   /* advanced by the bytes read, and given counters */
    enum mr_format *detected; /* if not NULL, gets the format even if opening then fails */
};

/* The config and the paths are borrowed. "-" is standard input. No paths make an empty source. */
struct mr_source *mr_input_open(const char *const *paths, size_t count,
                                const struct mr_input_config *config, struct mr_error *err);
/* Takes over the pieces, even on failure. */
struct mr_source *mr_input_open_pieces(struct mr_descriptors *pieces,
                                       const struct mr_input_config *config, struct mr_error *err);

/* Valid until the source is closed. */
const struct mr_shape *mr_input_shape(const struct mr_source *input);
/* Whether it is text with neither header nor data, whose shape says nothing. */
bool mr_input_is_vacant(const struct mr_source *input);
const struct mr_descriptors *mr_input_pieces(const struct mr_source *input);
/* The comments collected so far, in input order. Not while the input is being read. */
MR_MUST_CHECK int mr_input_comments(const struct mr_source *input, struct mr_buffer *to,
                                    struct mr_error *err);
/* Changes turn_bytes, before the first claim or clone. */
void mr_input_set_turn_bytes(struct mr_source *input, size_t turn_bytes);
