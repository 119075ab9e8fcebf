/* source.h - anything that yields records.
 *
 * A stream is read in turns: stretches of consecutive records, numbered from 0 without gaps. One
 * thread simply calls mr_source_next. For several, each has its own clone, claims a turn and reads
 * its batches; the numbers let a sink (sink.h) put the results back in order.
 *
 * Records stay valid until the next call on the same handle. Close clones before the original.
 */
#pragma once

#include <sys/types.h>

#include "record/record.h"

struct mr_position {
    const char *file; /* as the user named it, "-" for standard input */
    uint64_t row;     /* the line, row or record, from 1; 0 if only the offset is known */
    uint64_t offset;  /* in bytes, after any decompression */
};

/* An index for `locate`: the first record of the claimed turn. The handle can then only be closed.
 */
#define MR_FIRST_OF_TURN SIZE_MAX

struct mr_source_ops {
    /* Takes the next turn, which may prove empty: 1, 0 at the end of the stream, or -1. */
    int (*claim)(struct mr_source *source, uint64_t *turn, struct mr_error *err);
    /* The next batch of the claimed turn: its count, 0 at the end of the turn, or -1. */
    ssize_t (*read)(struct mr_source *source, struct mr_batch *batch, struct mr_error *err);
    void (*close)(struct mr_source *source);

    /* The rest may be NULL. */

    struct mr_source *(*clone)(struct mr_source *source, struct mr_error *err);
    /* Makes claims on every handle fail soon, even one that waits on a pipe. Any thread may call.
     */
    void (*cancel)(struct mr_source *source);
    /* Where a record of the latest batch came from. May be slow: it is meant for errors. */
    struct mr_position (*locate)(struct mr_source *source, size_t index);
    /* For sampling, before the first claim, on any handle: a few records from near `fraction` of
     * the way through. Returns their count, which may be 0. They may be misread, as when a probe
     * lands inside a quoted field, so they must not be blamed for errors. */
    ssize_t (*probe)(struct mr_source *source, double fraction, struct mr_batch *batch,
                     struct mr_error *err);
    /* Only the offset that `locate` would give, which is cheap. */
    uint64_t (*offset)(struct mr_source *source, size_t index);
};

struct mr_source {
    const struct mr_source_ops *ops;
    uint64_t size_bytes; /* roughly what the records add up to; 0 if unknown */
    bool can_probe;      /* probes reach all of the stream */
    bool keys_only;      /* every value is empty */
    bool probes_blocks;  /* a probe costs more, so take fewer and more records from each */
    bool in_turn;        /* private to mr_source_next */
};

/* The next batch of the stream: its count, 0 at the end, or -1. */
MR_MUST_CHECK ssize_t mr_source_next(struct mr_source *source, struct mr_batch *batch,
                                     struct mr_error *err);
void mr_source_cancel(struct mr_source *source);
void mr_source_close(struct mr_source *source); /* accepts NULL */
