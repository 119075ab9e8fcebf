#include "format/ranged.h"

#include "os/io.h"

int mr_ranged_claim(struct mr_file *file, struct mr_turn *turn, size_t size, struct mr_error *err)
{
    if (file->offset >= mr_file_end(file))
        return mr_stream_seek(file->stream, file->offset, err) < 0
                   ? -1
                   : mr_stream_check_size(file->stream, err);
    turn->offset = turn->start = file->offset;
    turn->end = file->offset = mr_min(file->offset + size, mr_file_end(file));
    return 1;
}

int mr_ranged_load(struct mr_turn *turn, size_t size, struct mr_error *err)
{
    const struct mr_file *file = turn->file;
    struct mr_buffer *bytes = &turn->bytes;
    uint64_t next = turn->offset + bytes->size;
    size = mr_min(size, mr_file_end(file) - next);
    if (mr_buffer_reserve(bytes, size + MR_OVERHANG_BYTES, err) < 0)
        return -1;
    ssize_t got = mr_pread_full(file->fd, bytes->data + bytes->size, size, next, file->name, err);
    if (got < 0)
        return -1;
    if ((size_t)got < size)
        return mr_fail(err, MR_ERR_DAMAGE, "%s: has shrunk while it was being read", file->name);
    bytes->size += size;
    return size > 0;
}
