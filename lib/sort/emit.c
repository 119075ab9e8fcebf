#include "base/units.h"
#include "sort/sorter.h"

enum { COUNT_DIGITS = 20 };

struct emitter {
    struct mr_sorter *sorter;
    struct mr_sink *sink;
    struct mr_record records[MR_BATCH_RECORDS];
    uint8_t counts[MR_BATCH_RECORDS * COUNT_DIGITS + MR_SLACK];
};

static int write_records(struct emitter *emitter, size_t count, struct mr_error *err)
{
    struct mr_sorter *sorter = emitter->sorter;
    if (sorter->config->has_limit) {
        count = mr_min(count, sorter->records_left);
        sorter->records_left -= count;
    }
    struct mr_batch batch = {emitter->records, count, NULL};
    return count > 0 ? mr_sink_write(emitter->sink, &batch, err) : 0;
}

static void set_first_of(struct emitter *emitter, size_t index, struct mr_item item,
                         uint64_t repeats)
{
    emitter->records[index] = mr_item_record(item);
    if (emitter->sorter->config->repeats == MR_REPEATS_COUNT) {
        uint8_t *digits = emitter->counts + index * COUNT_DIGITS;
        emitter->records[index].value =
            (struct mr_slice){digits, (size_t)(mr_put_decimal(digits, repeats) - digits)};
    }
}

int mr_emit_sorted(struct mr_sorter *sorter, const struct mr_workspace *space, uint64_t count,
                   struct mr_sink *sink, struct mr_error *err)
{
    struct emitter emitter;
    emitter.sorter = sorter;
    emitter.sink = sink;
    const struct mr_layout layout = sorter->layout;
    const uint8_t *items = space->items.data;
    const struct mr_entry *entries = space->entries;
    for (size_t next = 0; next < count;) {
        size_t held = 0;
        if (sorter->config->repeats == MR_REPEATS_KEEP) {
            for (size_t most = mr_min(MR_BATCH_RECORDS, count - next); held < most; held++, next++)
                emitter.records[held] =
                    mr_item_record(mr_item_of_body(layout, items + entries[next].offset));
        } else {
            for (size_t end; held < MR_BATCH_RECORDS && next < count; held++, next = end) {
                end = mr_workspace_repeats_end(space, next, count);
                set_first_of(&emitter, held, mr_item_of_body(layout, items + entries[next].offset),
                             end - next);
            }
        }
        if (write_records(&emitter, held, err) < 0)
            return -1;
    }
    return 0;
}

int mr_emit_uniform(struct mr_sorter *sorter, const struct mr_workspace *space, uint64_t count,
                    struct mr_sink *sink, struct mr_error *err)
{
    struct emitter emitter;
    emitter.sorter = sorter;
    emitter.sink = sink;
    const struct mr_layout layout = sorter->layout;
    const uint8_t *next = space->items.data, *end = next + space->items.size;
    if (sorter->config->repeats != MR_REPEATS_KEEP) {
        set_first_of(&emitter, 0, mr_item_at(layout, next), count);
        return write_records(&emitter, 1, err);
    }
    while (next < end) {
        size_t held = 0;
        for (; held < MR_BATCH_RECORDS && next < end; held++) {
            struct mr_item item = mr_item_at(layout, next);
            emitter.records[held] = mr_item_record(item);
            next = mr_item_end(item);
        }
        if (write_records(&emitter, held, err) < 0)
            return -1;
    }
    return 0;
}
