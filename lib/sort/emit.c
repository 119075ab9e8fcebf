/* Turn items back into records, minding their copies, the repeats and the limit. */
#include "base/units.h"
#include "sort/sorter.h"

enum { COUNT_DIGITS = 20, LONG_RUN = 48 };

struct emitter {
    struct mr_sorter *sorter;
    struct mr_sink *sink;
    struct mr_record records[MR_BATCH_RECORDS + LONG_RUN + 4];
    uint8_t counts[MR_BATCH_RECORDS * COUNT_DIGITS + MR_SLACK];
};

static int write_records(struct emitter *emitter, size_t count, bool uniform, struct mr_error *err)
{
    struct mr_sorter *sorter = emitter->sorter;
    if (sorter->config->has_limit) {
        count = mr_min(count, sorter->records_left);
        sorter->records_left -= count;
    }
    struct mr_batch batch = {emitter->records, count, .uniform = uniform};
    return count > 0 ? mr_sink_write(emitter->sink, &batch, err) : 0;
}

/* These add to `held` records, write each batch that fills, and return the new count or -1. */

/* In batches of its own, which an output can encode at the speed of a copy. */
static ssize_t put_long_run(struct emitter *emitter, size_t held, struct mr_record record,
                            size_t copies, struct mr_error *err)
{
    if (write_records(emitter, held, false, err) < 0)
        return -1;
    size_t most = mr_min(copies, MR_BATCH_RECORDS);
    for (size_t i = 0; i < most; i++)
        emitter->records[i] = record;
    for (; copies > 0; copies -= mr_min(copies, most))
        if (write_records(emitter, mr_min(copies, most), true, err) < 0)
            return -1;
    return 0;
}

static MR_ALWAYS_INLINE ssize_t put_copies(struct emitter *emitter, size_t held,
                                           struct mr_record record, size_t copies,
                                           struct mr_error *err)
{
    if (MR_UNLIKELY(copies >= LONG_RUN))
        return put_long_run(emitter, held, record, copies, err);
    struct mr_record *at = emitter->records + held, *end = at + copies;
    /* A few too many cost less than a branch on how many there are. */
    for (*at++ = record; at < end; at += 4)
        at[0] = at[1] = at[2] = at[3] = record;
    held += copies;
    if (MR_LIKELY(held < MR_BATCH_RECORDS))
        return (ssize_t)held;
    if (write_records(emitter, MR_BATCH_RECORDS, false, err) < 0)
        return -1;
    held -= MR_BATCH_RECORDS;
    memcpy(emitter->records, emitter->records + MR_BATCH_RECORDS, held * sizeof record);
    return (ssize_t)held;
}

static ssize_t put_first_of(struct emitter *emitter, size_t held, struct mr_item item,
                            uint64_t repeats, struct mr_error *err)
{
    struct mr_record record = mr_item_record(item);
    if (emitter->sorter->config->repeats == MR_REPEATS_COUNT) {
        uint8_t *digits = emitter->counts + held * COUNT_DIGITS;
        record.value =
            (struct mr_slice){digits, (size_t)(mr_put_decimal(digits, repeats) - digits)};
    }
    return put_copies(emitter, held, record, 1, err);
}

static ssize_t put_sorted(struct emitter *emitter, const struct mr_workspace *space, size_t count,
                          struct mr_error *err)
{
    const struct mr_layout layout = emitter->sorter->layout;
    const uint8_t *items = space->items.data;
    const struct mr_entry *entries = space->entries;
    ssize_t held = 0;
    for (size_t next = 0; held >= 0 && next < count;) {
        /* The usual items, up to the last place of the batch, in a loop with no call in it. */
        size_t most = mr_min(count - next, MR_BATCH_RECORDS - (size_t)held) - 1, done = 0;
        struct mr_record *records = emitter->records + held;
        struct mr_item item;
        while ((item = mr_item_of_body(layout, items + entries[next++].offset)).copies == 1 &&
               done < most)
            records[done++] = mr_item_record(item);
        held = put_copies(emitter, (size_t)held + done, mr_item_record(item), item.copies, err);
    }
    return held;
}

static ssize_t put_distinct(struct emitter *emitter, const struct mr_workspace *space, size_t count,
                            struct mr_error *err)
{
    const struct mr_layout layout = emitter->sorter->layout;
    ssize_t held = 0;
    for (size_t first = 0, end; held >= 0 && first < count; first = end) {
        end = mr_workspace_repeats_end(space, first, count);
        uint64_t repeats = 0;
        for (size_t i = first; i < end; i++)
            repeats += mr_workspace_item(space, layout, i).copies;
        held = put_first_of(emitter, (size_t)held, mr_workspace_item(space, layout, first), repeats,
                            err);
    }
    return held;
}

static ssize_t put_unsorted(struct emitter *emitter, struct mr_slice items, struct mr_error *err)
{
    const struct mr_layout layout = emitter->sorter->layout;
    ssize_t held = 0;
    for (const uint8_t *next = items.data; held >= 0 && next < items.data + items.size;) {
        struct mr_item item = mr_item_at(layout, next);
        held = put_copies(emitter, (size_t)held, mr_item_record(item), item.copies, err);
        next = mr_item_end(item);
    }
    return held;
}

int mr_emit_bucket(struct mr_sorter *sorter, const struct mr_workspace *space,
                   const struct mr_bucket *bucket, struct mr_sink *sink, struct mr_error *err)
{
    struct emitter emitter;
    emitter.sorter = sorter;
    emitter.sink = sink;
    bool keep_all = sorter->config->repeats == MR_REPEATS_KEEP;
    ssize_t held;
    if (!bucket->uniform)
        held = (keep_all ? put_sorted : put_distinct)(&emitter, space, bucket->count, err);
    else if (keep_all)
        held = put_unsorted(&emitter, mr_buffer_slice(&space->items), err);
    else
        held = put_first_of(&emitter, 0, mr_item_at(sorter->layout, space->items.data),
                            bucket->count + bucket->more_copies, err);
    return held < 0 ? -1 : write_records(&emitter, (size_t)held, false, err);
}

int mr_emit_item(struct mr_sorter *sorter, struct mr_item item, uint64_t repeats,
                 struct mr_sink *sink, struct mr_error *err)
{
    struct emitter emitter;
    emitter.sorter = sorter;
    emitter.sink = sink;
    ssize_t held = sorter->config->repeats == MR_REPEATS_KEEP
                       ? put_copies(&emitter, 0, mr_item_record(item), item.copies, err)
                       : put_first_of(&emitter, 0, item, repeats, err);
    return held < 0 ? -1 : write_records(&emitter, (size_t)held, false, err);
}
