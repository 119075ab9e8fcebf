/* binary.h - bare binary records: fixed:N, and raw, where each key and value follows its length. */
#pragma once

#include "format/reader.h"
#include "format/writer.h"

extern const struct mr_reader_ops mr_fixed_reader, mr_raw_reader;
extern const struct mr_writer_ops mr_fixed_writer, mr_raw_writer;

enum { MR_RAW_LENGTH_BYTES = 4 };

/* Writes records in the raw format, to memory with slack. Returns their end. */
uint8_t *mr_raw_put(uint8_t *to, const struct mr_record *records, size_t count);
