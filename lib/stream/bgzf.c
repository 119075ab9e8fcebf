#include "stream/bgzf.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "os/limits.h"
#include "os/threads.h"

enum {
    HEADER_BYTES = 18,
    TRAILER_BYTES = 8,
    BLOCK_BYTES = 1 << 16,  /* the most, both stored and plain */
    BLOCKS_PER_THREAD = 16, /* a millisecond's work, which hides the cost of starting the thread */
};

struct block {
    struct mr_slice stored;
    size_t plain_at, plain_size;
};

struct mr_bgzf {
    unsigned threads;
    struct mr_coder **coders; /* one a thread */
    struct block *blocks;
    size_t capacity, count;
    _Atomic size_t next;
    struct mr_buffer plain;
    const struct mr_stream *stored;
};

struct mr_bgzf *mr_bgzf_new(const struct mr_stream_config *config, struct mr_error *err)
{
    struct mr_bgzf *bgzf = mr_alloc(1, sizeof *bgzf, err);
    if (!bgzf)
        return NULL;
    size_t threads = config->threads == MR_EVERY_CPU ? mr_limit_cpus() : mr_max(config->threads, 1);
    bgzf->capacity = mr_clamp(config->memory_bytes / 2 / BLOCK_BYTES, threads > 1 ? 4 : 1,
                              threads * BLOCKS_PER_THREAD);
    bgzf->threads = (unsigned)mr_clamp(bgzf->capacity / 2, 1, threads);
    bool ready = (bgzf->blocks = mr_alloc(bgzf->capacity, sizeof *bgzf->blocks, err)) &&
                 (bgzf->coders = mr_alloc(bgzf->threads, sizeof(struct mr_coder *), err));
    for (unsigned i = 0; ready && i < bgzf->threads; i++)
        ready = (bgzf->coders[i] = mr_coder_new(MR_CODEC_GZIP, MR_LEVEL_DEFAULT, err)) != NULL;
    if (ready)
        return bgzf;
    mr_bgzf_free(bgzf);
    return NULL;
}

void mr_bgzf_free(struct mr_bgzf *bgzf)
{
    if (!bgzf)
        return;
    for (unsigned i = 0; bgzf->coders && i < bgzf->threads; i++)
        mr_coder_free(bgzf->coders[i]);
    free(bgzf->coders);
    free(bgzf->blocks);
    mr_buffer_free(&bgzf->plain);
    free(bgzf);
}

size_t mr_bgzf_block_bytes(struct mr_slice head)
{
    if (head.size < HEADER_BYTES || memcmp(head.data, "\x1f\x8b\x08\x04", 4) != 0 ||
        memcmp(head.data + 10, "\6\0BC\2\0", 6) != 0)
        return 0;
    size_t size = (size_t)mr_load_le16(head.data + 16) + 1;
    return size > HEADER_BYTES + TRAILER_BYTES ? size : 0;
}

static int decompress_blocks(void *context, unsigned worker, struct mr_error *err)
{
    struct mr_bgzf *bgzf = context;
    for (size_t i; (i = bgzf->next++) < bgzf->count;) {
        const struct block *block = &bgzf->blocks[i];
        if (mr_coder_decompress(bgzf->coders[worker], block->stored,
                                bgzf->plain.data + block->plain_at, block->plain_size, err) < 0) {
            uint64_t distance = (uint64_t)(block->stored.data - bgzf->blocks[0].stored.data);
            mr_error_prepend(err, "%s: byte %" PRIu64 ": ", mr_stream_info(bgzf->stored).name,
                             mr_stream_offset(bgzf->stored) + distance);
            return -1;
        }
    }
    return 0;
}

int mr_bgzf_read(struct mr_bgzf *bgzf, struct mr_stream *stored, struct mr_slice *plain,
                 bool *unfinished, struct mr_error *err)
{
    /* Reading more moves what is left, so it waits until little is. */
    struct mr_slice ahead;
    size_t full = bgzf->capacity * BLOCK_BYTES;
    if (mr_stream_peek(stored, 0, &ahead, err) < 0 ||
        (ahead.size < BLOCK_BYTES && mr_stream_peek(stored, full, &ahead, err) < 0))
        return -1;

    size_t stored_size = 0, plain_size = 0;
    for (bgzf->count = 0; bgzf->count < bgzf->capacity; bgzf->count++) {
        struct mr_slice rest = mr_slice_from(ahead, stored_size);
        size_t size = mr_bgzf_block_bytes(rest);
        if (size == 0 || size > rest.size)
            break;
        size_t claimed = mr_load_le32(rest.data + size - 4);
        if (claimed > BLOCK_BYTES)
            break;
        bgzf->blocks[bgzf->count] = (struct block){{rest.data, size}, plain_size, claimed};
        stored_size += size;
        plain_size += claimed;
        *unfinished = claimed > 0;
    }
    bgzf->next = 0;
    bgzf->stored = stored;
    if (mr_buffer_reserve(&bgzf->plain, full, err) < 0 ||
        mr_run_workers((unsigned)mr_clamp(bgzf->count / 2, 1, bgzf->threads), decompress_blocks,
                       NULL, bgzf, err) < 0)
        return -1;
    mr_stream_skip(stored, stored_size);
    *plain = (struct mr_slice){bgzf->plain.data, plain_size};
    return (int)bgzf->count;
}
