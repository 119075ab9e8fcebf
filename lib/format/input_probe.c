/* Read a few records from anywhere in an input of plain files, for a sample. */
#include <fcntl.h>
#include <unistd.h>

#include "format/input_state.h"
#include "os/io.h"

enum { PROBE_BYTES = 1024, MAX_PROBE_BYTES = 16 * 1024 };

static int probed_fd(struct mr_input_handle *handle, size_t piece, struct mr_error *err)
{
    const struct mr_input *shared = handle->shared;
    const char *path = shared->pieces.items[piece].path;
    if (shared->first->piece == &shared->pieces.items[piece])
        return shared->first->fd;
    if (handle->probed_fd >= 0 && handle->probed_piece == piece)
        return handle->probed_fd;
    if (handle->probed_fd >= 0)
        close(handle->probed_fd);
    handle->probed_piece = piece;
    handle->probed_fd = open(path, O_RDONLY | O_CLOEXEC);
    return handle->probed_fd >= 0 ? handle->probed_fd : mr_fail_errno(err, "%s", path);
}

static ssize_t probe_text(struct mr_turn *turn, int fd, const char *name, uint64_t end,
                          struct mr_error *err)
{
    turn->rest = MR_EMPTY_SLICE;
    for (size_t size = PROBE_BYTES; turn->rest.size == 0 && size <= MAX_PROBE_BYTES; size *= 4) {
        size_t wanted = mr_min(size, end - turn->offset);
        ssize_t got = mr_pread_full(fd, turn->bytes.data, wanted, turn->offset, name, err);
        if (got < 0)
            return -1;
        turn->bytes.size = (size_t)got;
        turn->file->ops->probe(turn);
    }
    return turn->file->ops->read(turn, err);
}

ssize_t mr_input_probe(struct mr_source *source, double fraction, struct mr_batch *batch,
                       struct mr_error *err)
{
    struct mr_input_handle *handle = mr_input_handle_of(source);
    const struct mr_input *shared = handle->shared;
    size_t low = 0, high = shared->pieces.count - 1;
    uint64_t at = (uint64_t)(fraction * (double)shared->ends[high]);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (shared->ends[middle] <= at)
            low = middle + 1;
        else
            high = middle;
    }
    const struct mr_descriptor *piece = &shared->pieces.items[low];
    int fd = probed_fd(handle, low, err);
    struct mr_turn *turn = &handle->turn;
    if (fd < 0 || mr_buffer_reserve(&turn->bytes, MAX_PROBE_BYTES, err) < 0)
        return -1;

    turn->file = shared->first;
    turn->offset = piece->offset + at - (low > 0 ? shared->ends[low - 1] : 0);
    ssize_t count = (turn->file->ops->probe ? probe_text : turn->file->ops->probe_blocks)(
        turn, fd, piece->path, turn->offset + shared->ends[low] - at, err);
    if (count < 0 && (err->kind == MR_ERR_DATA || err->kind == MR_ERR_DAMAGE))
        count = 0;
    turn->file = NULL;
    turn->bytes.size = 0;
    *batch = (struct mr_batch){turn->records, count > 0 ? (size_t)count : 0, .origin = NULL};
    return count;
}
