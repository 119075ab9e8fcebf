/* members.h - decompress the members or frames of a file side by side. Private to this folder. */
#pragma once

#include "stream/stream.h"

struct mr_members;

struct mr_members *mr_members_new(enum mr_codec codec, unsigned threads, size_t memory_bytes,
                                  struct mr_error *err);
void mr_members_free(struct mr_members *members); /* accepts NULL */

/* At the start of a member. Returns 1 and passes over it, with `plain` valid until the next call.
 * Returns 0 if the caller must decode it, which is also how any damage is found. */
MR_MUST_CHECK int mr_members_next(struct mr_members *members, struct mr_stream *stored,
                                  struct mr_slice *plain, struct mr_error *err);
/* The sizes of every member, whoever decoded it, show what to expect of the next. */
void mr_members_note(struct mr_members *members, uint64_t stored_bytes, uint64_t plain_bytes);
