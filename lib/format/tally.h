/* tally.h - read all of a source, and only count it. */
#pragma once

#include "record/source.h"

struct mr_tally {
    uint64_t records, key_bytes, value_bytes;
};

MR_MUST_CHECK int mr_tally(struct mr_source *source, unsigned threads, size_t memory_bytes,
                           struct mr_tally *tally, struct mr_error *err);
