/* Records are encoded as an uncompressed file stores them. Each block of them then gets a sync
 * entry, and has its values compressed or is packed, as the header says. The marker is a hash of
 * the first block, so the header and the sync entries are filled in as the blocks are placed. */
#include "format/seq.h"

#include "base/simd.h"
#include "format/seq_header.h"

/* Hadoop's own intervals. */
enum {
    SYNC_INTERVAL_BYTES = 100 * 1024,
    COMPRESSED_BLOCK_BYTES = 1000 * 1000,
};

static int seq_open(struct mr_writer *writer, struct mr_buffer *to, struct mr_error *err)
{
    (void)to;
    const struct mr_output_config *config = writer->config;
    struct mr_seq_header *header =
        mr_seq_header_new(&config->hadoop, writer->codec, config->shape.seq, err);
    if (!header)
        return -1;
    writer->state = header;
    writer->codec = header->codec;
    writer->block_bytes =
        header->compression == MR_SEQ_BLOCK ? COMPRESSED_BLOCK_BYTES : SYNC_INTERVAL_BYTES;
    return 0;
}

static void seq_close(struct mr_writer *writer)
{
    mr_seq_header_free(writer->state);
}

static MR_ALWAYS_INLINE uint8_t *store(enum mr_writable type, struct mr_slice text, uint8_t *to,
                                       struct mr_error *err)
{
    if (MR_LIKELY(type == MR_WRITABLE_TEXT))
        return mr_copy_fast(mr_vint_put(to, (int64_t)text.size), text.data, text.size);
    return mr_writable_store(type, text, to, err);
}

static int seq_encode(const struct mr_writer *writer, const struct mr_batch *batch, size_t bytes,
                      struct mr_buffer *to, size_t *culprit, struct mr_error *err)
{
    const struct mr_seq_header *header = writer->state;
    const enum mr_writable key_type = header->key.type, value_type = header->value.type;
    if (mr_buffer_reserve(to, bytes + batch->count * (8 + 2 * MR_VINT_MAX_BYTES), err) < 0)
        return -1;
    uint8_t *end = to->data + to->size;
    for (size_t i = 0; i < batch->count; i++) {
        uint8_t *key = end + 8, *value = store(key_type, batch->records[i].key, key, err);
        if (!value || !(end = store(value_type, batch->records[i].value, value, err))) {
            *culprit = i;
            return -1;
        }
        mr_store_be32(key - 8, (uint32_t)(end - key));
        mr_store_be32(key - 4, (uint32_t)(value - key));
    }
    to->size = (size_t)(end - to->data);
    return 0;
}

static const uint8_t *seq_skip(const struct mr_writer *writer, const uint8_t *record)
{
    (void)writer;
    return record + 8 + mr_load_be32(record);
}

static int compress_values(struct mr_slice records, struct mr_coder *coder, struct mr_buffer *to,
                           struct mr_error *err)
{
    while (records.size > 0) {
        size_t start = to->size;
        struct mr_record record = mr_seq_take_record(&records);
        if (mr_buffer_append(to, record.key.data - 8, 8 + record.key.size, err) < 0 ||
            mr_coder_compress(coder, record.value, to, err) < 0)
            return -1;
        mr_store_be32(to->data + start, (uint32_t)(to->size - start - 8));
    }
    return 0;
}

/* Puts a vint at `at`, moving up what follows. */
static int insert_vint(struct mr_buffer *to, size_t at, uint64_t value, struct mr_error *err)
{
    uint8_t vint[MR_VINT_MAX_BYTES];
    size_t moved = to->size - at, size = (size_t)(mr_vint_put(vint, (int64_t)value) - vint);
    if (mr_buffer_append(to, vint, size, err) < 0)
        return -1;
    memmove(to->data + at + size, to->data + at, moved);
    memcpy(to->data + at, vint, size);
    return 0;
}

static int put_part(const uint8_t *start, const uint8_t *end, struct mr_coder *coder,
                    struct mr_buffer *to, struct mr_error *err)
{
    size_t at = to->size;
    if (mr_coder_compress(coder, (struct mr_slice){start, (size_t)(end - start)}, to, err) < 0)
        return -1;
    return insert_vint(to, at, to->size - at, err);
}

static int pack(const struct mr_block *block, struct mr_coder *coder, struct mr_buffer *to,
                struct mr_error *err)
{
    struct mr_buffer scratch = {0};
    int result = mr_buffer_reserve(&scratch, block->bytes.size, err) < 0
                     ? -1
                     : insert_vint(to, to->size, block->records, err);
    for (int values = 0; values <= 1 && result == 0; values++) {
        /* A size takes at most five bytes, where an encoded record spends eight. */
        uint8_t *sizes = scratch.data, *items = sizes + 5 * block->records;
        uint8_t *sizes_end = sizes, *items_end = items;
        for (struct mr_slice rest = block->bytes; rest.size > 0;) {
            struct mr_record record = mr_seq_take_record(&rest);
            struct mr_slice item = values ? record.value : record.key;
            sizes_end = mr_vint_put(sizes_end, (int64_t)item.size);
            items_end = mr_copy_fast(items_end, item.data, item.size);
        }
        if (put_part(sizes, sizes_end, coder, to, err) < 0 ||
            put_part(items, items_end, coder, to, err) < 0)
            result = -1;
    }
    mr_buffer_free(&scratch);
    return result;
}

static bool has_sync(const struct mr_seq_header *header, const struct mr_block *block)
{
    return block->number > 0 || header->compression == MR_SEQ_BLOCK;
}

static int seq_seal(const struct mr_writer *writer, const struct mr_block *block,
                    struct mr_coder *coder, struct mr_buffer *to, struct mr_error *err)
{
    const struct mr_seq_header *header = writer->state;
    size_t front = (block->number == 0 ? header->stored.size : 0) +
                   (has_sync(header, block) ? MR_SEQ_SYNC_BYTES : 0);
    if (mr_buffer_reserve(to, front, err) < 0)
        return -1;
    to->size += front;
    if (header->compression == MR_SEQ_BLOCK)
        return pack(block, coder, to, err);
    if (header->compression == MR_SEQ_RECORD)
        return compress_values(block->bytes, coder, to, err);
    return mr_buffer_append(to, block->bytes.data, block->bytes.size, err);
}

static int seq_place(struct mr_writer *writer, const struct mr_block *block, uint8_t *sealed,
                     uint64_t offset, struct mr_error *err)
{
    (void)offset, (void)err;
    struct mr_seq_header *header = writer->state;
    if (block->number == 0) {
        mr_seq_header_set_marker(header, block->bytes);
        sealed = mempcpy(sealed, header->stored.data, header->stored.size);
    }
    if (has_sync(header, block))
        memcpy(sealed, header->sync, MR_SEQ_SYNC_BYTES);
    return 0;
}

static int seq_finish(struct mr_writer *writer, struct mr_totals totals, struct mr_buffer *to,
                      struct mr_error *err)
{
    struct mr_seq_header *header = writer->state;
    if (totals.blocks > 0)
        return 0;
    mr_seq_header_set_marker(header, MR_EMPTY_SLICE);
    return mr_buffer_append(to, header->stored.data, header->stored.size, err);
}

const struct mr_writer_ops mr_seq_writer = {
    .encode = seq_encode,
    .open = seq_open,
    .skip = seq_skip,
    .seal = seq_seal,
    .place = seq_place,
    .finish = seq_finish,
    .close = seq_close,
};
