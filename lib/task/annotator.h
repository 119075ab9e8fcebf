/* annotator.h - a stage that writes sorted lines with their counts, or with their keys underlined.
 */
#pragma once

#include "key/order.h"
#include "record/sink.h"

/* With no order to explain, it puts each record's value in front of its key, as uniq -c would.
 * Unlike other stages it takes over `next`, even on failure, and fails if that is NULL. */
struct mr_sink *mr_annotator_open(const struct mr_order *explained, struct mr_sink *next,
                                  struct mr_error *err);
