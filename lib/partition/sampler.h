/* sampler.h - a source that passes another's records on, and keeps a uniform sample of their keys.
 *
 * The sample depends only on the sequence of keys, and takes at most MR_SAMPLE_BYTES.
 * Threads: one.
 */
#pragma once

#include "partition/points.h"
#include "record/source.h"

#define MR_SAMPLE_BYTES (3 * MR_MIB)

/* All three are borrowed. */
struct mr_source *mr_sampler_open(struct mr_source *input, const struct mr_order *order,
                                  struct mr_points *sample, struct mr_error *err);
