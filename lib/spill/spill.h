/* spill.h - checksummed frames of bytes in a nameless file, for whatever outgrows memory.
 *
 * Threads: one at a time appends to a file, and any number read it. Each has its own mr_spiller,
 * which holds its codec state.
 */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/meter.h"
#include "os/temp.h"
#include "stream/codec.h"

struct mr_spill_config {
    const struct mr_temp_dirs *temp;
    enum mr_codec codec;
    bool codec_chosen;       /* if false, compress when the temporary disk looks too small */
    uint64_t expected_bytes; /* how much will be spilled; 0 if unknown */
    struct mr_meter *meter;
};

struct mr_spill_file;
struct mr_spiller;

/* `index` picks among the temporary directories. The config is borrowed. */
struct mr_spill_file *mr_spill_open(const struct mr_spill_config *config, size_t index,
                                    struct mr_error *err);
void mr_spill_close(struct mr_spill_file *file); /* accepts NULL */
/* Where the next frame will start. */
uint64_t mr_spill_size(const struct mr_spill_file *file);

struct mr_spiller *mr_spiller_new(struct mr_error *err);
void mr_spiller_free(struct mr_spiller *spiller); /* accepts NULL */

/* Adds one frame. Frames of about 256 KiB are fastest. */
MR_MUST_CHECK int mr_spill_append(struct mr_spill_file *file, struct mr_spiller *spiller,
                                  struct mr_slice frame, struct mr_error *err);
/* Adds one frame made of several parts, which need slack. It may stay in the spiller, to join
 * others in a large write, until the flush; only then may the file be read or change hands. */
MR_MUST_CHECK int mr_spill_gather(struct mr_spill_file *file, struct mr_spiller *spiller,
                                  const struct mr_slice *parts, size_t count, struct mr_error *err);
MR_MUST_CHECK int mr_spill_flush(struct mr_spill_file *file, struct mr_spiller *spiller,
                                 struct mr_error *err);
/* Appends the frame at *offset to `to`, and moves *offset to the next one. */
MR_MUST_CHECK int mr_spill_read(struct mr_spill_file *file, struct mr_spiller *spiller,
                                uint64_t *offset, struct mr_buffer *to, struct mr_error *err);
/* Only moves it. */
MR_MUST_CHECK int mr_spill_skip(struct mr_spill_file *file, uint64_t *offset, struct mr_error *err);

/* Adds a table of offsets, which would crowd memory if there were many. It starts at the file's
 * size before the call. It has no checksum: damage shows as a bad frame or as missing bytes. */
MR_MUST_CHECK int mr_spill_append_index(struct mr_spill_file *file, const uint64_t *offsets,
                                        size_t count, struct mr_error *err);
/* Reads entries `entry` and `entry` + 1 of the table at `index`. */
MR_MUST_CHECK int mr_spill_read_index(struct mr_spill_file *file, uint64_t index, size_t entry,
                                      uint64_t range[2], struct mr_error *err);
/* For a reader that finds bytes missing. Returns -1. */
int mr_spill_damaged(const struct mr_spill_file *file, struct mr_error *err);

/* Gives back the disk space of frames that will not be read again. */
void mr_spill_release(struct mr_spill_file *file, uint64_t start, uint64_t end);
