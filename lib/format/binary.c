#include "format/binary.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/simd.h"
#include "format/ranged.h"

/* Where a scan stands inside a record. */
struct progress {
    uint64_t done;   /* fixed: bytes of the record. raw: bytes of the length */
    uint64_t length; /* raw: being read, and then what is left to pass */
    bool in_value;
};

static int binary_open(struct mr_file *file, const struct mr_file *first, struct mr_error *err)
{
    (void)first;
    file->state = mr_alloc(1, sizeof(struct progress), err);
    return file->state ? mr_file_enter_piece(file, err) : -1;
}

static int fail_cut_at(const struct mr_file *file, uint64_t offset, struct mr_error *err)
{
    return mr_fail(err, MR_ERR_DAMAGE, "%s: offset %" PRIu64 ": ends inside record %" PRIu64,
                   file->name, offset, file->rows + 1);
}

static int refuse_cut_record(struct mr_file *file, struct mr_turn *turn, struct mr_error *err)
{
    return fail_cut_at(file, turn->offset + turn->bytes.size, err);
}

static uint64_t binary_row(const struct mr_turn *turn, size_t index)
{
    return turn->batch_row + index + 1;
}

static size_t scan_fixed(struct mr_file *file, struct mr_slice bytes, uint64_t row_limit)
{
    struct progress *at = file->state;
    uint64_t size = file->shape.fixed_bytes, count = (at->done + bytes.size) / size;
    bool stops = row_limit > 0 && file->rows + count >= row_limit;
    count = stops ? row_limit - file->rows : count;
    size_t end = count > 0 ? count * size - at->done : 0;
    file->rows += count;
    at->done = stops ? 0 : (at->done + bytes.size) % size;
    return end;
}

static const struct mr_framing fixed_framing = {scan_fixed, refuse_cut_record};

static int fixed_claim(struct mr_file *file, struct mr_turn *turn, struct mr_error *err)
{
    if (!mr_file_is_ranged(file))
        return mr_framed_claim(&fixed_framing, file, turn, err);
    size_t size = file->shape.fixed_bytes;
    int claimed = mr_ranged_claim(file, turn, mr_round_up(turn->turn_bytes, size), err);
    turn->rows = file->rows;
    file->rows += (turn->end - turn->start) / size;
    return (turn->end - turn->start) % size ? fail_cut_at(file, turn->end, err) : claimed;
}

static int fixed_load(struct mr_turn *turn, struct mr_error *err)
{
    if (mr_ranged_load(turn, turn->end - turn->start, err) < 0)
        return -1;
    turn->rest = mr_buffer_slice(&turn->bytes);
    return 0;
}

static int fixed_advance(struct mr_file *file, uint64_t bytes, uint64_t records,
                         struct mr_error *err)
{
    uint64_t size = file->shape.fixed_bytes, left = file->size - file->offset;
    records = mr_min(records ? records : (bytes - 1) / size + 1, left / size + 1);
    file->rows += records;
    file->offset += mr_min(records * size, left);
    (void)err;
    return left > 0;
}

static ssize_t fixed_read(struct mr_turn *turn, struct mr_error *err)
{
    (void)err;
    size_t size = turn->file->shape.fixed_bytes;
    size_t count = mr_min(turn->rest.size / size, MR_BATCH_RECORDS);
    for (size_t i = 0; i < count; i++)
        turn->records[i] = (struct mr_record){{turn->rest.data + i * size, size}, MR_EMPTY_SLICE};
    turn->rest = mr_slice_from(turn->rest, count * size);
    turn->batch_row = turn->rows;
    turn->rows += count;
    return (ssize_t)count;
}

static void fixed_probe(struct mr_turn *turn)
{
    size_t size = turn->file->shape.fixed_bytes, skip = (size - turn->offset % size) % size;
    if (skip + size <= turn->bytes.size)
        turn->rest = mr_slice_from(mr_buffer_slice(&turn->bytes), skip);
}

static int fixed_encode(const struct mr_writer *writer, const struct mr_batch *batch, size_t bytes,
                        struct mr_buffer *to, size_t *culprit, struct mr_error *err)
{
    size_t size = writer->config->shape.fixed_bytes;
    if (mr_buffer_reserve(to, bytes, err) < 0)
        return -1;
    uint8_t *at = to->data + to->size;
    for (size_t i = 0; i < batch->count; i++) {
        struct mr_slice key = batch->records[i].key, value = batch->records[i].value;
        if (key.size + value.size != size) {
            *culprit = i;
            return mr_fail(err, MR_ERR_DATA, "the record with the key %s has %zu bytes, not %zu",
                           mr_quote(key.data, key.size).text, key.size + value.size, size);
        }
        at = mr_copy_fast(at, key.data, key.size);
        if (value.size > 0)
            at = mr_copy_fast(at, value.data, value.size);
    }
    to->size += bytes;
    return 0;
}

static size_t scan_raw(struct mr_file *file, struct mr_slice bytes, uint64_t row_limit)
{
    struct progress *state = file->state;
    size_t end = 0;
    for (size_t at = 0; row_limit == 0 || file->rows < row_limit;) {
        for (; state->done < MR_RAW_LENGTH_BYTES && at < bytes.size; state->done++)
            state->length = state->length << 8 | bytes.data[at++];
        if (state->done < MR_RAW_LENGTH_BYTES)
            break;
        file->past_limit |= state->length > MR_MAX_RECORD_BYTES;
        size_t passed = mr_min(state->length, bytes.size - at);
        at += passed;
        if ((state->length -= passed) > 0)
            break;
        state->done = 0;
        file->rows += state->in_value;
        end = state->in_value ? at : end;
        state->in_value = !state->in_value;
    }
    return end;
}

static const struct mr_framing raw_framing = {scan_raw, refuse_cut_record};

static int raw_claim(struct mr_file *file, struct mr_turn *turn, struct mr_error *err)
{
    return mr_framed_claim(&raw_framing, file, turn, err);
}

static int raw_advance(struct mr_file *file, uint64_t bytes, uint64_t records, struct mr_error *err)
{
    return mr_framed_advance(&raw_framing, file, bytes, records, err);
}

static struct mr_slice take_sized(struct mr_slice *rest)
{
    struct mr_slice taken = {rest->data + MR_RAW_LENGTH_BYTES, mr_load_be32(rest->data)};
    *rest = mr_slice_from(*rest, MR_RAW_LENGTH_BYTES + taken.size);
    return taken;
}

static ssize_t raw_read(struct mr_turn *turn, struct mr_error *err)
{
    (void)err;
    struct mr_slice rest = turn->rest;
    size_t count = 0;
    for (; count < MR_BATCH_RECORDS && rest.size > 0; count++) {
        turn->starts[count] = rest.data;
        turn->records[count].key = take_sized(&rest);
        turn->records[count].value = take_sized(&rest);
    }
    turn->rest = rest;
    turn->has_starts = true;
    turn->batch_row = turn->rows;
    turn->rows += count;
    return (ssize_t)count;
}

static uint8_t *put_sized(uint8_t *to, struct mr_slice bytes)
{
    mr_store_be32(to, (uint32_t)bytes.size);
    return mr_copy_fast(to + MR_RAW_LENGTH_BYTES, bytes.data, bytes.size);
}

uint8_t *mr_raw_put(uint8_t *to, const struct mr_record *records, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to = put_sized(put_sized(to, records[i].key), records[i].value);
    return to;
}

static int raw_encode(const struct mr_writer *writer, const struct mr_batch *batch, size_t bytes,
                      struct mr_buffer *to, size_t *culprit, struct mr_error *err)
{
    (void)writer, (void)culprit;
    if (mr_buffer_reserve(to, bytes + batch->count * 2 * MR_RAW_LENGTH_BYTES, err) < 0)
        return -1;
    to->size = (size_t)(mr_raw_put(to->data + to->size, batch->records, batch->count) - to->data);
    return 0;
}

const struct mr_reader_ops mr_fixed_reader = {
    .open = binary_open,
    .claim = fixed_claim,
    .load = fixed_load,
    .read = fixed_read,
    .row = binary_row,
    .probe = fixed_probe,
    .advance = fixed_advance,
};
const struct mr_reader_ops mr_raw_reader = {
    .open = binary_open,
    .claim = raw_claim,
    .read = raw_read,
    .row = binary_row,
    .advance = raw_advance,
};
const struct mr_writer_ops mr_fixed_writer = {.encode = fixed_encode};
const struct mr_writer_ops mr_raw_writer = {.encode = raw_encode};
