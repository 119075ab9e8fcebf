#include "stream/codec_ops.h"

#include <snappy-c.h>

#include "stream/library.h"

#define FUNCTIONS(X) X(snappy_max_compressed_length) X(snappy_compress) X(snappy_uncompress)
MR_LIBRARY(snappy, "libsnappy.so.1", FUNCTIONS)

static size_t memory_bytes(int level, size_t block_bytes)
{
    (void)level, (void)block_bytes;
    return 192 * MR_KIB;
}

static int compress(struct mr_coder *coder, struct mr_slice plain, struct mr_buffer *stored,
                    struct mr_error *err)
{
    size_t size = snappy.snappy_max_compressed_length(plain.size);
    if (mr_buffer_reserve(stored, size, err) < 0)
        return -1;
    if (snappy.snappy_compress((const char *)plain.data, plain.size,
                               (char *)stored->data + stored->size, &size) != SNAPPY_OK)
        return mr_coder_no_memory(coder, err);
    stored->size += size;
    return 0;
}

static ssize_t decompress(struct mr_coder *coder, struct mr_slice stored, uint8_t *plain,
                          size_t room, struct mr_error *err)
{
    if (snappy.snappy_uncompress((const char *)stored.data, stored.size, (char *)plain, &room) !=
        SNAPPY_OK)
        return mr_coder_damaged(coder, "bad code or size", err);
    return (ssize_t)room;
}

const struct mr_codec_ops mr_snappy_ops = {
    .load = load_snappy,
    .memory_bytes = memory_bytes,
    .compress = compress,
    .decompress = decompress,
    .max_ratio = 22, /* 64 bytes for three */
};
