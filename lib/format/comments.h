/* comments.h - comment lines that stand among the data, taken out and kept in input order. */
#pragma once

#include <pthread.h>

#include "format/reader.h"

struct mr_comments {
    pthread_mutex_t lock;
    struct mr_buffer tops;         /* those taken from the tops of files */
    struct mr_comment_run *latest; /* those of one turn; the list runs backwards */
};
#define MR_NO_COMMENTS                    \
    {                                     \
        .lock = PTHREAD_MUTEX_INITIALIZER \
    }

/* Removes the comments from the turn's latest batch, and returns how many records are left. */
MR_MUST_CHECK ssize_t mr_comments_take(struct mr_comments *comments, struct mr_turn *turn,
                                       uint64_t turn_number, size_t count, struct mr_error *err);
/* Collects the comments on top of a later file, except those that `first` or another file had. */
MR_MUST_CHECK int mr_comments_take_top(struct mr_comments *comments, const struct mr_file *file,
                                       const struct mr_file *first, uint64_t turn_number,
                                       struct mr_error *err);
MR_MUST_CHECK int mr_comments_join(struct mr_comments *comments, struct mr_buffer *to,
                                   struct mr_error *err);
void mr_comments_free(struct mr_comments *comments);
