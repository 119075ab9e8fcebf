#include "format/cutter.h"

#include <inttypes.h>

/* Small enough to stay in cache from being read until it is parsed. */
#define STEP_BYTES (256 * MR_KIB)

int mr_cutter_blame(const struct mr_file *file, uint64_t offset, struct mr_error *err)
{
    mr_error_prepend(err, "%s: offset %" PRIu64 ": ", file->name, offset);
    return -1;
}

/* As the cutter, but a record that cannot be completed is an error. */
static ssize_t cut_checked(mr_cutter *cut, struct mr_file *file, struct mr_slice bytes,
                           bool is_last, uint64_t row_limit, struct mr_error *err)
{
    ssize_t whole = cut(file, bytes, is_last, row_limit, err);
    if (whole == 0 && is_last && bytes.size > 0)
        whole = mr_fail(err, MR_ERR_DAMAGE, "the file ends inside a record");
    if (whole == 0 && bytes.size > MR_MAX_RECORD_BYTES + STEP_BYTES)
        return mr_file_record_too_long(file, file->offset, err);
    return whole < 0 ? mr_cutter_blame(file, file->offset, err) : whole;
}

int mr_cutter_claim(mr_cutter *cut, struct mr_file *file, struct mr_turn *turn,
                    struct mr_error *err)
{
    struct mr_buffer *bytes = &turn->bytes;
    turn->offset = file->offset;
    turn->rows = file->rows;
    if (mr_buffer_assign(bytes, mr_buffer_slice(&file->carry), err) < 0)
        return -1;
    ssize_t whole = 0;
    for (bool is_last = false; whole == 0 && !is_last;) {
        size_t step = mr_max(mr_min(turn->turn_bytes, STEP_BYTES), bytes->size / 4);
        ssize_t got = mr_file_read(file, bytes, step, err);
        is_last = (size_t)got < step;
        if (got < 0 ||
            (whole = cut_checked(cut, file, mr_buffer_slice(bytes), is_last, 0, err)) < 0)
            return -1;
    }
    turn->rest = (struct mr_slice){bytes->data, (size_t)whole};
    file->offset += (size_t)whole;
    if (mr_buffer_assign(&file->carry, mr_slice_from(mr_buffer_slice(bytes), (size_t)whole), err) <
        0)
        return -1;
    return whole > 0;
}

int mr_cutter_advance(mr_cutter *cut, struct mr_file *file, uint64_t records, struct mr_error *err)
{
    uint64_t start = file->offset, row_limit = file->rows + records;
    for (size_t wanted = 1; file->rows < row_limit;) {
        struct mr_slice ahead;
        if (mr_stream_peek(file->stream, wanted, &ahead, err) < 0)
            return -1;
        if (ahead.size == 0)
            break;
        ssize_t whole = cut_checked(cut, file, ahead, ahead.size < wanted, row_limit, err);
        if (whole < 0)
            return -1;
        mr_stream_skip(file->stream, (size_t)whole);
        file->offset += (size_t)whole;
        wanted = whole > 0 ? 1 : ahead.size + mr_max(ahead.size / 4, STEP_BYTES);
    }
    return file->offset > start;
}
