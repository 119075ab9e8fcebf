/* split.h - cut inputs at record boundaries, into descriptors or into files. */
#pragma once

#include "format/input.h"
#include "format/output.h"

struct mr_split_config { /* exactly one of the first three is set */
    uint64_t bytes, records, count;
    bool pack; /* small files may share a split */
};

static inline uint64_t mr_split_share_bytes(uint64_t total, uint64_t count)
{
    return mr_max(total / count + (total % count > 0), 1);
}

/* Adds a line for each split of the files, which come from mr_walk. */
MR_MUST_CHECK int mr_split_describe(const struct mr_descriptors *files,
                                    const struct mr_split_config *config,
                                    const struct mr_input_config *input, struct mr_buffer *lines,
                                    struct mr_error *err);

/* Writes the records as DIRECTORY/part-00000 and so on. */
MR_MUST_CHECK int mr_split_write(struct mr_source *source, const struct mr_split_config *config,
                                 const struct mr_output_config *output, const char *directory,
                                 struct mr_error *err);
