/* part_files.h - write parts, as files of a directory or as the partitions of one record file. */
#pragma once

#include "format/output.h"
#include "format/part_store.h"

/* Opens the file part-NNNNN, with the suffix that the compression calls for. */
struct mr_sink *mr_part_file_open(const struct mr_output_config *config, const char *directory,
                                  uint64_t part, struct mr_error *err);

/* These write all of a store, with the config's threads and memory, and finish the outputs. */
MR_MUST_CHECK int mr_part_files_write(const struct mr_part_store *store,
                                      const struct mr_output_config *config, const char *directory,
                                      struct mr_error *err);
MR_MUST_CHECK int mr_part_files_write_indexed(const struct mr_part_store *store,
                                              const struct mr_output_config *config,
                                              struct mr_sink *file, struct mr_error *err);
