/* backlog.h - a queue of records that goes to disk when it outgrows its memory.
 *
 * Records may be added while it is being read. Either rewind it to read them again, or release
 * those that have been read.
 */
#pragma once

#include "record/record.h"
#include "spill/spill.h"

struct mr_backlog;

/* The spill config is borrowed. */
struct mr_backlog *mr_backlog_new(size_t memory_bytes, const struct mr_spill_config *spill,
                                  struct mr_error *err);
void mr_backlog_free(struct mr_backlog *backlog); /* accepts NULL */

MR_MUST_CHECK int mr_backlog_add(struct mr_backlog *backlog, const struct mr_record *records,
                                 size_t count, struct mr_error *err);
/* Returns how many it has read, from 1 to `limit`; or 0 if there are no more, or -1. They are
 * valid until the next call of any kind. */
MR_MUST_CHECK ssize_t mr_backlog_read(struct mr_backlog *backlog, struct mr_record *records,
                                      size_t limit, struct mr_error *err);
void mr_backlog_rewind(struct mr_backlog *backlog);
void mr_backlog_release(struct mr_backlog *backlog);
void mr_backlog_clear(struct mr_backlog *backlog);
