#include "format/seq.h"

#include "base/memory.h"
#include "format/cutter.h"
#include "format/seq_parser.h"

#define SEARCH_BYTES (64 * MR_KIB)

static bool same_class(const struct mr_seq_field *a, const struct mr_seq_field *b)
{
    return strcmp(a->class_name, b->class_name) == 0;
}

static int seq_open(struct mr_file *file, const struct mr_file *first, struct mr_error *err)
{
    const struct mr_seq_header *model = first ? first->shape.seq : NULL;
    struct mr_seq_header *header =
        mr_seq_header_read(file->stream, file->config->hadoop.writables, err);
    file->shape.seq = file->state = header;
    if (!header)
        return -1;
    /* Text means the same whatever class it came from, but stored bytes do not. */
    if (model &&
        ((header->key.type == MR_WRITABLE_RAW && !same_class(&header->key, &model->key)) ||
         (header->value.type == MR_WRITABLE_RAW && !same_class(&header->value, &model->value))))
        return mr_fail(err, MR_ERR_DATA, "%s: holds %s and %s, unlike %s", file->name,
                       header->key.class_name, header->value.class_name, first->name);
    if (mr_file_enter_piece(file, err) < 0)
        return -1;
    if (file->offset >= header->stored.size)
        return 0;
    file->offset = header->stored.size;
    return mr_stream_seek(file->stream, file->offset, err);
}

static void seq_close(struct mr_file *file)
{
    mr_seq_header_free(file->state);
}

static ssize_t cut(struct mr_file *file, struct mr_slice bytes, bool is_last, uint64_t row_limit,
                   struct mr_error *err)
{
    (void)is_last;
    return mr_seq_cut(file->shape.seq, bytes, &file->rows, row_limit ? row_limit : UINT64_MAX, err);
}

static void free_parser(void *parser)
{
    mr_seq_parser_free(parser);
    free(parser);
}

static int seq_claim(struct mr_file *file, struct mr_turn *turn, struct mr_error *err)
{
    if (!turn->state && !(turn->state = mr_alloc(1, sizeof(struct mr_seq_parser), err)))
        return -1;
    turn->free_state = free_parser;
    turn->has_starts = false;
    int claimed = mr_cutter_claim(cut, file, turn, err);
    if (claimed > 0 && mr_seq_parser_start(turn->state, file->shape.seq, turn->rest, err) < 0)
        return -1;
    return claimed;
}

static ssize_t seq_read(struct mr_turn *turn, struct mr_error *err)
{
    struct mr_seq_parser *parser = turn->state;
    ssize_t count = mr_seq_parser_next(parser, turn->records, err);
    if (count < 0)
        return mr_cutter_blame(turn->file,
                               turn->offset + (size_t)(parser->entry - turn->bytes.data), err);
    turn->batch_row = turn->rows;
    turn->rows += (size_t)count;
    return count;
}

static uint64_t seq_row(const struct mr_turn *turn, size_t index)
{
    return turn->file->rows_known ? turn->batch_row + index + 1 : 0;
}

static int seq_advance(struct mr_file *file, uint64_t bytes, uint64_t records, struct mr_error *err)
{
    if (records > 0)
        return mr_cutter_advance(cut, file, records, err);
    uint64_t left = mr_stream_info(file->stream).file_bytes - file->offset;
    if (mr_stream_seek(file->stream, file->offset + mr_min(bytes, left), err) < 0)
        return -1;
    for (bool done = false; !done;) {
        struct mr_slice ahead;
        if (mr_stream_peek(file->stream, SEARCH_BYTES, &ahead, err) < 0)
            return -1;
        const uint8_t *sync =
            memmem(ahead.data, ahead.size, file->shape.seq->sync, MR_SEQ_SYNC_BYTES);
        done = sync || ahead.size < SEARCH_BYTES;
        mr_stream_skip(file->stream, sync ? (size_t)(sync - ahead.data)
                                          : ahead.size - (done ? 0 : MR_SEQ_SYNC_BYTES - 1));
    }
    file->offset = mr_stream_offset(file->stream);
    return left > 0;
}

const struct mr_reader_ops mr_seq_reader = {
    .detect = mr_seq_recognise,
    .open = seq_open,
    .claim = seq_claim,
    .read = seq_read,
    .row = seq_row,
    .advance = seq_advance,
    .close = seq_close,
};
