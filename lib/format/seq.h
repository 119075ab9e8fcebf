/* seq.h - Hadoop's SequenceFile, and the MapFile that is a sorted one with an index.
 * mr-seqfile(5) describes both. */
#pragma once

#include "base/bytes.h"
#include "format/reader.h"
#include "format/writer.h"

extern const struct mr_reader_ops mr_seq_reader, mr_mapfile_reader;
extern const struct mr_writer_ops mr_seq_writer, mr_mapfile_writer;

/* Takes the first of some whole, uncompressed records. */
static inline struct mr_record mr_seq_take_record(struct mr_slice *records)
{
    const uint8_t *at = records->data;
    size_t size = mr_load_be32(at), key_size = mr_load_be32(at + 4);
    *records = mr_slice_from(*records, 8 + size);
    return (struct mr_record){{at + 8, key_size}, {at + 8 + key_size, size - key_size}};
}
