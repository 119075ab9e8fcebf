/* sort.h - order any number of records within a fixed memory budget. The sort is stable. */
#pragma once

#include "base/meter.h"
#include "key/order.h"
#include "record/repeats.h"
#include "record/sink.h"
#include "record/source.h"
#include "spill/spill.h"

struct mr_sort_config {
    const struct mr_order *order;
    enum mr_repeats repeats;
    bool has_limit;
    uint64_t limit; /* write only this many records */

    size_t memory_bytes; /* for the sort, its source and its sink together */
    unsigned threads;    /* at most */
    struct mr_spill_config spill;
    struct mr_meter *meter;
};

/* How the sort divides its budget. Open the source and the sink with these. */
struct mr_sort_shares {
    unsigned threads;
    size_t turn_bytes;
    size_t output_bytes;
};
/* `input_bytes` is the source's size_bytes. */
struct mr_sort_shares mr_sort_shares(const struct mr_sort_config *config, uint64_t input_bytes);

/* Writes nothing until it has read everything. The caller finishes the sink. */
MR_MUST_CHECK int mr_sort(struct mr_source *source, struct mr_sink *sink,
                          const struct mr_sort_config *config, struct mr_error *err);
