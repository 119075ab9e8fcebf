/* ranges.h - get the split points of a range partition: from a file, or by sampling the input. */
#pragma once

#include "cli/formats.h"
#include "partition/points.h"
#include "spill/spill.h"

enum { MR_MAX_PARTS = 100000 };

struct mr_ranges { /* the caller sets the first two and zeroes the rest */
    const struct mr_order *order;
    const struct mr_resources *resources;
    struct mr_points points;

    struct mr_source *again; /* after sampling, the same records from their start */
    struct mr_spill_file *spool;
    struct mr_spill_config spool_config;
};

/* The file holds the points as keys, in order and in any format. */
MR_MUST_CHECK int mr_ranges_load(struct mr_ranges *ranges, const char *path, struct mr_error *err);
MR_MUST_CHECK int mr_ranges_save(const struct mr_ranges *ranges, const char *path,
                                 struct mr_error *err);
/* Reads all of the input that `formats` has opened. If it is `needed_again`, files are reopened,
 * and anything else is copied to a temporary file on the way. */
MR_MUST_CHECK int mr_ranges_sample(struct mr_ranges *ranges, struct mr_format_args *formats,
                                   const struct mr_tool *tool, size_t part_count, bool needed_again,
                                   struct mr_error *err);
void mr_ranges_free(struct mr_ranges *ranges);
