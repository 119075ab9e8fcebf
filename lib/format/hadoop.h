/* hadoop.h - the settings of Hadoop's formats, and its names for the codecs. */
#pragma once

#include "stream/codec.h"

/* What a record holds of a Writable. */
enum mr_writables {
    MR_WRITABLES_TEXT,     /* what Java prints; the stored bytes of an unknown class */
    MR_WRITABLES_BARE,     /* the same, but a BytesWritable's own bytes */
    MR_WRITABLES_RAW,      /* the stored bytes */
    MR_WRITABLES_RAWBYTES, /* the same, but a BytesWritable's own bytes: Streaming's rawbytes */
};

/* What a line of hadoop-text becomes. */
enum mr_hadoop_records {
    MR_HADOOP_KEY,
    MR_HADOOP_VALUE,  /* with an empty key */
    MR_HADOOP_OFFSET, /* a value, with its offset as the key */
    MR_HADOOP_KV,     /* cut at the first separator */
};

struct mr_hadoop_input { /* zero selects the default */
    enum mr_writables writables;
    const char *const *lookups; /* read only these keys of a MapFile */
    size_t lookup_count;

    enum mr_hadoop_records records;
    const char *delimiter;    /* of lines, in place of LF, CRLF and CR */
    const char *kv_separator; /* only its first byte counts */
    uint64_t line_limit;      /* lines of this many bytes or more are skipped */
};

enum mr_seq_compression {
    MR_SEQ_UNSET, /* blocks, if there is a codec */
    MR_SEQ_NONE,
    MR_SEQ_RECORD,
    MR_SEQ_BLOCK,
};

struct mr_hadoop_output { /* zero selects the default */
    /* A class, a standard one's short name, "bare-bytes" or "raw:CLASS". The default is that of a
     * SequenceFile that is being read, or else Text. */
    const char *key_class, *value_class;
    const char *const *metadata; /* NAME=VALUE */
    size_t metadata_count;
    enum mr_seq_compression compression;
    const char *joiner; /* between key and value in hadoop-text */
};

struct mr_hadoop_codec {
    const char *class_name;
    const char *suffix;
    enum mr_codec codec;
};

/* Each returns NULL if Hadoop has no such codec. A class may lack its package. */
const struct mr_hadoop_codec *mr_hadoop_codec_named(const char *class_name);
const struct mr_hadoop_codec *mr_hadoop_codec_of_path(const char *path);
/* Snappy and LZ4 come back in Hadoop's framing. */
const struct mr_hadoop_codec *mr_hadoop_codec_for(enum mr_codec codec);
