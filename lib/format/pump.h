/* pump.h - move all of a source into a sink, in order. */
#pragma once

#include "record/sink.h"
#include "record/source.h"

/* Uses up to `threads` if both can be cloned, once the source has proved longer than one turn.
 * Threads stop when records turn up that `memory_bytes` cannot hold for each. The caller finishes
 * the sink. */
MR_MUST_CHECK int mr_pump(struct mr_source *source, struct mr_sink *sink, unsigned threads,
                          size_t memory_bytes, struct mr_error *err);
