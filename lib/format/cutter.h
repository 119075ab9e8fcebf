/* cutter.h - claims and splits for formats whose records can only be found from the start of one.
 */
#pragma once

#include "format/reader.h"

/* Returns the size of the whole records that `bytes` start with. A `row_limit` other than 0 asks to
 * stop once file->rows, which is then kept, has reached it. `is_last` says that no bytes follow.
 * A fault after some whole records is left for the next call, which fails. */
typedef ssize_t mr_cutter(struct mr_file *file, struct mr_slice bytes, bool is_last,
                          uint64_t row_limit, struct mr_error *err);

MR_MUST_CHECK int mr_cutter_claim(mr_cutter *cut, struct mr_file *file, struct mr_turn *turn,
                                  struct mr_error *err);
/* Moves past `records` records, as `advance` does. */
MR_MUST_CHECK int mr_cutter_advance(mr_cutter *cut, struct mr_file *file, uint64_t records,
                                    struct mr_error *err);

/* Puts the file and the offset in front of a message. Returns -1. */
int mr_cutter_blame(const struct mr_file *file, uint64_t offset, struct mr_error *err);
