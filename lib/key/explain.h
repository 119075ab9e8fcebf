/* explain.h - what mr-sort --debug says about an order. */
#pragma once

#include "key/keyspec.h"

/* Appends a line for each key, and for the last resort, that underlines what it compares.
 * Widths are those of the thread's locale. */
MR_MUST_CHECK int mr_order_underline(const struct mr_order *order, struct mr_slice line,
                                     struct mr_buffer *marks, struct mr_error *err);

/* Appends lines about the likely mistakes in the spec that the order was made from. */
MR_MUST_CHECK int mr_order_advise(const struct mr_order *order, const struct mr_keyspec *spec,
                                  struct mr_buffer *advice, struct mr_error *err);
