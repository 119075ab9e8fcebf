/* ranking.h - find the numbers of a given rank without sorting them all. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Sets pair[0] to the number that sorting would put at `rank`, and pair[1] to the next, or to
 * INT64_MAX if there is none. Takes linear time, and overwrites the numbers. */
void mr_rank_pair(int64_t *numbers, size_t count, size_t rank, int64_t pair[2]);
