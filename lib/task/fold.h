/* fold.h - a built-in reducer's state for one group at a time.
 *
 * Order: begin, add or absorb..., end, and begin again. A stretch of a group can be added to a fold
 * that has not begun, for another to absorb.
 */
#pragma once

#include "record/emitter.h"
#include "spill/spill.h"
#include "task/reducer.h"

/* Writes one record whose value comes in pieces. */
typedef int mr_piece_writer(struct mr_sink *sink, struct mr_slice key, struct mr_slice piece,
                            bool first, bool last, struct mr_error *err);

struct mr_fold_config {
    const struct mr_reducer *reducer;
    bool partial_input;    /* the values are the reducer's partial states */
    bool combining;        /* write partial states, not results */
    size_t key_fields;     /* a result's key is cut after this many fields; 0 keeps all of it */
    uint8_t key_separator; /* between those fields */
    mr_piece_writer *write_piece; /* NULL if the sink takes only whole records */
    struct mr_spill_config spill;
};

struct mr_fold;

/* The config is borrowed. The threads are for sorting the values of a large group. */
struct mr_fold *mr_fold_new(const struct mr_fold_config *config, size_t memory_bytes,
                            unsigned threads, struct mr_error *err);
void mr_fold_free(struct mr_fold *fold); /* accepts NULL */

/* Whether absorbing stretches writes the same bytes as adding their records would. */
bool mr_fold_can_absorb(const struct mr_fold_config *config);

/* Folds consecutive records, ending the open group wherever `starts` begins another, and flushes
 * `out`. The last group stays open. */
MR_MUST_CHECK int mr_fold_groups(struct mr_fold *fold, const struct mr_record *records,
                                 const bool *starts, size_t count, struct mr_emitter *out,
                                 struct mr_error *err);

MR_MUST_CHECK int mr_fold_begin(struct mr_fold *fold, struct mr_slice key, struct mr_error *err);
/* That of the open group's result. */
struct mr_slice mr_fold_key(const struct mr_fold *fold);
/* Only if mr_fold_can_absorb. An error does not name the key, which the fold may not know. */
MR_MUST_CHECK int mr_fold_add(struct mr_fold *fold, const struct mr_record *records, size_t count,
                              struct mr_error *err);
/* Takes over what `later` holds, and leaves it empty. */
MR_MUST_CHECK int mr_fold_absorb(struct mr_fold *fold, struct mr_fold *later, struct mr_error *err);
/* Writes the open group's result, if one is open, and flushes `out`. */
MR_MUST_CHECK int mr_fold_end(struct mr_fold *fold, struct mr_emitter *out, struct mr_error *err);
