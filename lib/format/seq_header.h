/* seq_header.h - the head of a SequenceFile: classes, compression, metadata and sync marker. */
#pragma once

#include "format/hadoop.h"
#include "format/writable.h"
#include "stream/stream.h"

enum {
    MR_SEQ_MARKER_BYTES = 16,
    MR_SEQ_SYNC_BYTES = 4 + MR_SEQ_MARKER_BYTES, /* a length of -1, then the marker */
    MR_SEQ_RECOGNISE_BYTES = 1024,
};

struct mr_seq_field {
    char *class_name;
    enum mr_writable type; /* as records hold it */
};

struct mr_seq_pair {
    struct mr_slice name, value;
};

struct mr_seq_header {
    struct mr_seq_field key, value;
    enum mr_seq_compression compression;
    enum mr_codec codec;
    struct mr_seq_pair *metadata; /* points into `stored` */
    size_t metadata_count;
    uint8_t sync[MR_SEQ_SYNC_BYTES];
    struct mr_buffer stored; /* all of it, as it stands in the file */
};

/* Whether these are the first bytes of a SequenceFile, and not of a text that starts with SEQ. */
bool mr_seq_recognise(struct mr_slice head);

/* Leaves the stream after the header. */
struct mr_seq_header *mr_seq_header_read(struct mr_stream *stream, enum mr_writables view,
                                         struct mr_error *err);
/* For writing. What `options` leave unsaid comes from `model`, which may be NULL. */
struct mr_seq_header *mr_seq_header_new(const struct mr_hadoop_output *options, enum mr_codec codec,
                                        const struct mr_seq_header *model, struct mr_error *err);
/* Makes the marker a hash of the header and the first records. A random one would make equal runs
 * differ, and a fixed one would be found in records that hold other SequenceFiles. */
void mr_seq_header_set_marker(struct mr_seq_header *header, struct mr_slice records);
void mr_seq_header_free(struct mr_seq_header *header); /* accepts NULL */

/* Appends lines of tab-separated fields, for people. */
MR_MUST_CHECK int mr_seq_header_describe(const struct mr_seq_header *header, struct mr_buffer *text,
                                         struct mr_error *err);
/* The type that a --key-class or --value-class names. `class_name` may be NULL. */
enum mr_writable mr_seq_parse_class(const char *text, const char **class_name);
