/* arena.h - the memory that holds runs, in segments that are reused once their runs are spilled.
 *
 * Threads: one caller at a time.
 */
#pragma once

#include "base/error.h"

struct mr_segment;

struct mr_arena {
    size_t segment_bytes;
    size_t used_bytes; /* in segments that hold something */
    struct mr_segment *current, *spare;
};

/* What used_bytes would become if `size` bytes were taken. */
size_t mr_arena_used_after(const struct mr_arena *arena, size_t size);
/* `size` is a multiple of 64. Give *segment back when the memory is no longer needed. */
uint8_t *mr_arena_take(struct mr_arena *arena, size_t size, struct mr_segment **segment,
                       struct mr_error *err);
void mr_arena_give_back(struct mr_arena *arena, struct mr_segment *segment);
/* Returns spare segments to the system until the arena holds at most `limit_bytes`. */
void mr_arena_trim(struct mr_arena *arena, size_t limit_bytes);
