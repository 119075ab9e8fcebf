/* sorting.h - the options that only mr-sort has, and its check for order. */
#pragma once

#include "cli/formats.h"
#include "cli/keys.h"
#include "cli/resources.h"
#include "spill/spill.h"

enum mr_check {
    MR_CHECK_NONE,
    MR_CHECK_LOUD,
    MR_CHECK_QUIET,
};

struct mr_sorting_args {
    bool stable, unique, count, merge, debug;
    enum mr_check check;
    uint64_t limit; /* start it at UINT64_MAX */
    uint64_t batch_size;
    const char *compress_program;
    struct mr_spill_config spill; /* only its codec */
};
extern const struct mr_option mr_sorting_options[];

/* Refuses options that cannot go together, as sort(1) does. */
MR_MUST_CHECK int mr_sorting_validate(const struct mr_sorting_args *args,
                                      const struct mr_format_args *formats,
                                      const struct mr_texts *files, struct mr_error *err);

/* For -c and -C. Returns 0 if the input is in order, MR_EXIT_DISORDER if not, or -1. */
MR_MUST_CHECK int mr_sorting_check(const struct mr_sorting_args *args, const struct mr_tool *tool,
                                   struct mr_source *input, const struct mr_order *order,
                                   char terminator, const struct mr_resource_args *resource_args,
                                   struct mr_error *err);
