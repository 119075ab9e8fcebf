/* holder.h - keep those values of a group that one column needs: median, first, last, distinct,
 * collect or top. What outgrows the budget is spilled. */
#pragma once

#include "record/record.h"
#include "task/bag.h"
#include "task/reducer.h"

struct mr_holder;

struct mr_holder *mr_holder_new(struct mr_column column, struct mr_bag_config bag,
                                struct mr_error *err);
void mr_holder_free(struct mr_holder *holder); /* accepts NULL */

/* Adds the values of one or more records. */
MR_MUST_CHECK int mr_holder_add(struct mr_holder *holder, const struct mr_record *records,
                                size_t count, struct mr_error *err);

/* Adds what `later`, a holder for the same column, has kept, and leaves it empty. */
MR_MUST_CHECK int mr_holder_absorb(struct mr_holder *holder, struct mr_holder *later,
                                   struct mr_error *err);

/* Visits the values that the column shows, or for distinct counts, and starts a new group. */
MR_MUST_CHECK int mr_holder_drain(struct mr_holder *holder, mr_bag_visitor *visit, void *context,
                                  struct mr_error *err);
