/* A block starts with a 48-bit mark, at any bit, and ends at the next block's mark or the stream's
 * end mark. Each is given a header and an end of its own, so that the library can decode it alone.
 * Data may look like a mark: the block that this cuts short fails, and is tried again up to the
 * mark after. Each block's checksum is checked by the library, and the stream's here. */
#include "stream/bzip2_blocks.h"

#include "base/memory.h"
#include "os/threads.h"
#include "stream/codec_ops.h"
#include "stream/decoder.h"

#define BLOCK_MARK UINT64_C(0x314159265359)
#define END_MARK UINT64_C(0x177245385090)
#define MAX_STORED_BYTES (3 * MR_MIB) /* 900,000 codes of 20 bits, and the tables */
#define USUAL_STORED_BYTES (256 * MR_KIB)
/* Runs can make a block fifty times this. The rest is decoded as it is read. */
#define PLAIN_BYTES (1280 * MR_KIB)
enum {
    HEADER_BYTES = 4,
    MARK_BITS = 48,
    CRC_BITS = 32,
    BLOCKS_A_THREAD = 4,
    MAX_FALSE_MARKS = 16, /* in one block; chance puts one in 17 TB */
};

struct block {
    size_t start, end; /* bits of the window */
    struct mr_coder *coder;
    struct mr_buffer wrapped, plain;
    struct mr_slice stored_rest, plain_rest;
    uint32_t crc;
    int ended; /* as its latest step said */
};

struct mr_bzip2_blocks {
    struct mr_stream *stored;
    unsigned threads;
    uint8_t shifts[2][256]; /* the bits at which a mark with this second or third byte can start */

    bool in_stream;
    uint8_t header[HEADER_BYTES];
    uint32_t crc;
    size_t bit; /* of the stream's next byte, where the next mark is */
    unsigned false_marks;

    struct mr_slice window;
    struct block *batch;
    size_t capacity, count, taken;
    _Atomic size_t next;
};

size_t mr_bzip2_blocks_affordable(size_t memory_bytes)
{
    size_t a_block = mr_decoder_memory_bytes(MR_CODEC_BZIP2) + PLAIN_BYTES + 4 * USUAL_STORED_BYTES;
    return (memory_bytes - mr_min(memory_bytes, MAX_STORED_BYTES)) / a_block;
}

struct mr_bzip2_blocks *mr_bzip2_blocks_new(struct mr_stream *stored, unsigned threads,
                                            size_t memory_bytes, struct mr_error *err)
{
    struct mr_bzip2_blocks *blocks = mr_alloc(1, sizeof *blocks, err);
    if (!blocks)
        return NULL;
    size_t capacity = mr_bzip2_blocks_affordable(memory_bytes);
    blocks->stored = stored;
    blocks->threads = (unsigned)mr_max(mr_min(threads, capacity), 1);
    blocks->capacity = mr_min(capacity / blocks->threads, BLOCKS_A_THREAD) * blocks->threads;
    for (unsigned shift = 0; shift < 8; shift++) {
        for (unsigned byte = 0; byte < 2; byte++) {
            unsigned below = MARK_BITS - 8 * (byte + 2) + shift;
            blocks->shifts[byte][(uint8_t)(BLOCK_MARK >> below)] |= (uint8_t)(1U << shift);
            blocks->shifts[byte][(uint8_t)(END_MARK >> below)] |= (uint8_t)(1U << shift);
        }
    }
    if ((blocks->batch = mr_alloc(blocks->capacity, sizeof *blocks->batch, err)))
        return blocks;
    free(blocks);
    return NULL;
}

void mr_bzip2_blocks_free(struct mr_bzip2_blocks *blocks)
{
    if (!blocks)
        return;
    for (size_t i = 0; i < blocks->capacity; i++) {
        mr_coder_free(blocks->batch[i].coder);
        mr_buffer_free(&blocks->batch[i].wrapped);
        mr_buffer_free(&blocks->batch[i].plain);
    }
    free(blocks->batch);
    free(blocks);
}

/* Up to 56. The bytes need slack. */
static uint64_t get_bits(const uint8_t *bytes, size_t at, unsigned count)
{
    return mr_load_be64(bytes + at / 8) << at % 8 >> (64 - count);
}

/* Clears the rest of the last byte, and more beyond it. Returns the end. */
static size_t put_bits(uint8_t *bytes, size_t at, unsigned count, uint64_t bits)
{
    uint64_t kept = at % 8 ? (uint64_t)(bytes[at / 8] & (uint8_t)(0xff00 >> at % 8)) << 56 : 0;
    mr_store_be64(bytes + at / 8, kept | bits << (64 - count) >> at % 8);
    return at + count;
}

/* The first mark of either kind after the bit `after`, or 0. */
static size_t find_mark(const struct mr_bzip2_blocks *blocks, size_t after)
{
    const uint8_t *bytes = blocks->window.data;
    for (size_t i = after / 8, size = blocks->window.size; i + MARK_BITS / 8 <= size; i++) {
        unsigned shifts = blocks->shifts[0][bytes[i + 1]] & blocks->shifts[1][bytes[i + 2]];
        for (; MR_UNLIKELY(shifts); shifts &= shifts - 1) {
            size_t at = 8 * i + (size_t)__builtin_ctz(shifts);
            if (at <= after || at + MARK_BITS > 8 * size)
                continue;
            uint64_t mark = get_bits(bytes, at, MARK_BITS);
            if (mark == BLOCK_MARK || mark == END_MARK)
                return at;
        }
    }
    return 0;
}

static int wrap(const struct mr_bzip2_blocks *blocks, struct block *block, struct mr_error *err)
{
    const uint8_t *from = blocks->window.data;
    size_t bits = block->end - block->start;
    if (mr_buffer_assign(&block->wrapped, (struct mr_slice){blocks->header, HEADER_BYTES}, err) <
            0 ||
        mr_buffer_reserve(&block->wrapped, (bits + MARK_BITS + CRC_BITS) / 8 + 1, err) < 0)
        return -1;
    uint8_t *to = block->wrapped.data + HEADER_BYTES;
    for (size_t at = 0; at < bits; at += 56)
        put_bits(to, at, 56, get_bits(from, block->start + at, 56));
    block->crc = (uint32_t)get_bits(from, block->start + MARK_BITS, CRC_BITS);
    bits = put_bits(to, put_bits(to, bits, MARK_BITS, END_MARK), CRC_BITS, block->crc);
    block->wrapped.size += (bits + 7) / 8;
    block->stored_rest = mr_buffer_slice(&block->wrapped);
    return 0;
}

/* Returns how many bytes it made. */
static ssize_t step(struct block *block, uint8_t *to, size_t room, struct mr_error *err)
{
    struct mr_flow flow = {block->stored_rest, .room = room};
    flow.out = to;
    block->ended = mr_coder_step(block->coder, &flow, err);
    if (block->ended == 0 && flow.room > 0)
        block->ended = mr_coder_damaged(block->coder, "bad code or checksum", err);
    block->stored_rest = flow.in;
    return block->ended < 0 ? -1 : (ssize_t)(room - flow.room);
}

static int decode_blocks(void *context, unsigned worker, struct mr_error *err)
{
    (void)worker;
    struct mr_bzip2_blocks *blocks = context;
    for (size_t i; (i = blocks->next++) < blocks->count;) {
        struct block *block = &blocks->batch[i];
        if ((!block->coder &&
             !(block->coder = mr_coder_new(MR_CODEC_BZIP2, MR_LEVEL_DEFAULT, err))) ||
            mr_buffer_reserve(&block->plain, PLAIN_BYTES, err) < 0 || wrap(blocks, block, err) < 0)
            return -1;
        block->coder->in_member = false;
        ssize_t made = step(block, block->plain.data, PLAIN_BYTES, err);
        if (made < 0 && err->kind != MR_ERR_DAMAGE)
            return -1;
        block->plain_rest = (struct mr_slice){block->plain.data, made < 0 ? 0 : (size_t)made};
    }
    return 0;
}

static int refuse(const struct mr_bzip2_blocks *blocks, bool cut_short, struct mr_error *err)
{
    mr_error_set(err, MR_ERR_DAMAGE, "%s",
                 cut_short ? "the bzip2 data is cut short"
                           : "damaged bzip2 data: bad code or checksum");
    return mr_decoder_blame(blocks->stored, err);
}

static void pass_bits(struct mr_bzip2_blocks *blocks, size_t bits)
{
    mr_stream_skip(blocks->stored, (blocks->bit + bits) / 8);
    blocks->bit = (blocks->bit + bits) % 8;
}

static int end_stream(struct mr_bzip2_blocks *blocks, struct mr_error *err)
{
    if (blocks->bit + MARK_BITS + CRC_BITS > 8 * blocks->window.size)
        return refuse(blocks, true, err);
    if (get_bits(blocks->window.data, blocks->bit + MARK_BITS, CRC_BITS) != blocks->crc)
        return refuse(blocks, false, err);
    pass_bits(blocks, MARK_BITS + CRC_BITS + 7);
    blocks->in_stream = false;
    return 0;
}

/* Leaves in the batch the blocks before the first that fails, which may be none. */
static int decode_batch(struct mr_bzip2_blocks *blocks, struct mr_error *err)
{
    size_t wanted = MAX_STORED_BYTES + blocks->capacity * USUAL_STORED_BYTES, start = blocks->bit;
    if (mr_stream_peek(blocks->stored, wanted, &blocks->window, err) < 0)
        return -1;
    if (get_bits(blocks->window.data, start, MARK_BITS) == END_MARK)
        return end_stream(blocks, err);

    size_t end = find_mark(blocks, start), most = blocks->false_marks > 0 ? 1 : blocks->capacity;
    for (unsigned i = 0; end > 0 && i < blocks->false_marks; i++)
        end = find_mark(blocks, end);
    if (end == 0 || blocks->false_marks > MAX_FALSE_MARKS)
        return refuse(blocks, blocks->false_marks == 0 && blocks->window.size < wanted, err);
    for (blocks->count = 0; end > 0; start = end, end = find_mark(blocks, start)) {
        blocks->batch[blocks->count].start = start;
        blocks->batch[blocks->count++].end = end;
        if (blocks->count == most || get_bits(blocks->window.data, end, MARK_BITS) == END_MARK)
            break;
    }
    blocks->taken = 0;
    blocks->next = 0;
    if (mr_run_workers((unsigned)mr_min(blocks->count, blocks->threads), decode_blocks, NULL,
                       blocks, err) < 0)
        return -1;
    size_t good = 0;
    while (good < blocks->count && blocks->batch[good].ended >= 0)
        good++;
    blocks->count = good;
    blocks->false_marks = good > 0 ? 0 : blocks->false_marks + 1;
    return 0;
}

ssize_t mr_bzip2_blocks_read(struct mr_bzip2_blocks *blocks, uint8_t *to, size_t size,
                             struct mr_error *err)
{
    if (!blocks->in_stream) {
        if (mr_stream_read(blocks->stored, blocks->header, HEADER_BYTES, err) < 0)
            return -1;
        blocks->in_stream = true;
        blocks->bit = blocks->crc = 0;
    }
    while (blocks->in_stream) {
        if (blocks->taken == blocks->count) {
            if (decode_batch(blocks, err) < 0)
                return -1;
            continue;
        }
        struct block *block = &blocks->batch[blocks->taken];
        if (block->plain_rest.size > 0)
            return (ssize_t)mr_decoder_hand_over(&block->plain_rest, to, size);
        ssize_t made = block->ended ? 0 : step(block, to, mr_min(size, MR_CODEC_STEP_BYTES), err);
        if (made != 0)
            return made < 0 ? mr_decoder_blame(blocks->stored, err) : made;
        blocks->crc = (blocks->crc << 1 | blocks->crc >> 31) ^ block->crc;
        pass_bits(blocks, block->end - block->start);
        blocks->taken++;
    }
    return 0;
}
