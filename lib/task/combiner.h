/* combiner.h - a stage that turns unsorted records into a built-in reducer's partial states.
 *
 * A key may come out any number of times. The states of one key keep their order where the reducer
 * depends on it.
 */
#pragma once

#include "base/meter.h"
#include "record/sink.h"
#include "task/reducer.h"

struct mr_combiner_config {
    const struct mr_reducer *reducer; /* one that mr_reducer_combines */
    size_t memory_bytes;              /* for each handle that is written to */
    struct mr_meter *meter;
};

/* The config is copied. */
struct mr_sink *mr_combiner_open(const struct mr_combiner_config *config, struct mr_sink *next,
                                 struct mr_error *err);
