/* repeats.h - what sorting and merging do with records that compare equal. */
#pragma once

enum mr_repeats {
    MR_REPEATS_KEEP,
    MR_REPEATS_DROP,  /* only the first survives */
    MR_REPEATS_COUNT, /* only the first survives, and its value becomes their number, in decimal */
};
