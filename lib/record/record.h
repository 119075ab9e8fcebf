/* record.h - a key and a value, and the batches in which they move. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

/* Key and value together. Longer records are refused. */
#define MR_MAX_RECORD_BYTES (MR_GIB + MR_GIB / 2)

/* Both slices are followed by MR_SLACK readable bytes, wherever a record is passed.
 * A line, table row or fixed-width record is a key, without its terminator, and an empty value.
 * The CR of a CRLF is part of the key. */
struct mr_record {
    struct mr_slice key;
    struct mr_slice value;
};

/* No batch is longer, so arrays beside one can be fixed in size and stay in the first cache. */
enum { MR_BATCH_RECORDS = 256 };

struct mr_source;

struct mr_batch {
    const struct mr_record *records;
    size_t count;
    struct mr_source *origin; /* the handle whose latest batch this is, or NULL */
    bool uniform;             /* a hint that all the records are the same */
};

/* Puts "FILE:ROW: " in front of an error that concerns one record of the batch. Returns -1. */
int mr_batch_blame(const struct mr_batch *batch, size_t index, struct mr_error *err);
