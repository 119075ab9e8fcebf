#include "record/source.h"

#include <inttypes.h>

ssize_t mr_source_next(struct mr_source *source, struct mr_batch *batch, struct mr_error *err)
{
    for (;;) {
        if (source->in_turn) {
            ssize_t count = source->ops->read(source, batch, err);
            if (count != 0)
                return count;
            source->in_turn = false;
        }
        uint64_t turn;
        int claimed = source->ops->claim(source, &turn, err);
        if (claimed <= 0)
            return claimed;
        source->in_turn = true;
    }
}

void mr_source_cancel(struct mr_source *source)
{
    if (source->ops->cancel)
        source->ops->cancel(source);
}

void mr_source_close(struct mr_source *source)
{
    if (source)
        source->ops->close(source);
}

int mr_batch_blame(const struct mr_batch *batch, size_t index, struct mr_error *err)
{
    if (!batch->origin || !batch->origin->ops->locate)
        return -1;
    struct mr_position at = batch->origin->ops->locate(batch->origin, index);
    if (at.row > 0)
        mr_error_prepend(err, "%s:%" PRIu64 ": ", at.file, at.row);
    else
        mr_error_prepend(err, "%s: offset %" PRIu64 ": ", at.file, at.offset);
    return -1;
}
