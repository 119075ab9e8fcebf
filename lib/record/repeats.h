/* repeats.h - what sorting and merging do with records that compare equal. */
#pragma once

#include <stdbool.h>

enum mr_repeats {
    MR_REPEATS_KEEP,
    MR_REPEATS_DROP,  /* only the first survives */
    MR_REPEATS_COUNT, /* only the first survives, and its value becomes their number, in decimal */
};

static inline enum mr_repeats mr_repeats_of(bool unique, bool counted)
{
    return counted ? MR_REPEATS_COUNT : unique ? MR_REPEATS_DROP : MR_REPEATS_KEEP;
}
