/* outfile.h - an output that replaces the old file only when it is whole.
 *
 * A regular file is written without a name beside its target and renamed over it, following
 * symbolic links and keeping mode and owner. Where a rename cannot keep the file's identity (hard
 * links, another owner, an unwritable directory), it is finished elsewhere and copied over once
 * the space is reserved; if that fails midway, the draft is kept and the error names it. Standard
 * output, pipes and devices are written directly.
 *
 * Order: open, write to the descriptor, then commit or abort, which free it.
 */
#pragma once

#include "os/temp.h"

struct mr_outfile;

/* A NULL path is standard output. Opening a FIFO waits for its reader. */
struct mr_outfile *mr_outfile_open(const char *path, const struct mr_temp_dirs *temp,
                                   struct mr_error *err);
int mr_outfile_fd(const struct mr_outfile *file);
const char *mr_outfile_name(const struct mr_outfile *file); /* for messages */
/* Advice, before a write, of how long it will make the file. Space is allocated a little ahead, and
 * what is left unused is given back at the end. */
void mr_outfile_will_reach(struct mr_outfile *file, uint64_t size);
/* `durable` makes the data reach the disk first: for an output that replaces one of the inputs. */
MR_MUST_CHECK int mr_outfile_commit(struct mr_outfile *file, bool durable, struct mr_error *err);
void mr_outfile_abort(struct mr_outfile *file); /* accepts NULL */
