/* merge.h - any number of sorted inputs as one sorted source, within a memory budget.
 *
 * Records that compare equal come in the order of their inputs. The source can be cloned, unless
 * there is a limit; its records have no position to blame.
 */
#pragma once

#include "key/order.h"
#include "record/repeats.h"
#include "record/source.h"
#include "spill/spill.h"

/* Inputs are opened once each, in order, on the thread that opens the merge. */
struct mr_merge_inputs {
    size_t count;
    struct mr_source *(*open)(void *context, size_t index, size_t turn_bytes, struct mr_error *err);
    void (*close)(void *context, struct mr_source *input);
    void *context;
    size_t overhead_bytes; /* what an open input holds besides its turn, such as a decompressor */
    size_t descriptors;    /* that an open input takes, at most */
};

struct mr_merge_config {
    const struct mr_order *order;
    enum mr_repeats repeats;
    bool has_limit;
    uint64_t limit; /* yield only this many records */
    /* Do as sort -m does with disorder: go on taking the least of the inputs' next records. */
    bool unchecked;

    size_t batch_size;   /* the most inputs to merge at once; 0 for as many as the limits allow */
    size_t memory_bytes; /* for the merge, its inputs and its output together */
    unsigned threads;    /* at most */
    struct mr_spill_config spill;
    struct mr_meter *meter;
};

/* How the merge divides its budget. */
struct mr_merge_shares {
    unsigned threads;    /* how many handles may read it */
    size_t output_bytes; /* left for the sink */
    size_t fan_in;
    size_t turn_bytes;
    size_t chunk_bytes;
};
struct mr_merge_shares mr_merge_shares(const struct mr_merge_config *config,
                                       const struct mr_merge_inputs *inputs);

/* If there are more inputs than can be merged at once, this first merges some of them into
 * temporary runs. All three structs are borrowed. */
struct mr_source *mr_merge_open(const struct mr_merge_inputs *inputs,
                                const struct mr_merge_config *config,
                                const struct mr_merge_shares *shares, struct mr_error *err);
