/* seq_parser.h - the entries of a SequenceFile: records, sync markers and compressed blocks.
 *
 * Errors say what is wrong; the caller puts the file and offset in front.
 */
#pragma once

#include "format/seq_header.h"
#include "record/record.h"

/* How many of the bytes are whole entries. Adds their records to `*rows`, and stops once that has
 * reached `row_limit`. A fault ends them too, and fails if it comes first. */
MR_MUST_CHECK ssize_t mr_seq_cut(const struct mr_seq_header *header, struct mr_slice bytes,
                                 uint64_t *rows, uint64_t row_limit, struct mr_error *err);

/* A zeroed struct is ready to start. It serves one thread. */
struct mr_seq_parser {
    const struct mr_seq_header *header;
    struct mr_slice rest;
    const uint8_t *entry; /* the latest that was begun */

    struct mr_coder *coder;
    enum mr_codec codec;
    struct mr_buffer plain; /* a block, or the values of a batch */
    uint64_t block_records; /* that are left, in: */
    struct mr_slice key_sizes, keys, value_sizes, values;
    struct mr_buffer text; /* of the types that are not their own */
};

/* Takes whole entries, with slack. Both arguments are borrowed. */
MR_MUST_CHECK int mr_seq_parser_start(struct mr_seq_parser *parser,
                                      const struct mr_seq_header *header, struct mr_slice entries,
                                      struct mr_error *err);
/* Fills in up to MR_BATCH_RECORDS: their count, 0 at the end, or -1. */
MR_MUST_CHECK ssize_t mr_seq_parser_next(struct mr_seq_parser *parser, struct mr_record *records,
                                         struct mr_error *err);
void mr_seq_parser_free(struct mr_seq_parser *parser);
