/* pipe_records.h - records as a user's command reads and writes them: as lines, or raw. */
#pragma once

#include "task/user_code.h"

/* Appends the records from `first` on, in the config's input framing, until it has added about
 * `limit_bytes`. Returns their count, or -1. Text that would not stay one line is refused. */
MR_MUST_CHECK ssize_t mr_pipe_encode(const struct mr_user_config *config,
                                     const struct mr_batch *batch, size_t first, size_t limit_bytes,
                                     struct mr_buffer *to, struct mr_error *err);

/* Turns a command's output back into records. Set the first two members and zero the rest. */
struct mr_pipe_decoder {
    const struct mr_user_config *config;
    struct mr_sink *sink;
    struct mr_buffer text; /* the caller appends to this; an unfinished record stays in it */
    size_t seen_bytes;
    bool after_cr;
};

/* Writes the whole records in `text` to the sink. Bad framing is MR_ERR_USER_CODE. */
MR_MUST_CHECK int mr_pipe_decode(struct mr_pipe_decoder *decoder, struct mr_error *err);
/* At the end of the output: a last line needs no newline, but a raw record must be whole. */
MR_MUST_CHECK int mr_pipe_decode_rest(struct mr_pipe_decoder *decoder, struct mr_error *err);
