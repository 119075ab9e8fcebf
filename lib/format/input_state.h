/* input_state.h - the inside of an input, for the files that open, probe and read it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "format/comments.h"
#include "format/read_ahead.h"
#include "format/reader.h"

struct mr_input {
    const struct mr_input_config *config;
    struct mr_descriptors pieces;
    uint64_t *ends; /* of each piece, were they put end to end */
    struct mr_file *first;
    struct mr_shape shape;
    size_t turn_bytes;
    struct mr_comments comments;
    atomic_bool cancelled;
    struct mr_read_ahead *_Atomic ahead; /* NULL until a compressed file is met */

    pthread_mutex_t lock; /* guards the rest, and the files' `users` */
    size_t next_piece;
    uint64_t turns, stored_read;
    bool failed, read_stdin;
    pthread_mutex_t current_lock; /* held as well to change `current`, for cancelling */
    struct mr_file *current;
};

struct mr_input_handle {
    struct mr_source source;
    struct mr_input *shared;
    bool is_clone;
    uint64_t number, records;   /* of the turn */
    const uint8_t *first_start; /* of its first record */
    uint64_t first_batch_row;
    size_t probed_piece;
    int probed_fd;
    struct mr_turn turn;
};

extern const struct mr_source_ops mr_input_ops;

static inline struct mr_input_handle *mr_input_handle_of(struct mr_source *source)
{
    return MR_CONTAINER_OF(source, struct mr_input_handle, source);
}

/* Makes the next piece the current file. Returns 1, or 0 if there is none. */
MR_MUST_CHECK int mr_input_advance(struct mr_input *shared, struct mr_error *err);
void mr_input_set_current(struct mr_input *shared, struct mr_file *file);

ssize_t mr_input_probe(struct mr_source *source, double fraction, struct mr_batch *batch,
                       struct mr_error *err);
