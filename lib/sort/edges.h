/* edges.h - add buckets for a stream whose keys move past those of its head, as ordered ones do.
 *
 * Left alone, they would all fall in the first or the last bucket, to be dealt and spilled twice.
 * So the farthest key at each end is tracked, and once the bucket there is large a new one starts
 * just beyond that key. No item has to move.
 *
 * Threads: any number, once each has entered. The buckets do not change while any has.
 */
#pragma once

#include "sort/store.h"

struct mr_edges;

/* It will add at most `most_buckets`, each after `bucket_cost` or more has come. */
struct mr_edges *mr_edges_new(size_t most_buckets, uint64_t bucket_cost, struct mr_error *err);
void mr_edges_free(struct mr_edges *edges); /* accepts NULL */

/* Must see every slab that the store gets, once it is classified. */
void mr_edges_note(struct mr_edges *edges, const struct mr_slab *slab,
                   const struct mr_buckets *buckets);

/* These accept NULL. A thread enters for each turn, and after it adds any buckets that are due. */
MR_MUST_CHECK int mr_edges_enter(struct mr_edges *edges, struct mr_error *err);
void mr_edges_leave(struct mr_edges *edges);
MR_MUST_CHECK int mr_edges_extend(struct mr_edges *edges, struct mr_store *store,
                                  struct mr_error *err);
