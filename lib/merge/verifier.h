/* verifier.h - a sink, with clones, that finds the first record of a stream that is out of order.
 */
#pragma once

#include "base/buffer.h"
#include "key/order.h"
#include "record/sink.h"

struct mr_disorder {
    uint64_t row; /* in its file if that is known, or else in the stream; 0 if there is none */
    struct mr_buffer key;
};

/* At disorder it fills in `found`, which the caller zeroes and frees, and fails with MR_ERR_DATA.
 * `strict` takes two equal records as disorder too. Every write must be within a turn. */
struct mr_sink *mr_verifier_open(const struct mr_order *order, bool strict,
                                 struct mr_disorder *found, struct mr_error *err);
