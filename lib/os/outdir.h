/* outdir.h - a directory of outputs, none of which appears until all are whole.
 *
 * They are written in a hidden draft directory, which is registered for cleanup. A new directory
 * is then one rename. In one that exists the files are renamed in turn, with signals held off.
 *
 * Order: open, write files in the draft, then commit or abort, which free it.
 */
#pragma once

#include "base/error.h"

struct mr_outdir;

/* The path is borrowed. */
struct mr_outdir *mr_outdir_open(const char *path, struct mr_error *err);
const char *mr_outdir_draft(const struct mr_outdir *directory);
/* Fails if an old file whose name starts with `family` would remain, and pass for a new one. */
MR_MUST_CHECK int mr_outdir_commit(struct mr_outdir *directory, const char *family,
                                   struct mr_error *err);
void mr_outdir_abort(struct mr_outdir *directory); /* accepts NULL */
