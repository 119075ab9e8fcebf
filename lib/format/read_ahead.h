/* read_ahead.h - threads that wait for a compressed file start on the files that follow it.
 * Private to this folder.
 *
 * This is only advice. A file that fails here is dropped, and fails again when its turn comes.
 * Threads: any number.
 */
#pragma once

#include "format/input.h"

struct mr_read_ahead;

/* Borrows both. Starts at the piece `first`. */
struct mr_read_ahead *mr_read_ahead_new(const struct mr_descriptors *pieces, size_t first,
                                        const struct mr_input_config *config, struct mr_error *err);
void mr_read_ahead_free(struct mr_read_ahead *ahead); /* accepts NULL */

/* Whether a stream is one that a single thread has to decompress. */
bool mr_read_ahead_suits(const struct mr_stream *stream);
/* Decompresses a little more. Returns false if there is no file or no memory left for that. */
bool mr_read_ahead_step(struct mr_read_ahead *ahead);
/* Hands over the stream of a piece, or NULL if it has none. Pieces are taken in rising order. */
struct mr_stream *mr_read_ahead_take(struct mr_read_ahead *ahead, size_t piece);
