/* bag.h - hold any number of byte strings within a budget, and give them back in byte order.
 *
 * A bag is meant to be filled and drained once a group, and costs little when groups are small.
 */
#pragma once

#include "record/record.h"
#include "spill/spill.h"

struct mr_bag;

struct mr_bag_config {
    size_t memory_bytes;
    unsigned threads;                    /* for sorting many items */
    const struct mr_spill_config *spill; /* borrowed */
};

struct mr_bag *mr_bag_new(struct mr_bag_config config, struct mr_error *err);
void mr_bag_free(struct mr_bag *bag); /* accepts NULL */

/* The item is `head` followed by `tail`. Neither needs slack. */
MR_MUST_CHECK int mr_bag_add(struct mr_bag *bag, struct mr_slice head, struct mr_slice tail,
                             struct mr_error *err);

/* Adds the value of each record as an item. */
MR_MUST_CHECK int mr_bag_add_values(struct mr_bag *bag, const struct mr_record *records,
                                    size_t count, struct mr_error *err);
/* Adds all the items of `later`, and leaves it empty. */
MR_MUST_CHECK int mr_bag_absorb(struct mr_bag *bag, struct mr_bag *later, struct mr_error *err);

/* The item has slack, and is valid during the call. */
typedef int mr_bag_visitor(void *context, struct mr_slice item, struct mr_error *err);

/* Visits every item, or with `unique` every different one, and leaves the bag empty. */
MR_MUST_CHECK int mr_bag_drain(struct mr_bag *bag, bool unique, mr_bag_visitor *visit,
                               void *context, struct mr_error *err);
/* The same, but in the order in which they were added. */
MR_MUST_CHECK int mr_bag_replay(struct mr_bag *bag, mr_bag_visitor *visit, void *context,
                                struct mr_error *err);
