/* dealing.h - deal an input into parts, and write them. */
#pragma once

#include "cli/formats.h"
#include "partition/points.h"
#include "task/user_code.h"

struct mr_dealing {
    const char *by; /* a built-in partitioner, exec:COMMAND or plugin:FILE */
    uint32_t parts;
    const char *directory; /* NULL for one indexed file */
    const struct mr_order *order;
    const struct mr_points *points;
    struct mr_user_config user;
};

/* Before the open input is read: lowers the threads to what memory allows, and sizes the turns.
 * `parts` may be 0 if it is not known yet. */
void mr_dealing_plan(struct mr_format_args *formats, struct mr_resources *resources, size_t parts);
/* `records` is the input that `formats` has opened, or the same records again. */
MR_MUST_CHECK int mr_dealing_run(const struct mr_dealing *dealing, struct mr_source *records,
                                 struct mr_format_args *formats, struct mr_resources resources,
                                 const struct mr_tool *tool, struct mr_error *err);
