/* dealer.h - a sink that finds each record's part, on any number of threads, and hands the records
 * to a writer in their order, one thread at a time. */
#pragma once

#include "partition/partitioner.h"
#include "record/sink.h"

typedef int mr_dealt(void *context, const struct mr_batch *batch, const uint32_t *parts,
                     struct mr_error *err);

/* A handle that is ahead holds a copy of its turn. The partitioner and its order are borrowed. */
struct mr_sink *mr_dealer_open(const struct mr_partitioner *partitioner,
                               const struct mr_order *order, mr_dealt *write, void *context,
                               struct mr_error *err);
