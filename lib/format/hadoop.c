#include "format/hadoop.h"

#define PACKAGE "org.apache.hadoop.io.compress."

static const struct mr_hadoop_codec codecs[] = {
    {PACKAGE "DefaultCodec", ".deflate", MR_CODEC_ZLIB},
    {PACKAGE "DeflateCodec", ".deflate", MR_CODEC_ZLIB},
    {PACKAGE "GzipCodec", ".gz", MR_CODEC_GZIP},
    {PACKAGE "BZip2Codec", ".bz2", MR_CODEC_BZIP2},
    {PACKAGE "SnappyCodec", ".snappy", MR_CODEC_HADOOP_SNAPPY},
    {PACKAGE "Lz4Codec", ".lz4", MR_CODEC_HADOOP_LZ4},
    {PACKAGE "ZStandardCodec", ".zst", MR_CODEC_ZSTD},
};

const struct mr_hadoop_codec *mr_hadoop_codec_named(const char *class_name)
{
    size_t skipped = strchr(class_name, '.') ? 0 : strlen(PACKAGE);
    for (size_t i = 0; i < MR_COUNT_OF(codecs); i++)
        if (strcmp(class_name, codecs[i].class_name + skipped) == 0)
            return &codecs[i];
    return NULL;
}

const struct mr_hadoop_codec *mr_hadoop_codec_of_path(const char *path)
{
    const char *suffix = strrchr(path, '.');
    for (size_t i = 0; suffix && i < MR_COUNT_OF(codecs); i++)
        if (strcmp(suffix, codecs[i].suffix) == 0)
            return &codecs[i];
    return NULL;
}

const struct mr_hadoop_codec *mr_hadoop_codec_for(enum mr_codec codec)
{
    if (codec == MR_CODEC_SNAPPY)
        codec = MR_CODEC_HADOOP_SNAPPY;
    if (codec == MR_CODEC_LZ4 || codec == MR_CODEC_LZ4_FRAME)
        codec = MR_CODEC_HADOOP_LZ4;
    for (size_t i = 0; i < MR_COUNT_OF(codecs); i++)
        if (codec == codecs[i].codec)
            return &codecs[i];
    return NULL;
}
