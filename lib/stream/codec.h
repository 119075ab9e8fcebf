/* codec.h - compress and decompress one block at a time.
 *
 * The libraries are loaded when first used, so a tool that meets no compression starts quickly.
 * Threads: a coder serves one at a time.
 */
#pragma once

#include "base/buffer.h"

/* A block is one complete stream of its kind, except that lz4 and snappy blocks are bare.
 * The first four numbers are stored in record streams. */
enum mr_codec {
    MR_CODEC_NONE = 0,
    MR_CODEC_ZLIB = 1,
    MR_CODEC_ZSTD = 2,
    MR_CODEC_LZ4 = 3,
    MR_CODEC_GZIP,
    MR_CODEC_BZIP2,
    MR_CODEC_SNAPPY,
    MR_CODEC_LZ4_FRAME,  /* what the lz4 command writes */
    MR_CODEC_HADOOP_LZ4, /* bare blocks in Hadoop's framing */
    MR_CODEC_HADOOP_SNAPPY,
};

const char *mr_codec_name(enum mr_codec codec);
MR_MUST_CHECK int mr_codec_parse(const char *name, enum mr_codec *codec, struct mr_error *err);
/* The codec that a file name's suffix asks for, or MR_CODEC_NONE. */
enum mr_codec mr_codec_of_path(const char *path);

struct mr_coder;

#define MR_CODEC_MAX_BLOCK_BYTES (MR_GIB + MR_GIB / 4 * 3)

enum { MR_LEVEL_DEFAULT = 0, MR_LEVEL_FASTEST = 1 };
struct mr_coder *mr_coder_new(enum mr_codec codec, int level, struct mr_error *err);
void mr_coder_free(struct mr_coder *coder); /* accepts NULL */
/* What a coder holds while it compresses blocks of this size. */
size_t mr_coder_memory_bytes(enum mr_codec codec, int level, size_t block_bytes);

/* Appends to `stored`. */
MR_MUST_CHECK int mr_coder_compress(struct mr_coder *coder, struct mr_slice plain,
                                    struct mr_buffer *stored, struct mr_error *err);
/* Fails with MR_ERR_DAMAGE unless the block holds exactly `plain_size` bytes. The caller puts the
 * file and offset in front of the message. */
MR_MUST_CHECK int mr_coder_decompress(struct mr_coder *coder, struct mr_slice stored,
                                      uint8_t *plain, size_t plain_size, struct mr_error *err);

/* Appends to `plain`, for a size that a file claims or leaves unsaid. Memory is allocated only as
 * far as the block bears the claim out. A block of unknown size must not be a bare one. */
#define MR_SIZE_UNKNOWN SIZE_MAX
MR_MUST_CHECK int mr_coder_expand(struct mr_coder *coder, struct mr_slice stored, size_t plain_size,
                                  struct mr_buffer *plain, struct mr_error *err);
/* The same, for a block of which only the greatest size is known. */
MR_MUST_CHECK int mr_coder_expand_within(struct mr_coder *coder, struct mr_slice stored,
                                         size_t limit, struct mr_buffer *plain,
                                         struct mr_error *err);
