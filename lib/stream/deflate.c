/* deflate.c - whole blocks of gzip and zlib, which libdeflate codes in under half zlib's time. */
#include "stream/deflate.h"

#include <libdeflate.h>

#include "stream/library.h"

/* clang-format off */
#define FUNCTIONS(X)                                                                              \
    X(libdeflate_alloc_compressor) X(libdeflate_free_compressor)                                  \
    X(libdeflate_alloc_decompressor) X(libdeflate_free_decompressor)                              \
    X(libdeflate_gzip_compress) X(libdeflate_zlib_compress) X(libdeflate_gzip_compress_bound)     \
    X(libdeflate_gzip_decompress_ex) X(libdeflate_zlib_decompress_ex)
/* clang-format on */
MR_LIBRARY(blocks, "libdeflate.so.0", FUNCTIONS)

enum { DEFAULT_LEVEL = 4 };

int mr_deflate_load(struct mr_error *err)
{
    return load_blocks(err);
}

size_t mr_deflate_memory_bytes(int level, size_t block_bytes)
{
    (void)block_bytes;
    return level == MR_LEVEL_FASTEST ? 256 * MR_KIB : 768 * MR_KIB;
}

void mr_deflate_release(struct mr_coder *coder)
{
    blocks.libdeflate_free_compressor(coder->compressor);
    blocks.libdeflate_free_decompressor(coder->decompressor);
}

int mr_deflate_compress(struct mr_coder *coder, struct mr_slice plain, struct mr_buffer *stored,
                        struct mr_error *err)
{
    int level = coder->level == MR_LEVEL_DEFAULT ? DEFAULT_LEVEL : coder->level;
    if (!coder->compressor && !(coder->compressor = blocks.libdeflate_alloc_compressor(level)))
        return mr_coder_no_memory(coder, err);
    size_t room = blocks.libdeflate_gzip_compress_bound(coder->compressor, plain.size);
    if (mr_buffer_reserve(stored, room, err) < 0)
        return -1;
    stored->size += (coder->codec == MR_CODEC_GZIP ? blocks.libdeflate_gzip_compress
                                                   : blocks.libdeflate_zlib_compress)(
        coder->compressor, plain.data, plain.size, stored->data + stored->size, room);
    return 0;
}

ssize_t mr_deflate_decompress(struct mr_coder *coder, struct mr_slice stored, uint8_t *plain,
                              size_t room, struct mr_error *err)
{
    if (!coder->decompressor && !(coder->decompressor = blocks.libdeflate_alloc_decompressor()))
        return mr_coder_no_memory(coder, err);
    size_t used, made;
    enum libdeflate_result result =
        (coder->codec == MR_CODEC_GZIP ? blocks.libdeflate_gzip_decompress_ex
                                       : blocks.libdeflate_zlib_decompress_ex)(
            coder->decompressor, stored.data, stored.size, plain, room, &used, &made);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE)
        return (ssize_t)room + 1;
    if (result != LIBDEFLATE_SUCCESS || used != stored.size)
        return mr_coder_damaged(coder, "bad code, size or checksum", err);
    return (ssize_t)made;
}
