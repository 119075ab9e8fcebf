/* deflate.h - the operations that gzip and zlib share. Private to this folder. */
#pragma once

#include "stream/codec_ops.h"

enum {
    MR_DEFLATE_MAX_RATIO = 1032 /* 258 bytes for two bits */
};

int mr_deflate_load(struct mr_error *err);
void mr_deflate_release(struct mr_coder *coder); /* all but the decoder */
size_t mr_deflate_memory_bytes(int level, size_t block_bytes);
int mr_deflate_compress(struct mr_coder *coder, struct mr_slice plain, struct mr_buffer *stored,
                        struct mr_error *err);
ssize_t mr_deflate_decompress(struct mr_coder *coder, struct mr_slice stored, uint8_t *plain,
                              size_t room, struct mr_error *err);

/* The part of a struct mr_codec_ops that is for whole blocks. */
#define MR_DEFLATE_BLOCK_OPS                                              \
    .load = mr_deflate_load, .memory_bytes = mr_deflate_memory_bytes,     \
    .compress = mr_deflate_compress, .decompress = mr_deflate_decompress, \
    .max_ratio = MR_DEFLATE_MAX_RATIO
