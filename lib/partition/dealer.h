/* dealer.h - a stage that finds each record's part. */
#pragma once

#include "partition/partitioner.h"
#include "record/sink.h"

/* In place of the `write` of the sink behind the stage, or of its clone. */
typedef int mr_dealt(void *sink, const struct mr_batch *batch, const uint32_t *parts,
                     struct mr_error *err);

/* The partitioner and its order are borrowed.  */
struct mr_sink *mr_dealer_open(const struct mr_partitioner *partitioner,
                               const struct mr_order *order, mr_dealt *write, struct mr_sink *next,
                               struct mr_error *err);
