/* join_halves.h - one side's records, rewritten so that a joined record is two halves end to end.
 * Private to join.c. */
#pragma once

#include "task/join.h"

/* Set the first two members and zero the rest. */
struct mr_halves {
    const struct mr_join_config *config;
    const struct mr_join_side *side;
    size_t width; /* of its header, or else of its first row; 0 until that has been seen */
    struct mr_record records[MR_BATCH_RECORDS];
    struct mr_buffer text;
    struct mr_buffer scratch;
    struct mr_buffer grid;   /* the fields of a batch, if the table is narrow */
    struct mr_slice *fields; /* of one row */
    size_t field_limit;
};

/* Whether later rows can no longer change `width`. */
bool mr_halves_are_settled(const struct mr_halves *halves);

/* Fills in `records`, which last as long as the batch. A left half is the row padded to its width.
 * A right half is each field that is not joined on, after a separator, in the left's dialect. */
MR_MUST_CHECK int mr_halves_make(struct mr_halves *halves, const struct mr_batch *batch,
                                 struct mr_error *err);

/* Overwrites `key` with the half that stands for an absent right record. */
MR_MUST_CHECK int mr_halves_absent_right(const struct mr_halves *right, struct mr_buffer *key,
                                         struct mr_error *err);
/* The same for an absent left row, which takes the joined fields from its `partner`. */
MR_MUST_CHECK int mr_halves_absent_left(const struct mr_halves *left, struct mr_halves *right,
                                        struct mr_slice partner, struct mr_buffer *key,
                                        struct mr_error *err);

void mr_halves_free(struct mr_halves *halves);
