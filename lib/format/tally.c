#include "format/tally.h"

#include "base/memory.h"
#include "format/pump.h"

struct counter {
    struct mr_sink sink;
    struct mr_tally own, *total;
};

static struct counter *counter_of(struct mr_sink *sink)
{
    return MR_CONTAINER_OF(sink, struct counter, sink);
}

static int count(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    (void)err;
    struct mr_tally tally = counter_of(sink)->own;
    tally.records += batch->count;
    for (size_t i = 0; i < batch->count; i++) {
        tally.key_bytes += batch->records[i].key.size;
        tally.value_bytes += batch->records[i].value.size;
    }
    counter_of(sink)->own = tally;
    return 0;
}

/* The pump finishes its clones one by one, after their threads have ended. */
static int add_to_total(struct mr_sink *sink, struct mr_error *err)
{
    (void)err;
    const struct counter *counter = counter_of(sink);
    counter->total->records += counter->own.records;
    counter->total->key_bytes += counter->own.key_bytes;
    counter->total->value_bytes += counter->own.value_bytes;
    return 0;
}

static void close_clone(struct mr_sink *sink)
{
    free(counter_of(sink));
}

static struct mr_sink *clone_counter(struct mr_sink *sink, struct mr_error *err)
{
    struct counter *clone = mr_alloc(1, sizeof *clone, err);
    if (!clone)
        return NULL;
    *clone = (struct counter){*sink, .total = counter_of(sink)->total};
    return &clone->sink;
}

int mr_tally(struct mr_source *source, unsigned threads, size_t memory_bytes,
             struct mr_tally *tally, struct mr_error *err)
{
    static const struct mr_sink_ops ops = {count, add_to_total, close_clone,
                                           .clone = clone_counter};
    struct counter counter = {{&ops}, .total = tally};
    *tally = (struct mr_tally){0};
    return mr_pump(source, &counter.sink, threads, memory_bytes, err) < 0
               ? -1
               : add_to_total(&counter.sink, err);
}
