/* A claim follows the frames and checks their sequence. The blocks' checksums, decompression and
 * records are left to the thread that reads the turn, and in a plain file so is reading them. */
#include <fcntl.h>
#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"
#include "format/rec.h"
#include "os/io.h"

#define END_FRAME_BYTES ((size_t)MR_FRAME_HEAD_BYTES + MR_REC_END_BYTES)
/* A shorter block costs less to copy than a second system call does. */
#define LEFT_IN_FILE_FROM_BYTES (4 * MR_KIB)
#define DISK_LEAD_BYTES (8 * MR_MIB)
enum { MAX_EXPANSION = 16 };

/* A turn's bytes are one of these for each block, each followed by the block's head, and by its
 * payload unless that is left in the file. They end at turn->end, and turn->tail is the next. */
struct claimed_block {
    uint64_t offset;
    uint64_t left_bytes;
};

struct tags {
    char *order, *partial;
    uint64_t parts;
};

struct rec_state {
    struct tags first; /* of the file's first stream */
    bool in_stream;
    bool from_start; /* the stream was followed from its header, so its totals can be checked */
    bool knows_number;
    uint64_t stream_offset, records;
    uint32_t next_number;
};

static int damaged(const struct mr_file *file, uint64_t offset, const char *what,
                   struct mr_error *err)
{
    return mr_fail(err, MR_ERR_DAMAGE, "%s: offset %" PRIu64 ": %s", file->name, offset, what);
}

static int cut_short(const struct mr_file *file, struct mr_error *err)
{
    return damaged(file, mr_stream_offset(file->stream),
                   "the record stream is cut short; the command that wrote it did not finish", err);
}

/* The start of the magic, or all of it but one byte, is a damaged stream and not text. */
static bool rec_detect(struct mr_slice ahead)
{
    size_t wrong = 0, size = mr_min(ahead.size, MR_REC_MAGIC_BYTES);
    for (size_t i = 0; i < size; i++)
        wrong += ahead.data[i] != (uint8_t)MR_REC_MAGIC[i];
    return size > 0 && wrong <= (size == MR_REC_MAGIC_BYTES);
}

static int read_exactly(struct mr_file *file, struct mr_buffer *to, size_t size,
                        struct mr_error *err)
{
    ssize_t got = mr_file_read(file, to, size, err);
    return got < 0 ? -1 : (size_t)got < size ? cut_short(file, err) : 0;
}

static int read_head(struct mr_file *file, struct mr_buffer *to, struct mr_frame *frame,
                     struct mr_error *err)
{
    uint64_t offset = mr_stream_offset(file->stream);
    if (read_exactly(file, to, MR_FRAME_HEAD_BYTES, err) < 0)
        return -1;
    const uint8_t *head = to->data + to->size - MR_FRAME_HEAD_BYTES;
    if (mr_frame_parse(head, frame))
        return 0;
    return damaged(file, offset,
                   memcmp(head, MR_REC_MAGIC, MR_REC_MAGIC_BYTES) == 0
                       ? "a stream starts before the last one has ended"
                       : "the head of a block is damaged",
                   err);
}

/* For a frame that is not a block. Its head is all that file->carry holds. */
static int read_payload(struct mr_file *file, struct mr_frame frame, struct mr_slice *payload,
                        struct mr_error *err)
{
    uint64_t offset = mr_stream_offset(file->stream) - MR_FRAME_HEAD_BYTES;
    if (read_exactly(file, &file->carry, frame.stored_size, err) < 0)
        return -1;
    *payload = mr_slice_from(mr_buffer_slice(&file->carry), MR_FRAME_HEAD_BYTES);
    return mr_frame_is_intact(file->carry.data, frame) ? 0
                                                       : damaged(file, offset, "bad checksum", err);
}

static int parse_tags(const struct mr_file *file, struct mr_slice payload, struct tags *tags,
                      struct mr_error *err)
{
    for (const uint8_t *at = payload.data, *end = at + payload.size; at < end;) {
        uint64_t tag, size;
        if (!(at = mr_varint_get(at, end, &tag)) || !(at = mr_varint_get(at, end, &size)) ||
            size > (size_t)(end - at))
            return damaged(file, mr_stream_offset(file->stream), "the header is malformed", err);
        char *text = mr_format(err, "%.*s", (int)size, (const char *)at);
        at += size;
        int result = text ? 0 : -1;
        if (text && (tag == MR_TAG_ORDER || tag == MR_TAG_PARTIAL)) {
            char **field = tag == MR_TAG_ORDER ? &tags->order : &tags->partial;
            free(*field);
            *field = text;
            continue;
        }
        if (text && tag == MR_TAG_PARTS && mr_parse_count(text, &tags->parts, err) < 0)
            result = damaged(file, mr_stream_offset(file->stream), "the header is malformed", err);
        else if (text && tag != MR_TAG_PARTS && tag % 2 == 1)
            result =
                mr_fail(err, MR_ERR_DATA, "%s: needs a newer mrkit, for its header field %" PRIu64,
                        file->name, tag);
        free(text);
        if (result < 0)
            return -1;
    }
    return 0;
}

static int read_header(struct mr_file *file, struct tags *tags, struct mr_error *err)
{
    struct rec_state *state = file->state;
    uint64_t offset = mr_stream_offset(file->stream);
    file->carry.size = 0;
    ssize_t got = mr_file_read(file, &file->carry, MR_REC_MAGIC_BYTES, err);
    if (got < 0)
        return -1;
    if (got > 0 && memcmp(file->carry.data, MR_REC_MAGIC, (size_t)got) != 0)
        return damaged(file, offset, "not the start of a record stream", err);
    struct mr_frame frame;
    struct mr_slice payload;
    file->carry.size = 0;
    if (read_head(file, &file->carry, &frame, err) < 0 ||
        read_payload(file, frame, &payload, err) < 0)
        return -1;
    if (frame.type != MR_FRAME_HEADER)
        return damaged(file, offset, "the record stream has no header", err);
    if (frame.count != MR_REC_VERSION)
        return mr_fail(err, MR_ERR_DATA, "%s: needs a newer mrkit, for format version %" PRIu32,
                       file->name, frame.count);
    if (parse_tags(file, payload, tags, err) < 0)
        return -1;
    if (file->config->has_part && file->config->part >= mr_max(tags->parts, 1))
        return mr_fail(err, MR_ERR_DATA, "%s: has no part %zu, only %" PRIu64, file->name,
                       file->config->part, mr_max(tags->parts, 1));
    *state = (struct rec_state){state->first, true, true, true, .stream_offset = offset};
    return 0;
}

static int start_next_stream(struct mr_file *file, struct mr_error *err)
{
    struct tags tags = {0};
    int result = read_header(file, &tags, err);
    if (result == 0)
        result = mr_file_check_states(file, tags.partial, file->shape.partial, err);
    free(tags.order);
    free(tags.partial);
    return result;
}

static int read_frame_at(struct mr_file *file, uint64_t offset, struct mr_frame *frame,
                         struct mr_slice *payload, struct mr_error *err)
{
    file->carry.size = 0;
    if (mr_stream_seek(file->stream, offset, err) < 0 ||
        read_head(file, &file->carry, frame, err) < 0)
        return -1;
    return read_payload(file, *frame, payload, err);
}

/* Uses the index, if the file is one whole stream. Otherwise the other parts are read past, which
 * also finds whatever is wrong with it. */
static int seek_part(struct mr_file *file, struct mr_error *err)
{
    struct rec_state *state = file->state;
    uint64_t start = mr_stream_offset(file->stream), size = file->size;
    uint64_t tail =
        END_FRAME_BYTES + MR_FRAME_HEAD_BYTES + state->first.parts * MR_REC_INDEX_ENTRY_BYTES;
    struct mr_frame frame;
    struct mr_slice payload;
    if (state->first.parts > UINT32_MAX || size < start + tail ||
        read_frame_at(file, size - END_FRAME_BYTES, &frame, &payload, err) < 0 ||
        frame.type != MR_FRAME_END || payload.size != MR_REC_END_BYTES ||
        mr_load_le64(payload.data + 16) != size ||
        read_frame_at(file, size - tail, &frame, &payload, err) < 0 ||
        frame.type != MR_FRAME_INDEX ||
        payload.size != state->first.parts * MR_REC_INDEX_ENTRY_BYTES)
        return mr_stream_seek(file->stream, start, err);

    const uint8_t *entry = payload.data + file->config->part * MR_REC_INDEX_ENTRY_BYTES;
    if (file->config->part > 0) {
        state->next_number = (uint32_t)mr_load_le64(entry - MR_REC_INDEX_ENTRY_BYTES + 8);
        start = mr_load_le64(entry - MR_REC_INDEX_ENTRY_BYTES + 16);
    }
    file->end = mr_load_le64(entry + 16);
    if (start > file->end || file->end > size)
        return damaged(file, size - tail, "the index is malformed", err);
    return mr_stream_seek(file->stream, start, err);
}

/* The first block stands for all. */
static int guess_expansion(struct mr_file *file, struct mr_error *err)
{
    struct mr_slice ahead;
    struct mr_frame frame;
    if (mr_stream_peek(file->stream, MR_FRAME_HEAD_BYTES, &ahead, err) < 0)
        return -1;
    if (ahead.size >= MR_FRAME_HEAD_BYTES && mr_frame_parse(ahead.data, &frame) &&
        frame.stored_size > 0)
        file->expansion =
            (double)mr_min(frame.plain_size, (size_t)MAX_EXPANSION * frame.stored_size) /
            frame.stored_size;
    return 0;
}

static int rec_open(struct mr_file *file, const struct mr_file *first, struct mr_error *err)
{
    (void)first;
    struct rec_state *state = file->state = mr_alloc(1, sizeof *state, err);
    uint64_t end = file->end;
    file->end = UINT64_MAX;
    if (!state || read_header(file, &state->first, err) < 0)
        return -1;
    file->end = end;
    bool has_part = file->config->has_part;
    file->shape.partial = state->first.partial;
    file->shape.order = has_part || state->first.parts <= 1 ? state->first.order : NULL;
    if (!file->piece->whole)
        state->from_start = state->knows_number = false;
    else if (has_part && state->first.parts > 1 && file->fd >= 0 && seek_part(file, err) < 0)
        return -1;
    mr_buffer_free(&file->carry);
    if (mr_file_enter_piece(file, err) < 0)
        return -1;
    return file->fd >= 0 && !has_part ? guess_expansion(file, err) : 0;
}

static int check_end(struct mr_file *file, uint64_t offset, struct mr_slice totals,
                     struct mr_error *err)
{
    struct rec_state *state = file->state;
    state->in_stream = false;
    if (totals.size == MR_REC_END_BYTES &&
        (!state->from_start ||
         (mr_load_le64(totals.data) == state->records &&
          mr_load_le64(totals.data + 16) == mr_stream_offset(file->stream) - state->stream_offset)))
        return 0;
    return damaged(file, offset, "the totals at the end do not match the stream", err);
}

/* Reads on to the next block and leaves its head in file->carry: 1, or 0 at the end. */
static int next_block(struct mr_file *file, struct mr_frame *frame, struct mr_error *err)
{
    struct rec_state *state = file->state;
    for (;;) {
        uint64_t offset = mr_stream_offset(file->stream);
        struct mr_slice payload;
        if (offset >= file->end)
            return 0;
        if (!state->in_stream) {
            if (mr_stream_peek(file->stream, 1, &payload, err) < 0)
                return -1;
            if (payload.size == 0)
                return 0;
            if (start_next_stream(file, err) < 0)
                return -1;
            continue;
        }
        file->carry.size = 0;
        if (read_head(file, &file->carry, frame, err) < 0)
            return -1;
        if (state->knows_number && frame->number != state->next_number)
            return damaged(file, offset, "a block is missing or out of place", err);
        state->knows_number = true;
        state->next_number = frame->number + (frame->type == MR_FRAME_BLOCK);
        if (frame->type == MR_FRAME_BLOCK) {
            state->records += frame->count;
            return 1;
        }
        if (frame->type != MR_FRAME_INDEX && frame->type != MR_FRAME_END)
            return damaged(file, offset, "a frame is of an unknown type", err);
        if (read_payload(file, *frame, &payload, err) < 0 ||
            (frame->type == MR_FRAME_END && check_end(file, offset, payload, err) < 0))
            return -1;
    }
}

/* For the block whose head next_block has just read. */
static int claim_block(struct mr_file *file, struct mr_frame frame, struct mr_buffer *to,
                       struct mr_error *err)
{
    uint64_t payload = mr_stream_offset(file->stream), end = payload + frame.stored_size;
    bool leave = file->fd >= 0 && frame.stored_size >= LEFT_IN_FILE_FROM_BYTES &&
                 end <= mr_min(file->end, file->size);
    struct claimed_block block = {payload - MR_FRAME_HEAD_BYTES, leave ? frame.stored_size : 0};
    if (mr_buffer_append(to, &block, sizeof block, err) < 0 ||
        mr_buffer_append(to, file->carry.data, MR_FRAME_HEAD_BYTES, err) < 0)
        return -1;
    return leave ? mr_stream_seek(file->stream, end, err)
                 : read_exactly(file, to, frame.stored_size, err);
}

static int rec_claim(struct mr_file *file, struct mr_turn *turn, struct mr_error *err)
{
    struct mr_buffer *bytes = &turn->bytes;
    turn->rows = file->rows;
    for (size_t plain = 0; plain + MR_REC_BLOCK_BYTES <= turn->turn_bytes || bytes->size == 0;) {
        struct mr_frame frame;
        size_t before = bytes->size;
        int found = next_block(file, &frame, err);
        if (found == 0)
            break;
        if (found < 0 || claim_block(file, frame, bytes, err) < 0)
            return -1;
        if (file->config->has_part && frame.part != file->config->part) {
            bytes->size = before;
            continue;
        }
        plain += sizeof(struct claimed_block) + frame.plain_size;
        file->rows += frame.count;
    }
    file->offset = mr_stream_offset(file->stream);
    turn->end = bytes->size;
    return bytes->size > 0;
}

/* Puts the head that is at turn->tail, and its payload, after the list of blocks. */
static const uint8_t *load_block(struct mr_turn *turn, struct claimed_block block,
                                 struct mr_error *err)
{
    const struct mr_file *file = turn->file;
    struct mr_buffer *bytes = &turn->bytes;
    size_t size = MR_FRAME_HEAD_BYTES + block.left_bytes;
    bytes->size = turn->end;
    if (mr_buffer_reserve(bytes, size, err) < 0)
        return NULL;
    uint8_t *head = memcpy(bytes->data + turn->end, bytes->data + turn->tail, MR_FRAME_HEAD_BYTES);
    bytes->size += size;

    /* Claims hop from head to head, which the kernel does not take for reading in order. */
    if (block.offset + DISK_LEAD_BYTES < mr_min(file->end, file->size))
        posix_fadvise(file->fd, (off_t)(block.offset + DISK_LEAD_BYTES), (off_t)size,
                      POSIX_FADV_WILLNEED);
    ssize_t got = mr_pread_full(file->fd, head + MR_FRAME_HEAD_BYTES, block.left_bytes,
                                block.offset + MR_FRAME_HEAD_BYTES, file->name, err);
    if (got >= 0 && (size_t)got < block.left_bytes)
        got = mr_fail(err, MR_ERR_DAMAGE, "%s: has shrunk while it was being read", file->name);
    return got < 0 ? NULL : head;
}

static int decode_block(struct mr_turn *turn, struct mr_error *err)
{
    struct claimed_block block;
    memcpy(&block, turn->bytes.data + turn->tail, sizeof block);
    turn->tail += sizeof block;
    turn->start = block.offset;
    const uint8_t *head =
        block.left_bytes > 0 ? load_block(turn, block, err) : turn->bytes.data + turn->tail;
    if (!head)
        return -1;
    struct mr_frame frame;
    if (!mr_frame_parse(head, &frame) || !mr_frame_is_intact(head, frame))
        return damaged(turn->file, turn->start, "bad checksum", err);
    turn->tail += MR_FRAME_HEAD_BYTES + frame.stored_size - block.left_bytes;
    turn->block = (struct mr_slice){head + MR_FRAME_HEAD_BYTES, frame.stored_size};
    turn->block_records = frame.count;
    turn->offset = turn->start - (uint64_t)(head - turn->bytes.data);
    if (frame.codec == MR_CODEC_NONE)
        return 0;
    turn->offset = turn->start;
    turn->scratch.size = 0;
    if (mr_turn_use_codec(turn, frame.codec, err) < 0)
        return -1;
    if (mr_coder_expand(turn->coder, turn->block, frame.plain_size, &turn->scratch, err) < 0) {
        mr_error_prepend(err, "%s: offset %" PRIu64 ": ", turn->file->name, turn->start);
        return -1;
    }
    turn->block = mr_buffer_slice(&turn->scratch);
    return 0;
}

static ssize_t rec_read(struct mr_turn *turn, struct mr_error *err)
{
    while (turn->block.size == 0 && turn->block_records == 0) {
        if (turn->tail == turn->end)
            return 0;
        if (decode_block(turn, err) < 0)
            return -1;
    }
    size_t count = mr_min(turn->block_records, MR_BATCH_RECORDS);
    const uint8_t *at = turn->block.data, *end = at + turn->block.size;
    for (size_t i = 0; i < count && at; i++)
        at = mr_record_get(at, end, &turn->records[i]);
    turn->block_records -= count;
    if (!at || (turn->block_records == 0 && at != end))
        return damaged(turn->file, turn->start, "a block's records do not match its sizes", err);
    turn->block = (struct mr_slice){at, (size_t)(end - at)};
    turn->batch_row = turn->rows;
    turn->rows += count;
    return (ssize_t)count;
}

static uint64_t rec_row(const struct mr_turn *turn, size_t index)
{
    return turn->batch_row + index + 1;
}

/* A piece starts at a block, so that its reader need not know what came before. */
static int rec_advance(struct mr_file *file, uint64_t bytes, uint64_t records, struct mr_error *err)
{
    if (records > 0)
        return mr_fail(err, MR_ERR_USAGE,
                       "%s: a record stream can be split only by size, unless "
                       "the pieces are written as files",
                       file->name);
    struct rec_state *state = file->state;
    uint64_t start = file->offset;
    for (bool any = false;; any = true) {
        struct mr_frame frame;
        int found = next_block(file, &frame, err);
        file->offset = mr_stream_offset(file->stream);
        if (found <= 0)
            return found < 0 ? -1 : any;
        if (any && file->offset - MR_FRAME_HEAD_BYTES - start >= bytes) {
            state->next_number--;
            state->records -= frame.count;
            return mr_stream_seek(file->stream, file->offset -= MR_FRAME_HEAD_BYTES, err) < 0 ? -1
                                                                                              : 1;
        }
        file->rows += frame.count;
        if (mr_stream_seek(file->stream, mr_min(file->offset + frame.stored_size, file->size),
                           err) < 0)
            return -1;
    }
}

static void rec_close(struct mr_file *file)
{
    struct rec_state *state = file->state;
    if (state) {
        free(state->first.order);
        free(state->first.partial);
    }
    free(state);
}

const struct mr_reader_ops mr_rec_reader = {
    .detect = rec_detect,
    .open = rec_open,
    .claim = rec_claim,
    .read = rec_read,
    .row = rec_row,
    .probe_blocks = mr_rec_probe,
    .advance = rec_advance,
    .close = rec_close,
};
