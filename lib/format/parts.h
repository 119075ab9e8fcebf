/* parts.h - write records to N parts in any order of parts, in bounded memory and with one
 * output open at a time. Each part keeps the order of its records.
 *
 * Threads: one caller at a time.
 */
#pragma once

#include "format/output.h"

struct mr_parts;

/* config->parts is N, and config->memory_bytes is for everything. With a directory, which is made
 * if need be, the parts are its files part-00000 and so on; otherwise they are the partitions of
 * one record file. What the config points to is borrowed. */
struct mr_parts *mr_parts_open(const struct mr_output_config *config, const char *directory,
                               struct mr_error *err);
MR_MUST_CHECK int mr_parts_write(struct mr_parts *parts, const struct mr_batch *batch,
                                 const uint32_t *part_of, struct mr_error *err);
MR_MUST_CHECK int mr_parts_finish(struct mr_parts *parts, struct mr_error *err);
void mr_parts_close(struct mr_parts *parts); /* accepts NULL */

/* Opens the file part-NNNNN, with the suffix that the compression calls for. */
struct mr_sink *mr_part_file_open(const struct mr_output_config *config, const char *directory,
                                  uint64_t part, struct mr_error *err);
