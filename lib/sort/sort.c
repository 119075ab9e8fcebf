/* A sampled distribution sort.
 *
 * 1. Sample the sort keys and choose splitters, so that each bucket will fit a core's cache.
 * 2. Deal whole records into the buckets. When memory is full, the oldest go to disk, unsorted.
 *    Copies of common lines are only counted.
 * 3. Load each bucket, sort it and write it. There is no merge.
 *
 * A stream cannot be probed, so its first stretch, the head, is held as one bucket and sampled
 * instead; keys that go on past its range get new buckets. If a sample misleads all the same, some
 * bucket comes out too large. That bucket is sampled whole and dealt again, by the same three
 * steps; or, if its items are long, sorted where they lie.
 */
#include "base/memory.h"
#include "sort/sorter.h"

/* An input that ends within this is sorted without a sample or a second thread. */
#define SMALL_INPUT_BYTES (256 * MR_KIB)

struct mr_store *mr_sorter_new_head(struct mr_sorter *sorter, struct mr_error *err)
{
    struct mr_buckets buckets;
    return mr_buckets_single(&buckets, err) < 0 ? NULL : mr_store_new(&sorter->pool, &buckets, err);
}

static struct mr_store *deal_again(struct mr_sorter *sorter, struct mr_store *from, size_t bucket,
                                   size_t wanted, struct mr_error *err)
{
    struct mr_buckets buckets = {0};
    if (mr_sample_bucket(sorter, from, bucket, wanted, &buckets, err) < 0) {
        mr_buckets_free(&buckets);
        return NULL;
    }
    struct mr_store *store = mr_store_new(&sorter->pool, &buckets, err);
    if (store && mr_deal_bucket(sorter, from, bucket, store, err) < 0) {
        mr_store_free(store);
        return NULL;
    }
    return store;
}

static bool is_last_to_read(const struct mr_buckets *buckets, size_t bucket)
{
    while (++bucket < buckets->count)
        if (buckets->list[bucket].count > 0)
            return false;
    return true;
}

/* Frees the store. */
static int write_store(struct mr_sorter *sorter, struct mr_store *store, struct mr_error *err)
{
    struct mr_buckets *buckets = mr_store_buckets(store);
    mr_buckets_drop_splitters(buckets);
    int result;
    for (size_t next = 0; (result = mr_drain(sorter, store, &next, err)) == 0; next++) {
        if (next == buckets->count || !mr_sorter_wants_more(sorter))
            break;
        const struct mr_bucket *large = &buckets->list[next];
        if (mr_tags_suit(sorter, large)) {
            if ((result = mr_tags_write(sorter, store, next, err)) < 0)
                break;
            continue;
        }
        size_t wanted = mr_sort_plan_buckets(&sorter->plan, large->count, large->bytes);
        size_t room = mr_min(large->bytes + large->bytes / 2, sorter->pool.limit_bytes * 3 / 4);
        struct mr_store *finer = NULL;
        mr_meter_count(sorter->config->meter, "buckets_dealt_again", 1);
        if (mr_make_room(sorter, store, next, room, err) < 0 ||
            !(finer = deal_again(sorter, store, next, wanted, err))) {
            result = -1;
            break;
        }
        if (is_last_to_read(buckets, next)) {
            mr_store_free(store);
            return write_store(sorter, finer, err);
        }
        if ((result = write_store(sorter, finer, err)) < 0)
            break;
    }
    mr_store_free(store);
    return result;
}

static struct mr_store *start_from_head(struct mr_sorter *sorter, struct mr_error *err)
{
    struct mr_store *head = mr_sorter_new_head(sorter, err), *store = NULL;
    if (!head || mr_deal_source(sorter, head, SMALL_INPUT_BYTES, err) < 0 ||
        (sorter->config->has_limit
             ? mr_select(sorter, &head, err)
             : mr_deal_source(sorter, head, sorter->plan.head_bytes, err)) < 0)
        goto done;
    const struct mr_bucket *seen = mr_store_buckets(head)->list;
    if (sorter->source_ended || mr_tags_suit(sorter, seen))
        return head;
    uint64_t bytes = sorter->source->size_bytes;
    uint64_t count = bytes > seen->bytes ? bytes / (seen->bytes / seen->count) : 0;
    size_t wanted = mr_sort_plan_buckets(&sorter->plan, count, bytes);
    if ((sorter->edges = mr_edges_new(wanted, sorter->plan.added_bucket_cost, err)))
        store = deal_again(sorter, head, 0, wanted, err);
done:
    mr_store_free(head);
    return store;
}

/* Chooses the buckets, which may take some of the source into them. */
static struct mr_store *start(struct mr_sorter *sorter, struct mr_error *err)
{
    const struct mr_source *source = sorter->source;
    struct mr_buckets buckets = {0};
    if (source->can_probe && source->size_bytes > SMALL_INPUT_BYTES && !sorter->config->has_limit &&
        mr_sample_source(sorter, &buckets, err) < 0) {
        mr_buckets_free(&buckets);
        return NULL;
    }
    return buckets.list ? mr_store_new(&sorter->pool, &buckets, err) : start_from_head(sorter, err);
}

/* Equal lines can be counted if nothing but a copy can come between them in the output. */
static bool may_count_copies(const struct mr_sorter *sorter, const struct mr_buckets *buckets)
{
    const struct mr_sort_config *config = sorter->config;
    return sorter->source->keys_only && !config->has_limit &&
           (config->order->by_key || config->repeats != MR_REPEATS_KEEP) &&
           mr_copies_may_pay(buckets->repetition, sorter->source->size_bytes);
}

static int deal_the_rest(struct mr_sorter *sorter, struct mr_store *store, struct mr_error *err)
{
    unsigned tables =
        may_count_copies(sorter, mr_store_buckets(store)) ? sorter->plan.shares.threads : 0;
    /* A key that is encoded may be at fault, or tie with another line's. */
    bool passes_first = sorter->config->order->coded || sorter->config->repeats == MR_REPEATS_DROP;
    int result = 0;
    for (unsigned i = 0; result == 0 && i < tables; i++)
        if (!(sorter->workers[i].copies =
                  mr_copies_new(sorter->plan.copies_bytes, passes_first, err)))
            result = -1;
    if (result == 0)
        result = mr_deal_source(sorter, store, UINT64_MAX, err);
    for (unsigned i = 0; i < tables; i++) {
        mr_copies_free(sorter->workers[i].copies);
        sorter->workers[i].copies = NULL;
    }
    return result;
}

static uint64_t stored_bytes(const struct mr_buckets *buckets)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < buckets->count; i++)
        bytes += buckets->list[i].bytes;
    return bytes;
}

static int run(struct mr_sorter *sorter, struct mr_error *err)
{
    unsigned threads = sorter->plan.shares.threads;
    for (unsigned i = 0; i < threads; i++)
        if (!(sorter->workers[i].spiller = mr_spiller_new(err)))
            return -1;

    struct mr_meter *meter = sorter->config->meter;
    struct mr_stopwatch began = mr_meter_stopwatch(meter, CLOCK_MONOTONIC);
    struct mr_store *store = start(sorter, err);
    mr_meter_time(meter, "sampling_us", began);

    began = mr_meter_stopwatch(meter, CLOCK_MONOTONIC);
    int result = store ? deal_the_rest(sorter, store, err) : -1;
    mr_edges_free(sorter->edges);
    sorter->edges = NULL;
    if (result < 0 || mr_order_check_fields(sorter->config->order, err) < 0) {
        mr_store_free(store);
        return -1;
    }
    mr_meter_time(meter, "dealing_us", began);

    began = mr_meter_stopwatch(meter, CLOCK_MONOTONIC);
    sorter->pool.spill_early = false;
    mr_meter_phase(meter, "sorting", stored_bytes(mr_store_buckets(store)));
    if (write_store(sorter, store, err) < 0)
        return -1;

    for (unsigned i = 1; i < threads; i++)
        if (sorter->workers[i].sink && mr_sink_finish(sorter->workers[i].sink, err) < 0)
            return -1;
    mr_meter_time(meter, "sorting_us", began);
    return 0;
}

int mr_sort(struct mr_source *source, struct mr_sink *sink, const struct mr_sort_config *config,
            struct mr_error *err)
{
    struct mr_sorter sorter = {
        .config = config,
        .plan = mr_sort_plan(config, source->size_bytes),
        .layout = mr_layout_of(config->order, !source->keys_only),
        .spill = config->spill,
        .source = source,
        .records_left = config->limit,
    };
    unsigned threads = sorter.plan.shares.threads;
    sorter.spill.expected_bytes = source->size_bytes;
    sorter.spill.meter = config->meter;
    sorter.pool = (struct mr_pool){
        .layout = sorter.layout,
        .spill = &sorter.spill,
        .spill_files = (unsigned)mr_max(mr_min(threads, 8), config->spill.temp->count),
        .generation_bytes = sorter.plan.generation_bytes,
        .spill_early = threads > 1 && !source->can_probe,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .arena = {.segment_bytes = sorter.plan.segment_bytes},
        .limit_bytes = sorter.plan.pool_bytes,
    };
    if (!(sorter.workers = mr_alloc(threads, sizeof *sorter.workers, err)))
        return -1;
    sorter.workers->sink = sink;

    int result = run(&sorter, err);

    for (unsigned i = 0; i < threads; i++) {
        mr_spiller_free(sorter.workers[i].spiller);
        mr_sink_close(i > 0 ? sorter.workers[i].sink : NULL);
    }
    free(sorter.workers);
    mr_buffer_free(&sorter.cutoff_bytes);
    mr_arena_trim(&sorter.pool.arena, 0);
    return result;
}
