/* Opening one file, and the steps that several formats' readers share. */
#include "format/reader.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"
#include "format/formats.h"

#define SCAN_BYTES (64 * MR_KIB)

static bool is_text(enum mr_format format)
{
    return format >= MR_FORMAT_LINES && format <= MR_FORMAT_TSV;
}

static int choose_format(struct mr_file *file, bool detect, struct mr_error *err)
{
    const struct mr_input_config *config = file->config;
    enum mr_format named = file->piece->whole ? config->format : file->piece->format;
    enum mr_format found = MR_FORMAT_UNSET;
    struct mr_slice ahead;
    if (mr_stream_peek(file->stream, MR_DETECT_BYTES, &ahead, err) < 0)
        return -1;
    for (size_t i = 0; detect && !found && i < MR_FORMAT_COUNT; i++)
        if (mr_formats[i].reader && mr_formats[i].reader->detect &&
            mr_formats[i].reader->detect(ahead))
            found = (enum mr_format)i;
    if (found && config->detected)
        *config->detected = found;
    if (found && is_text(named))
        return mr_fail(err, MR_ERR_DATA,
                       "%s: is in the %s format, not %s; --no-detect reads it as text all the same",
                       file->name, mr_format_name(found), mr_format_name(named));
    if (ahead.size == 0 && config->refuse_empty && !named)
        return mr_fail(err, MR_ERR_DAMAGE,
                       "%s: is empty, as if the command that writes it had failed; if it is text "
                       "that may be empty, say so with --from kv",
                       file->name);
    enum mr_format text = config->text_as ? config->text_as : MR_FORMAT_LINES;
    file->shape.format = named ? named : found ? found : text;
    return 0;
}

int mr_file_check_states(const struct mr_file *file, const char *these, const char *earlier,
                         struct mr_error *err)
{
    if (strcmp(these ? these : "", earlier ? earlier : "") == 0)
        return 0;
    return mr_fail(err, MR_ERR_DATA, "%s: holds %s%s, but the input before it holds %s%s",
                   file->name, these ? "partial states of " : "plain values", these ? these : "",
                   earlier ? "partial states of " : "plain values", earlier ? earlier : "");
}

static bool may_detect(const struct mr_descriptor *piece, const struct mr_input_config *config)
{
    return piece->whole && !config->no_detect && config->format != MR_FORMAT_FIXED &&
           config->format != MR_FORMAT_RAW;
}

struct mr_stream *mr_piece_open_stream(const struct mr_descriptor *piece,
                                       const struct mr_input_config *config, struct mr_error *err)
{
    const struct mr_reader_ops *named =
        mr_formats[piece->whole ? config->format : MR_FORMAT_UNSET].reader;
    return (named && named->open_stream ? named->open_stream : mr_stream_open)(
        piece->path, &(struct mr_stream_config){.detect = may_detect(piece, config)}, err);
}

static int open_file(struct mr_file *file, const struct mr_file *first, struct mr_error *err)
{
    const struct mr_descriptor *piece = file->piece;
    const struct mr_input_config *config = file->config;
    if (!file->stream && !(file->stream = mr_piece_open_stream(piece, config, err)))
        return -1;
    mr_stream_allow_threads(file->stream, config->threads,
                            mr_max(config->read_ahead_bytes, 2 * config->turn_bytes));
    struct mr_stream_info info = mr_stream_info(file->stream);
    file->name = info.name;
    file->fd = info.fd;
    file->size = info.file_bytes;
    file->end = piece->whole ? UINT64_MAX : piece->offset + piece->length;
    if (piece->file_bytes > 0 && piece->file_bytes != info.file_bytes)
        return mr_fail(err, MR_ERR_DATA, "%s: has changed size since it was split", file->name);
    if (choose_format(file, may_detect(piece, config), err) < 0)
        return -1;

    enum mr_format format = file->shape.format;
    if (first && is_text(format) && is_text(first->shape.format))
        format = file->shape.format = first->shape.format;
    if (first && format != first->shape.format &&
        !(mr_formats[format].binary && mr_formats[first->shape.format].binary))
        return mr_fail(err, MR_ERR_DATA,
                       "%s: is %s but %s is %s, and they cannot be mixed; convert one with mr-cat",
                       file->name, mr_format_name(format), first->name,
                       mr_format_name(first->shape.format));
    if (config->has_part && config->part > 0 && format != MR_FORMAT_REC)
        return mr_fail(err, MR_ERR_DATA, "%s: has no part %zu: it is not a partitioned file",
                       file->name, config->part);
    file->shape.fixed_bytes = piece->whole ? config->fixed_bytes : piece->fixed_bytes;
    file->rows_known = true;
    file->ops = mr_formats[format].reader;
    if (file->ops->open(file, first, err) < 0)
        return -1;
    return first ? mr_file_check_states(file, file->shape.partial, first->shape.partial, err) : 0;
}

struct mr_file *mr_file_open(const struct mr_descriptor *piece, struct mr_stream *stream,
                             const struct mr_input_config *config, const struct mr_file *first,
                             struct mr_error *err)
{
    struct mr_file *file = mr_alloc(1, sizeof *file, err);
    if (!file) {
        mr_stream_close(stream);
        return NULL;
    }
    file->stream = stream;
    file->piece = piece;
    file->config = config;
    if (open_file(file, first, err) < 0) {
        mr_file_close(file);
        return NULL;
    }
    return file;
}

void mr_file_close(struct mr_file *file)
{
    if (!file)
        return;
    if (file->ops && file->ops->close)
        file->ops->close(file);
    else
        free(file->state);
    mr_table_head_free(file->head);
    mr_stream_close(file->stream);
    mr_buffer_free(&file->carry);
    mr_buffer_free(&file->passed_preamble);
    free(file);
}

int mr_file_enter_piece(struct mr_file *file, struct mr_error *err)
{
    const struct mr_descriptor *piece = file->piece;
    if (!piece->whole) {
        if (mr_stream_seek(file->stream, piece->offset, err) < 0)
            return -1;
        file->rows = piece->rows;
        file->rows_known = piece->rows > 0 || piece->offset == 0;
    }
    file->offset = mr_stream_offset(file->stream);
    return 0;
}

ssize_t mr_file_read(struct mr_file *file, struct mr_buffer *to, size_t size, struct mr_error *err)
{
    size = mr_min(size, file->end - mr_min(file->end, mr_stream_offset(file->stream)));
    size_t done = 0;
    while (done < size) {
        size_t step = mr_min(size - done, mr_max(4 * MR_MIB, done / 2));
        if (mr_buffer_reserve(to, step, err) < 0)
            return -1;
        ssize_t got = mr_stream_read(file->stream, to->data + to->size, step, err);
        if (got < 0)
            return -1;
        to->size += (size_t)got;
        done += (size_t)got;
        if ((size_t)got < step)
            break;
    }
    return (ssize_t)done;
}

int mr_file_record_too_long(const struct mr_file *file, uint64_t offset, struct mr_error *err)
{
    return mr_fail(err, MR_ERR_DATA, "%s: offset %" PRIu64 ": a record is past the limit of %s",
                   file->name, offset, mr_size_label(MR_MAX_RECORD_BYTES).text);
}

int mr_framed_claim(const struct mr_framing *framing, struct mr_file *file, struct mr_turn *turn,
                    struct mr_error *err)
{
    struct mr_buffer *bytes = &turn->bytes;
    turn->offset = file->offset;
    turn->rows = file->rows;
    if (mr_buffer_reserve(bytes, turn->turn_bytes + file->carry.size, err) < 0 ||
        mr_buffer_assign(bytes, mr_buffer_slice(&file->carry), err) < 0)
        return -1;

    /* In steps, so that each is scanned while it is in cache. */
    size_t whole = 0, step = mr_min(turn->turn_bytes, 4 * SCAN_BYTES);
    for (bool ended = false;
         !ended && (whole == 0 || bytes->size + step <= turn->turn_bytes + file->carry.size);) {
        size_t before = bytes->size;

        ssize_t got = mr_file_read(file, bytes, step, err);
        if (got < 0)
            return -1;
        size_t end = framing->scan(file, (struct mr_slice){bytes->data + before, (size_t)got}, 0);
        whole = end > 0 ? before + end : whole;
        if (file->past_limit || bytes->size - whole > MR_MAX_RECORD_BYTES)
            return mr_file_record_too_long(file, turn->offset + whole, err);
        ended = (size_t)got < step;
        if (ended && whole < bytes->size) {
            if (framing->finish(file, turn, err) < 0)
                return -1;
            whole = bytes->size;
        }
    }
    if (mr_buffer_assign(&file->carry, mr_slice_from(mr_buffer_slice(bytes), whole), err) < 0)
        return -1;
    file->offset = mr_stream_offset(file->stream) - file->carry.size;
    turn->rest = (struct mr_slice){bytes->data, whole};
    return whole > 0;
}

int mr_framed_advance(const struct mr_framing *framing, struct mr_file *file, uint64_t bytes,
                      uint64_t records, struct mr_error *err)
{
    uint64_t start = file->offset, row_limit = records ? file->rows + records : 0;
    for (;;) {
        struct mr_slice ahead;
        if (mr_stream_peek(file->stream, SCAN_BYTES, &ahead, err) < 0)
            return -1;
        if (ahead.size == 0)
            return file->offset > start;
        if (row_limit == 0 && file->offset + 1 >= start + bytes)
            row_limit = file->rows + 1;
        if (row_limit == 0)
            ahead.size = mr_min(ahead.size, start + bytes - 1 - file->offset);
        size_t end = framing->scan(file, ahead, row_limit);
        bool found = row_limit > 0 && file->rows >= row_limit;
        mr_stream_skip(file->stream, found ? end : ahead.size);
        file->offset = mr_stream_offset(file->stream);
        if (found)
            return 1;
    }
}

int mr_turn_use_codec(struct mr_turn *turn, enum mr_codec codec, struct mr_error *err)
{
    if (turn->coder && turn->codec == codec)
        return 0;
    mr_coder_free(turn->coder);
    turn->codec = codec;
    turn->coder = mr_coder_new(codec, MR_LEVEL_DEFAULT, err);
    return turn->coder ? 0 : -1;
}
