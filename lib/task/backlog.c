/* The oldest records are in frames of the spill file, and the newest in `tail`. When that is full,
 * all of it goes to the file, with a frame boundary where the reader stands.
 */
#include "task/backlog.h"

#include "base/memory.h"
#include "record/encoding.h"

#define FRAME_BYTES (256 * MR_KIB)

struct mr_backlog {
    size_t memory_bytes;
    const struct mr_spill_config *config;
    struct mr_spill_file *file;
    struct mr_spiller *spiller;
    uint64_t first_frame; /* the offset of the oldest that is kept */
    uint64_t next_frame;
    struct mr_buffer frame;
    size_t frame_read;
    struct mr_buffer tail;
    size_t tail_read;
};

struct mr_backlog *mr_backlog_new(size_t memory_bytes, const struct mr_spill_config *spill,
                                  struct mr_error *err)
{
    struct mr_backlog *backlog = mr_alloc(1, sizeof *backlog, err);
    if (backlog) /* a buffer grows by half */
        *backlog = (struct mr_backlog){.memory_bytes = mr_max(memory_bytes / 3 * 2, FRAME_BYTES),
                                       .config = spill};
    return backlog;
}

void mr_backlog_free(struct mr_backlog *backlog)
{
    if (!backlog)
        return;
    mr_spill_close(backlog->file);
    mr_spiller_free(backlog->spiller);
    mr_buffer_free(&backlog->frame);
    mr_buffer_free(&backlog->tail);
    free(backlog);
}

/* Returns the offset after the record at `at`. */
static inline size_t decode(const struct mr_buffer *from, size_t at, struct mr_record *record)
{
    return (size_t)(mr_record_get(from->data + at, from->data + from->size, record) - from->data);
}

static int spill_range(struct mr_backlog *backlog, size_t start, size_t end, struct mr_error *err)
{
    uint64_t records = 0;
    for (size_t at = start; at < end; start = at) {
        for (struct mr_record record; at < end && at - start < FRAME_BYTES; records++)
            at = decode(&backlog->tail, at, &record);
        struct mr_slice frame = {backlog->tail.data + start, at - start};
        if (mr_spill_append(backlog->file, backlog->spiller, frame, err) < 0)
            return -1;
    }
    mr_meter_count(backlog->config->meter, "spilled_records", records);
    return 0;
}

static int spill(struct mr_backlog *backlog, struct mr_error *err)
{
    if (!backlog->spiller && !(backlog->spiller = mr_spiller_new(err)))
        return -1;
    if (!backlog->file && !(backlog->file = mr_spill_open(backlog->config, 0, err)))
        return -1;
    if (spill_range(backlog, 0, backlog->tail_read, err) < 0)
        return -1;
    if (backlog->tail_read > 0)
        backlog->next_frame = mr_spill_size(backlog->file);
    if (spill_range(backlog, backlog->tail_read, backlog->tail.size, err) < 0)
        return -1;
    backlog->tail.size = 0;
    backlog->tail_read = 0;
    return 0;
}

int mr_backlog_add(struct mr_backlog *backlog, const struct mr_record *records, size_t count,
                   struct mr_error *err)
{
    for (size_t i = 0; i < count; i++) {
        size_t size = backlog->tail.size + mr_record_most_bytes(records[i]);
        if ((MR_UNLIKELY(size > backlog->memory_bytes) && spill(backlog, err) < 0) ||
            mr_record_append(&backlog->tail, records[i], err) < 0)
            return -1;
    }
    return 0;
}

ssize_t mr_backlog_read(struct mr_backlog *backlog, struct mr_record *records, size_t limit,
                        struct mr_error *err)
{
    if (backlog->frame_read == backlog->frame.size && backlog->file &&
        backlog->next_frame < mr_spill_size(backlog->file)) {
        backlog->frame.size = 0;
        backlog->frame_read = 0;
        if (mr_spill_read(backlog->file, backlog->spiller, &backlog->next_frame, &backlog->frame,
                          err) < 0)
            return -1;
    }
    bool from_disk = backlog->frame_read < backlog->frame.size;
    const struct mr_buffer *from = from_disk ? &backlog->frame : &backlog->tail;
    size_t *at = from_disk ? &backlog->frame_read : &backlog->tail_read;
    size_t count = 0;
    while (count < limit && *at < from->size)
        *at = decode(from, *at, &records[count++]);
    return (ssize_t)count;
}

void mr_backlog_rewind(struct mr_backlog *backlog)
{
    backlog->next_frame = backlog->first_frame;
    backlog->frame.size = 0;
    backlog->frame_read = 0;
    backlog->tail_read = 0;
}

void mr_backlog_release(struct mr_backlog *backlog)
{
    if (backlog->first_frame < backlog->next_frame)
        mr_spill_release(backlog->file, backlog->first_frame, backlog->next_frame);
    backlog->first_frame = backlog->next_frame;
    struct mr_buffer *tail = &backlog->tail;
    if (backlog->tail_read > 0 && backlog->tail_read >= tail->size / 2) {
        tail->size -= backlog->tail_read;
        memmove(tail->data, tail->data + backlog->tail_read, tail->size);
        backlog->tail_read = 0;
    }
}

void mr_backlog_clear(struct mr_backlog *backlog)
{
    backlog->next_frame = backlog->file ? mr_spill_size(backlog->file) : 0;
    backlog->tail.size = 0;
    backlog->tail_read = 0;
    mr_backlog_release(backlog);
    mr_backlog_rewind(backlog);
}
