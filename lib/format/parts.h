/* parts.h - a sink that takes records for N parts in any order of parts, in bounded memory, and
 * writes the parts when it is finished. Each part keeps the order of its records. */
#pragma once

#include "format/output.h"

struct mr_parts_config {
    /* `parts` is N. `memory_bytes` is for everything but the handles' turns. */
    struct mr_output_config output;
    /* If there is one, which is made if need be, the parts are its files part-00000 and so on.
     * Otherwise they are the partitions of one record file. */
    const char *directory;
    uint64_t expected_bytes; /* 0 if unknown */
    size_t held_bytes;       /* what a handle may hold of its turn before it waits for the others */
};

enum {
    MR_PARTS_HELD_PER_BYTE = 6, /* what a byte of the shortest lines takes to hold */
    MR_PARTS_BYTES_A_PART = 20, /* what each handle needs besides */
};

/* What the config points to is borrowed. mr_sink_write writes to part 0. */
struct mr_sink *mr_parts_open(const struct mr_parts_config *config, struct mr_error *err);
/* `parts` is that sink, or a clone. */
MR_MUST_CHECK int mr_parts_write(void *parts, const struct mr_batch *batch, const uint32_t *part_of,
                                 struct mr_error *err);
