/* packer.h - the last stage of an output: encoded bytes, in order, to the file.
 *
 * It cuts them into blocks where the format or the compression wants that, and has blocks
 * compressed by threads of its own. Threads: one caller at a time.
 */
#pragma once

#include "format/writer.h"
#include "os/outfile.h"

/* A record boundary in a chunk. Marks spare the packer from walking every record. */
struct mr_mark {
    uint32_t offset, records;
};

enum { MR_CHUNK_MARKS = 256 };

struct mr_chunk_of_output {
    struct mr_buffer bytes; /* whole encoded records */
    uint64_t records;
    size_t mark_count;
    struct mr_mark marks[MR_CHUNK_MARKS];
};

struct mr_packer;

/* `whole_codec` makes it a compressed file. The writer and file are borrowed. */
struct mr_packer *mr_packer_new(struct mr_writer *writer, enum mr_codec whole_codec,
                                struct mr_outfile *file, size_t memory_bytes, struct mr_error *err);
void mr_packer_free(struct mr_packer *packer); /* accepts NULL */

/* What stands before or after the records. It is written at once if the format has blocks. */
MR_MUST_CHECK int mr_packer_put_frame(struct mr_packer *packer, struct mr_slice bytes,
                                      struct mr_error *err);
MR_MUST_CHECK int mr_packer_put(struct mr_packer *packer, const struct mr_chunk_of_output *chunk,
                                struct mr_error *err);
MR_MUST_CHECK int mr_packer_end_part(struct mr_packer *packer, struct mr_error *err);
MR_MUST_CHECK int mr_packer_finish(struct mr_packer *packer, struct mr_error *err);
