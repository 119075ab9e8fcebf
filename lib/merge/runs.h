/* runs.h - what an earlier pass has merged, kept in a spill file until a later one reads it. */
#pragma once

#include "record/source.h"
#include "spill/spill.h"

struct mr_merged_run {
    struct mr_spill_file *file;
    uint64_t start, end;
    uint64_t records, bytes;
    bool keys_only;
};

/* Appends all of a source, which must have clones if there are several threads, to run->file.
 * Fills in the rest of the run. */
MR_MUST_CHECK int mr_merged_run_write(struct mr_merged_run *run, struct mr_source *source,
                                      unsigned threads, size_t frame_bytes, struct mr_error *err);
/* A run can be read once: its disk space is given back along the way. */
struct mr_source *mr_merged_run_open(const struct mr_merged_run *run, struct mr_error *err);
