/* join_keys.h - the keys of one input of mr-join.
 *
 * They are written as for -k, but name whole columns, so that 2 means what 2,2 does.
 * Order: prepare, open the input, compile.
 */
#pragma once

#include "cli/keys.h"
#include "task/join.h"

struct mr_join_keys {
    struct mr_key_args args;
    char **texts; /* what args.keys points at; ends with NULL */
    struct mr_order *order;
    size_t *columns;
    unsigned *modifiers; /* of each column */
    size_t column_count;
};

/* `own` are this side's keys; without any it takes those of `common`. */
MR_MUST_CHECK int mr_join_keys_prepare(struct mr_join_keys *keys, const struct mr_key_args *common,
                                       const struct mr_texts *own, struct mr_input_config *input,
                                       struct mr_error *err);
/* Fills in all of `side`, whose source is set. */
MR_MUST_CHECK int mr_join_keys_compile(struct mr_join_keys *keys, struct mr_join_side *side,
                                       struct mr_error *err);
/* Fails unless the two sides' keys can be compared with each other. */
MR_MUST_CHECK int mr_join_keys_check(const struct mr_join_keys *left,
                                     const struct mr_join_keys *right, struct mr_error *err);
void mr_join_keys_free(struct mr_join_keys *keys); /* after the input */
