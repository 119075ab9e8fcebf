/* sorted_output.h - the output of a sort or a merge, with --count's numbers and --debug's marks. */
#pragma once

#include "cli/formats.h"
#include "key/keyspec.h"

struct mr_sorted_output {
    struct mr_format_args *formats;
    const struct mr_shape *shape; /* of the records, and the order that the header is to state */
    const struct mr_order *order;
    /* Values are counts. Lines and rows get theirs in front, as from uniq -c. */
    bool counted;
    /* If not NULL, what the order was made from: warn of its faults, and underline the keys. */
    const struct mr_keyspec *debug;
    const struct mr_resources *resources;
    size_t memory_bytes;
};

/* In place of mr_formats_open_output. What the config points to is borrowed. */
struct mr_sink *mr_sorted_output_open(const struct mr_sorted_output *config, struct mr_tool *tool,
                                      struct mr_error *err);
