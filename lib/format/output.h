/* output.h - a sink that writes a file or standard output, in any format.
 *
 * Finishing it writes the end marker and commits the file; closing it unfinished leaves the old
 * file as it was. The bytes depend only on the records, not on how turns divided them.
 */
#pragma once

#include "base/meter.h"
#include "format/hadoop.h"
#include "os/temp.h"
#include "record/shape.h"
#include "record/sink.h"
#include "record/source.h"
#include "stream/codec.h"

struct mr_output_config {        /* zero selects the default */
    const char *path;            /* NULL is standard output */
    struct mr_shape shape;       /* the format, and what its header or preamble says */
    const struct mr_shape *from; /* what the records were read as, if they are unchanged; or NULL */
    const struct mr_source *comments_of; /* an input whose collected comments follow the preamble */
    uint32_t parts;                      /* of a partitioned record file; 0 for a plain one */
    enum mr_codec codec;  /* for the blocks of a binary format, or for all of a text */
    bool no_detect;       /* do not compress because of the path's suffix */
    bool zero_terminated; /* -z */
    bool escaped;         /* write backslash escapes in kv */
    bool durable;         /* the path is also an input: reach the disk before replacing it */
    struct mr_hadoop_output hadoop;

    unsigned threads;    /* how many handles there will be */
    size_t memory_bytes; /* for all handles together */
    const struct mr_temp_dirs *temp;
    struct mr_meter *meter; /* given counters */
};

/* What the config points to is borrowed. */
struct mr_sink *mr_output_open(const struct mr_output_config *config, struct mr_error *err);

/* Ends a partition after what this handle has written. The last is ended by finishing. */
MR_MUST_CHECK int mr_output_next_part(struct mr_sink *output, struct mr_error *err);

/* For kv, on one thread: one record whose value comes in pieces, the first of them not empty. */
MR_MUST_CHECK int mr_output_write_piece(struct mr_sink *output, struct mr_slice key,
                                        struct mr_slice piece, bool first, bool last,
                                        struct mr_error *err);
