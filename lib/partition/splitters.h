/* splitters.h - find which of many ranges of byte order a key falls in.
 *
 * N splitters make N + 1 buckets. A key's bucket is the number of splitters that are not above it,
 * so a splitter is the lowest key of its bucket.
 *
 * Threads: any number may classify at once.
 */
#pragma once

#include "base/cpu.h"
#include "record/record.h"

struct mr_splitters;

/* The keys ascend and may repeat. They and their bytes, which need slack, are borrowed. */
struct mr_splitters *mr_splitters_new(const struct mr_slice *keys, size_t count,
                                      struct mr_error *err);
void mr_splitters_free(struct mr_splitters *splitters); /* accepts NULL */

/* For at most MR_BATCH_RECORDS keys, which need slack. */
MR_SIMD_DECLARE(void, mr_splitters_classify,
                (const struct mr_splitters *splitters, const struct mr_slice *keys, size_t count,
                 uint32_t *buckets));
