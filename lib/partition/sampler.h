/* sampler.h - a sink that keeps a uniform sample of its records' keys.
 *
 * The sample depends only on the sequence of keys, and takes at most MR_SAMPLE_BYTES. A handle that
 * is ahead holds a copy of its turn's keys, and cannot say where a bad one came from.
 */
#pragma once

#include "partition/points.h"
#include "record/sink.h"

#define MR_SAMPLE_BYTES (3 * MR_MIB)

/* Both are borrowed. */
struct mr_sink *mr_sampler_open(const struct mr_order *order, struct mr_points *sample,
                                struct mr_error *err);
