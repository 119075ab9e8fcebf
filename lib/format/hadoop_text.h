/* hadoop_text.h - text as Hadoop's TextInputFormat and TextOutputFormat have it, for mr-streaming.
 */
#pragma once

#include "format/reader.h"
#include "format/writer.h"

extern const struct mr_reader_ops mr_hadoop_text_reader;
extern const struct mr_writer_ops mr_hadoop_text_writer;
