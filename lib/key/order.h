/* order.h - every way of ordering records, reduced to comparing bytes.
 *
 * An order gives each key a code. Records compare as their codes do in byte order; then, if
 * `by_key`, as their keys do; and the result is reversed if `descending`. No code is a prefix of a
 * different one, so a code and its key can be compared as one string. Records that still tie keep
 * their input order.
 *
 * Threads: an order is shared. Each thread has its own encoder.
 */
#pragma once

#include "record/record.h"

struct mr_order_plan;

struct mr_order {
    bool coded;  /* false: every code is empty and no encoder is needed */
    bool by_key; /* true when not coded */
    bool descending;
    struct mr_order_plan *plan; /* private */
};

/* Plain byte order. Other orders are compiled from options by keyspec.h. */
#define MR_BYTE_ORDER ((struct mr_order){.by_key = true})

/* A text that stands for the order in a stream's header; equal texts mean equal orders. */
const char *mr_order_describe(const struct mr_order *order);

/* Once all input is encoded: fails if -k named a field that no record's key had. */
MR_MUST_CHECK int mr_order_check_fields(const struct mr_order *order, struct mr_error *err);

struct mr_encoder;

struct mr_encoder *mr_encoder_new(const struct mr_order *order, struct mr_error *err);
void mr_encoder_free(struct mr_encoder *encoder); /* accepts NULL */

/* Sets codes[i] for each record. The codes have slack and stay valid until the next call.
 * A key that the order refuses is MR_ERR_DATA, blamed on its record. */
MR_MUST_CHECK int mr_encode(struct mr_encoder *encoder, const struct mr_batch *batch,
                            struct mr_slice *codes, struct mr_error *err);
