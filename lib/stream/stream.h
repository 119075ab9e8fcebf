/* stream.h - the bytes of one input file or pipe, decompressed if need be.
 *
 * Every member or frame is read. A cut or damaged one is MR_ERR_DAMAGE, with the file and offset.
 * Threads: one caller at a time, except for mr_stream_cancel.
 */
#pragma once

#include <sys/types.h>

#include "stream/codec.h"

struct mr_stream;

struct mr_stream_config {
    bool detect;         /* know gzip, zstd, lz4 and bzip2 by a whole valid header */
    enum mr_codec codec; /* what it is if detection finds nothing */
};

/* "-" is standard input, which is read from its current position and never closed. */
struct mr_stream *mr_stream_open(const char *path, const struct mr_stream_config *config,
                                 struct mr_error *err);
void mr_stream_close(struct mr_stream *stream); /* accepts NULL */

#define MR_EVERY_CPU UINT32_MAX     /* they are counted only if a stream can use them */
#define MR_SHARE_OF_MEMORY SIZE_MAX /* likewise, a 128th of what is available */

/* For what can be decompressed in parallel, from the next member on. */
void mr_stream_allow_threads(struct mr_stream *stream, unsigned threads, size_t memory_bytes);
/* Turns MR_SHARE_OF_MEMORY into bytes. */
size_t mr_stream_memory_bytes(size_t memory_bytes);

/* What decompressing holds, for a file made with its tool's default settings. */
size_t mr_stream_decoder_bytes(enum mr_codec codec);

/* Returns less than `size` only at the end. */
MR_MUST_CHECK ssize_t mr_stream_read(struct mr_stream *stream, void *to, size_t size,
                                     struct mr_error *err);
/* Shows the next `size` bytes or more, with slack, without using them up; fewer only at the end.
 * They stay valid until the next call. */
MR_MUST_CHECK int mr_stream_peek(struct mr_stream *stream, size_t size, struct mr_slice *ahead,
                                 struct mr_error *err);
/* Uses up bytes that the last peek showed. */
void mr_stream_skip(struct mr_stream *stream, size_t size);
/* Of the next byte, in the decompressed data. */
uint64_t mr_stream_offset(const struct mr_stream *stream);
/* Makes a read that waits on a pipe, and all later ones, fail with MR_ERR_CANCELLED. */
void mr_stream_cancel(struct mr_stream *stream);

struct mr_stream_info {
    const char *name;
    enum mr_codec codec;
    int fd;               /* of an uncompressed regular file, which pread can read; else -1 */
    uint64_t file_bytes;  /* the size of a regular file when it was opened; else 0 */
    uint64_t stored_read; /* how much of the file has been read, for progress */
};
struct mr_stream_info mr_stream_info(const struct mr_stream *stream);
/* Only where the info has a descriptor. */
MR_MUST_CHECK int mr_stream_seek(struct mr_stream *stream, uint64_t offset, struct mr_error *err);
/* Fails if a regular file has shrunk or grown since it was opened. Reading to the end checks this
 * by itself; whoever uses the descriptor calls it. Any thread may. */
MR_MUST_CHECK int mr_stream_check_size(const struct mr_stream *stream, struct mr_error *err);
