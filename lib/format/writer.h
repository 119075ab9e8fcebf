/* writer.h - what a format supplies so that output.c can write it.
 *
 * Threads encode records, and the encoded bytes are put in order. A format with blocks then has
 * that stream cut where only its content decides, and each block sealed by whichever thread is
 * free. That is why the file does not depend on the number of threads.
 */
#pragma once

#include "format/output.h"
#include "os/outfile.h"

struct mr_writer {
    const struct mr_output_config *config;
    const struct mr_writer_ops *ops;
    enum mr_codec codec; /* that `seal` is given a coder for */
    size_t block_bytes;  /* a block ends at the first record boundary from here; 0 for no blocks */
    void *state;         /* the format's own */
};

struct mr_block {
    struct mr_slice bytes;
    uint64_t records;
    uint64_t number; /* from 0 */
    uint32_t part;
};

/* How far the output has come. */
struct mr_totals {
    uint64_t records, blocks, bytes;
};

struct mr_writer_ops {
    /* Any thread. Appends records whose keys and values add up to `bytes`. On a record that the
     * format cannot hold, sets *culprit to its index. */
    int (*encode)(const struct mr_writer *writer, const struct mr_batch *batch, size_t bytes,
                  struct mr_buffer *to, size_t *culprit, struct mr_error *err);

    /* The rest may be NULL. */

    /* For a format that is not one file: opens the one for the records, before `open`. */
    struct mr_outfile *(*create)(struct mr_writer *writer, struct mr_error *err);
    /* Sets up the writer, and appends what stands before the records. */
    int (*open)(struct mr_writer *writer, struct mr_buffer *to, struct mr_error *err);
    /* The end of an encoded record. */
    const uint8_t *(*skip)(const struct mr_writer *writer, const uint8_t *record);
    /* Any thread. Appends a block as it is stored. `coder` is NULL if there is no codec. */
    int (*seal)(const struct mr_writer *writer, const struct mr_block *block,
                struct mr_coder *coder, struct mr_buffer *to, struct mr_error *err);
    /* In order, just before a sealed block is written at `offset`. May fill in parts of it. */
    int (*place)(struct mr_writer *writer, const struct mr_block *block, uint8_t *sealed,
                 uint64_t offset, struct mr_error *err);
    /* Called when a partition, or all the records, have been written. */
    int (*end_part)(struct mr_writer *writer, struct mr_totals totals, struct mr_error *err);
    /* Appends what stands after the records. */
    int (*finish)(struct mr_writer *writer, struct mr_totals totals, struct mr_buffer *to,
                  struct mr_error *err);
    /* Goes with `create`, once that file is committed. */
    int (*commit)(struct mr_writer *writer, struct mr_error *err);
    void (*close)(struct mr_writer *writer); /* if NULL, `state` is freed */
};
