/* bzip2_blocks.h - decompress the blocks of one bzip2 stream side by side. Private to this folder.
 */
#pragma once

#include "stream/stream.h"

struct mr_bzip2_blocks;

/* How many blocks there is memory for. It is no use with fewer than two. */
size_t mr_bzip2_blocks_affordable(size_t memory_bytes);
/* Borrows `stored`. */
struct mr_bzip2_blocks *mr_bzip2_blocks_new(struct mr_stream *stored, unsigned threads,
                                            size_t memory_bytes, struct mr_error *err);
void mr_bzip2_blocks_free(struct mr_bzip2_blocks *blocks); /* accepts NULL */

/* Returns at least a byte, or 0 at the end of the stream. The first call, and one after a 0, must
 * find a valid header next. */
MR_MUST_CHECK ssize_t mr_bzip2_blocks_read(struct mr_bzip2_blocks *blocks, uint8_t *to, size_t size,
                                           struct mr_error *err);
