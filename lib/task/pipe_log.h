/* pipe_log.h - a user's command's standard error.
 *
 * Reporter lines become counters and status. The rest goes on to our own standard error, and its
 * end is kept for the message if the command fails.
 */
#pragma once

#include "task/user_code.h"

/* Set the config and zero the rest. */
struct mr_pipe_log {
    const struct mr_user_config *config;
    struct mr_buffer text; /* the caller appends to this; an unfinished line stays in it */
    bool mid_line;         /* the start of an overlong line has been passed on */
    size_t tail_size;
    bool tail_cut;
    char tail[1500];
};

/* Deals with the whole lines in `text`, or with all of it at the `end`. */
MR_MUST_CHECK int mr_pipe_log_digest(struct mr_pipe_log *log, bool end, struct mr_error *err);
/* Adds the last lines, if there were any, to the message. */
void mr_pipe_log_explain(const struct mr_pipe_log *log, struct mr_error *err);
