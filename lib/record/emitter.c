#include "record/emitter.h"

/* Enough for a full batch of all but long records. */
#define TEXT_BYTES (64 * MR_KIB)

const uint8_t mr_one_bytes[1 + MR_SLACK] = "1";

int mr_emitter_flush(struct mr_emitter *out, struct mr_error *err)
{
    struct mr_batch batch = {.records = out->records, .count = out->count};
    out->count = 0;
    out->text.size = 0;
    return batch.count ? mr_sink_write(out->sink, &batch, err) : 0;
}

int mr_emitter_make_room(struct mr_emitter *out, size_t size, struct mr_error *err)
{
    if (mr_emitter_flush(out, err) < 0)
        return -1;
    return mr_buffer_reserve(&out->text, mr_max(size + 1, TEXT_BYTES), err);
}

void mr_emitter_free(struct mr_emitter *out)
{
    mr_buffer_free(&out->text);
}

int mr_emit_copy(struct mr_emitter *out, struct mr_slice key, struct mr_slice value,
                 struct mr_error *err)
{
    uint8_t *start = mr_emitter_reserve(out, key.size + value.size, err);
    if (!start)
        return -1;
    uint8_t *middle = mempcpy(start, key.data, key.size);
    uint8_t *end = mempcpy(middle, value.data, value.size);
    key = mr_emitter_keep(out, start, middle);
    return mr_emit(out, key, mr_emitter_keep(out, middle, end), err);
}
