/* bgzf.h - gzip members that state their sizes, and so can be decompressed side by side.
 * Private to this folder. */
#pragma once

#include "stream/stream.h"

struct mr_bgzf;

struct mr_bgzf *mr_bgzf_new(const struct mr_stream_config *config, struct mr_error *err);
void mr_bgzf_free(struct mr_bgzf *bgzf); /* accepts NULL */

/* The stored size of the block that starts here, or 0 if none does. */
size_t mr_bgzf_block_bytes(struct mr_slice head);

/* Decompresses some of the whole blocks that come next, and returns how many. `plain` is valid
 * until the next call. `unfinished` says that the last was not the empty block that ends a file. */
MR_MUST_CHECK int mr_bgzf_read(struct mr_bgzf *bgzf, struct mr_stream *stored,
                               struct mr_slice *plain, bool *unfinished, struct mr_error *err);
