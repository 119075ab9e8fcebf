/* ranged.h - read a plain file outside the input's lock. A claim only reserves a range of it, and
 * the turn owns the records that start there. */
#pragma once

#include "format/reader.h"

/* Enough, past the end of a range, for most records that start within it. */
enum { MR_OVERHANG_BYTES = 512 };

static inline uint64_t mr_file_end(const struct mr_file *file)
{
    return file->end == UINT64_MAX ? file->size : file->end;
}

/* The sizes of small files in /proc and /sys are not to be trusted. */
static inline bool mr_file_is_ranged(const struct mr_file *file)
{
    return file->fd >= 0 && mr_file_end(file) - file->piece->offset > 64 * MR_KIB;
}

/* Sets turn->start and turn->end, which are `size` apart unless the file ends first. */
MR_MUST_CHECK int mr_ranged_claim(struct mr_file *file, struct mr_turn *turn, size_t size,
                                  struct mr_error *err);

/* Appends to turn->bytes up to `size` of the bytes that follow them in the file. Returns 1, or 0 if
 * there are none. */
MR_MUST_CHECK int mr_ranged_load(struct mr_turn *turn, size_t size, struct mr_error *err);
