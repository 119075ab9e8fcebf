/* A frame holds whole records, as in record/encoding.h. */
#include "merge/runs.h"

#include "base/memory.h"
#include "os/threads.h"
#include "os/turnstile.h"
#include "record/encoding.h"

struct writing {
    struct mr_merged_run *run;
    struct mr_source *source;
    size_t frame_bytes;
    struct mr_turnstile turnstile; /* the run belongs to the turn that is due */
};

/* One turn's frames, held until the turns before it are written. */
struct draft {
    struct mr_buffer bytes;
    struct mr_buffer frame_ends; /* of size_t */
    size_t frame_start;
    uint64_t records;
};

static int end_frame(struct draft *draft, struct mr_error *err)
{
    draft->frame_start = draft->bytes.size;
    return mr_buffer_append(&draft->frame_ends, &draft->bytes.size, sizeof(size_t), err);
}

static int add_batch(struct draft *draft, const struct mr_batch *batch, size_t frame_bytes,
                     struct mr_error *err)
{
    for (size_t i = 0; i < batch->count; i++) {
        if (mr_record_append(&draft->bytes, batch->records[i], err) < 0)
            return -1;
        if (draft->bytes.size - draft->frame_start >= frame_bytes && end_frame(draft, err) < 0)
            return -1;
    }
    draft->records += batch->count;
    return 0;
}

static int draft_turn(struct draft *draft, struct mr_source *source, size_t frame_bytes,
                      struct mr_error *err)
{
    draft->bytes.size = draft->frame_ends.size = draft->frame_start = draft->records = 0;
    struct mr_batch batch;
    for (ssize_t count; (count = source->ops->read(source, &batch, err)) != 0;)
        if (count < 0 || add_batch(draft, &batch, frame_bytes, err) < 0)
            return -1;
    return draft->bytes.size > draft->frame_start ? end_frame(draft, err) : 0;
}

static int append_in_turn(struct writing *writing, const struct draft *draft, uint64_t turn,
                          struct mr_spiller *spiller, struct mr_error *err)
{
    if (mr_turnstile_wait(&writing->turnstile, turn, err) < 0)
        return -1;
    for (size_t at = 0, start = 0, end; at < draft->frame_ends.size;
         at += sizeof end, start = end) {
        memcpy(&end, draft->frame_ends.data + at, sizeof end);
        struct mr_slice frame = {draft->bytes.data + start, end - start};
        if (mr_spill_append(writing->run->file, spiller, frame, err) < 0)
            return -1;
    }
    writing->run->records += draft->records;
    writing->run->bytes += draft->bytes.size;
    mr_turnstile_pass(&writing->turnstile);
    return 0;
}

static int write_turns(void *context, unsigned worker, struct mr_error *err)
{
    struct writing *writing = context;
    struct mr_source *source =
        worker == 0 ? writing->source : writing->source->ops->clone(writing->source, err);
    struct mr_spiller *spiller = source ? mr_spiller_new(err) : NULL;
    struct draft draft = {0};
    int result = spiller ? 1 : -1;
    for (uint64_t turn; result > 0 && (result = source->ops->claim(source, &turn, err)) > 0;)
        if (draft_turn(&draft, source, writing->frame_bytes, err) < 0 ||
            append_in_turn(writing, &draft, turn, spiller, err) < 0)
            result = -1;
    mr_buffer_free(&draft.bytes);
    mr_buffer_free(&draft.frame_ends);
    mr_spiller_free(spiller);
    if (worker > 0)
        mr_source_close(source);
    return result;
}

static void cancel_writing(void *context)
{
    struct writing *writing = context;
    mr_turnstile_cancel(&writing->turnstile);
    mr_source_cancel(writing->source);
}

int mr_merged_run_write(struct mr_merged_run *run, struct mr_source *source, unsigned threads,
                        size_t frame_bytes, struct mr_error *err)
{
    *run =
        (struct mr_merged_run){run->file, mr_spill_size(run->file), .keys_only = source->keys_only};
    struct writing writing = {run, source, frame_bytes, MR_TURNSTILE_INIT};
    int result = mr_run_workers(threads, write_turns, cancel_writing, &writing, err);
    run->end = mr_spill_size(run->file);
    return result;
}

struct reader {
    struct mr_source base;
    struct mr_merged_run run; /* `start` is of what has not been given back */
    struct mr_spiller *spiller;
    uint64_t offset, next_turn;
    struct mr_buffer frame;
    size_t used;
    struct mr_record records[MR_BATCH_RECORDS];
};

static int claim_frame(struct mr_source *source, uint64_t *turn, struct mr_error *err)
{
    struct reader *reader = MR_CONTAINER_OF(source, struct reader, base);
    struct mr_merged_run *run = &reader->run;
    bool at_end = reader->offset >= run->end;
    if (at_end || reader->offset - run->start >= 8 * MR_MIB) {
        mr_spill_release(run->file, run->start, reader->offset);
        run->start = reader->offset;
    }
    if (at_end)
        return run->records == 0 ? 0 : mr_spill_damaged(run->file, err);
    reader->frame.size = reader->used = 0;
    *turn = reader->next_turn++;
    return mr_spill_read(run->file, reader->spiller, &reader->offset, &reader->frame, err) < 0 ? -1
                                                                                               : 1;
}

static ssize_t read_records(struct mr_source *source, struct mr_batch *batch, struct mr_error *err)
{
    struct reader *reader = MR_CONTAINER_OF(source, struct reader, base);
    const uint8_t *at = reader->frame.data + reader->used;
    const uint8_t *end = reader->frame.data + reader->frame.size;
    size_t count = 0;
    for (; at < end && count < MR_BATCH_RECORDS; count++)
        if (!(at = mr_record_get(at, end, &reader->records[count])))
            return mr_spill_damaged(reader->run.file, err);
    reader->used = (size_t)(at - reader->frame.data);
    reader->run.records -= count;
    *batch = (struct mr_batch){reader->records, count, .origin = NULL};
    return (ssize_t)count;
}

static void close_reader(struct mr_source *source)
{
    struct reader *reader = MR_CONTAINER_OF(source, struct reader, base);
    mr_spiller_free(reader->spiller);
    mr_buffer_free(&reader->frame);
    free(reader);
}

struct mr_source *mr_merged_run_open(const struct mr_merged_run *run, struct mr_error *err)
{
    static const struct mr_source_ops ops = {
        .claim = claim_frame, .read = read_records, .close = close_reader};
    struct reader *reader = mr_alloc(1, sizeof *reader, err);
    if (!reader)
        return NULL;
    reader->base = (struct mr_source){&ops, run->bytes, .keys_only = run->keys_only};
    reader->run = *run;
    reader->offset = run->start;
    reader->spiller = mr_spiller_new(err);
    if (!reader->spiller) {
        free(reader);
        return NULL;
    }
    return &reader->base;
}
