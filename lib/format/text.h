/* text.h - the formats whose records end in a terminator: lines, kv, CSV and TSV. */
#pragma once

#include "base/cpu.h"
#include "format/reader.h"
#include "format/writer.h"

extern const struct mr_reader_ops mr_lines_reader, mr_rows_reader;
extern const struct mr_writer_ops mr_lines_writer, mr_kv_writer, mr_rows_writer;

/* Reads the head, which may show that lines are a table, and then picks the reader. */
int mr_text_open(struct mr_file *file, const struct mr_file *first, struct mr_error *err);
void mr_text_probe(struct mr_turn *turn);

MR_SIMD_DECLARE(size_t, mr_text_count, (struct mr_slice text, uint8_t byte));
/* Takes a batch of whole lines off the front of `text`. */
MR_SIMD_DECLARE(size_t, mr_text_cut,
                (struct mr_slice * text, uint8_t terminator, struct mr_record *records));
/* Moves what follows the first tab of each key to its value. */
MR_SIMD_DECLARE(void, mr_text_split_values, (struct mr_record * records, size_t count));
/* Writes each key, a tab and the value if that is wanted and not empty, and the terminator. */
MR_SIMD_DECLARE(uint8_t *, mr_text_join,
                (const struct mr_batch *batch, size_t bytes, bool with_values, uint8_t terminator,
                 uint8_t *to));
