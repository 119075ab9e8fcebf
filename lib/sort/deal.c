/* Move records from the source, or items from a bucket, through slabs into a store. */
#include "base/memory.h"
#include "base/units.h"
#include "os/threads.h"
#include "sort/sorter.h"

struct dealing {
    struct mr_sorter *sorter;
    struct mr_store *store;
    uint64_t first_turn; /* in the store */
    atomic_uint_fast64_t turns;

    struct mr_sort_reader *readers;
    uint64_t enough_bytes;
    atomic_uint_fast64_t added_bytes;
    atomic_bool source_ended;

    pthread_mutex_t cursor_lock;
    struct mr_bucket_cursor cursor;
};

struct dealer {
    struct dealing *dealing;
    const struct mr_buckets *buckets;
    struct mr_spiller *spiller;
    struct mr_copies *copies;
    struct mr_slab slab;
    struct mr_slab_position position;
};

static struct dealing new_dealing(struct mr_sorter *sorter, struct mr_store *store)
{
    return (struct dealing){sorter, store, mr_store_turns(store),
                            .cursor_lock = PTHREAD_MUTEX_INITIALIZER};
}

static void close_dealer(struct dealer *dealer)
{
    mr_buffer_free(&dealer->slab.items);
    free(dealer->slab.starts);
    free(dealer->slab.buckets);
    free(dealer->slab.tallies);
    free(dealer->slab.order);
}

static int open_dealer(struct dealer *dealer, struct dealing *dealing, unsigned worker,
                       struct mr_error *err)
{
    const struct mr_sorter *sorter = dealing->sorter;
    size_t count = sorter->plan.slab_count;
    *dealer = (struct dealer){dealing, mr_store_buckets(dealing->store),
                              sorter->workers[worker].spiller, sorter->workers[worker].copies,
                              .slab = {.layout = sorter->layout, .max_count = count}};
    struct mr_slab *slab = &dealer->slab;
    size_t bucket_count = sorter->edges ? MR_MAX_BUCKETS : dealer->buckets->count;
    if (!(slab->starts = mr_realloc(NULL, count + 1, sizeof *slab->starts, err)) ||
        !(slab->buckets = mr_realloc(NULL, count, sizeof *slab->buckets, err)) ||
        !(slab->order = mr_realloc(NULL, count, sizeof *slab->order, err)) ||
        !(slab->tallies = mr_alloc(bucket_count, sizeof *slab->tallies, err)))
        return -1;
    slab->starts[0] = 0;
    return mr_buffer_reserve(&slab->items, sorter->plan.slab_bytes, err);
}

static void begin_turn(struct dealer *dealer, uint64_t turn)
{
    dealer->position = (struct mr_slab_position){.turn = dealer->dealing->first_turn + turn};
}

/* Adds what the slab has classified to the store. Items that it has not yet scanned stay. */
static int flush(struct dealer *dealer, bool ends_turn, struct mr_error *err)
{
    struct mr_slab *slab = &dealer->slab;
    dealer->position.ends_turn = ends_turn;
    dealer->dealing->added_bytes += mr_bucket_cost(slab->count, mr_slab_bytes(slab));
    if (dealer->dealing->sorter->edges)
        mr_edges_note(dealer->dealing->sorter->edges, slab, dealer->buckets);
    if (mr_store_add(dealer->dealing->store, slab, dealer->position, dealer->spiller, err) < 0)
        return -1;
    dealer->position.part++;
    memset(slab->tallies, 0, dealer->buckets->count * sizeof *slab->tallies);
    slab->starts[0] = slab->starts[slab->count];
    slab->count = 0;
    if (slab->starts[0] == slab->items.size)
        slab->items.size = slab->starts[0] = 0;
    return 0;
}

static int resize_empty_slab(struct mr_slab *slab, size_t capacity, struct mr_error *err)
{
    mr_buffer_free(&slab->items);
    return mr_buffer_reserve(&slab->items, capacity, err);
}

/* Gives an item that is longer than a slab a slab of its own. */
static int deal_long_record(struct dealer *dealer, const struct mr_batch *batch,
                            struct mr_load load, struct mr_error *err)
{
    struct mr_sorter *sorter = dealer->dealing->sorter;
    const struct mr_record *record = load.records;
    size_t size = (load.codes ? load.codes->size : 0) + record->key.size + record->value.size;
    if (size > UINT32_MAX - MR_GIB / 16) {
        mr_error_set(err, MR_ERR_DATA, "a record and its sort key of %s are past the limit",
                     mr_size_label(size).text);
        return mr_batch_blame(batch, (size_t)(record - batch->records), err);
    }
    mr_sorter_note_long_item(sorter, size);
    if (resize_empty_slab(&dealer->slab, MR_MAX_HEADER_BYTES + size, err) < 0)
        return -1;
    load.count = 1;
    MR_SIMD_CALL(mr_slab_stage)(&dealer->slab, load, NULL);
    MR_SIMD_CALL(mr_slab_classify)(&dealer->slab, dealer->buckets);
    if (flush(dealer, false, err) < 0)
        return -1;
    return resize_empty_slab(&dealer->slab, sorter->plan.slab_bytes, err);
}

static int deal_batch(struct dealer *dealer, struct mr_sort_reader *reader,
                      const struct mr_batch *batch, const uint32_t *copies, struct mr_error *err)
{
    const struct mr_sorter *sorter = dealer->dealing->sorter;
    const struct mr_cutoff *cutoff = sorter->cutoff.key.data ? &sorter->cutoff : NULL;
    struct mr_slab *slab = &dealer->slab;
    if (reader->encoder && mr_encode(reader->encoder, batch, reader->codes, err) < 0)
        return -1;
    struct mr_load load = {batch->records, reader->encoder ? reader->codes : NULL, copies,
                           batch->count};
    while (load.count > 0) {
        load = mr_load_from(load, MR_SIMD_CALL(mr_slab_stage)(slab, load, cutoff));
        MR_SIMD_CALL(mr_slab_classify)(slab, dealer->buckets);
        if (load.count == 0)
            break;
        if (slab->count > 0) {
            if (flush(dealer, false, err) < 0)
                return -1;
        } else {
            if (deal_long_record(dealer, batch, load, err) < 0)
                return -1;
            load = mr_load_from(load, 1);
        }
    }
    return 0;
}

static int deal_copies(struct dealer *dealer, struct mr_sort_reader *reader, struct mr_error *err)
{
    bool wanted = dealer->dealing->sorter->config->repeats != MR_REPEATS_DROP;
    for (struct mr_batch batch; (batch = mr_copies_take(dealer->copies)).count > 0;)
        if (wanted && deal_batch(dealer, reader, &batch, dealer->copies->counts, err) < 0)
            return -1;
    return 0;
}

static int deal_without_copies(struct dealer *dealer, struct mr_sort_reader *reader,
                               const struct mr_batch *batch, struct mr_error *err)
{
    struct mr_batch firsts = *batch;
    int table_due = mr_copies_weed(dealer->copies, &firsts, err);
    if (table_due < 0)
        return -1;
    if (deal_batch(dealer, reader, &firsts, NULL, err) == 0)
        return table_due ? deal_copies(dealer, reader, err) : 0;
    /* Only the whole batch can say which row a bad key is in. */
    struct mr_error placed;
    if (err->kind == MR_ERR_DATA && reader->encoder &&
        mr_encode(reader->encoder, batch, reader->codes, &placed) < 0)
        *err = placed;
    return -1;
}

static int deal_claimed(struct dealer *dealer, struct mr_sort_reader *reader, struct mr_error *err)
{
    struct mr_batch batch;
    ssize_t count;
    while ((count = reader->source->ops->read(reader->source, &batch, err)) > 0)
        if ((dealer->copies ? deal_without_copies(dealer, reader, &batch, err)
                            : deal_batch(dealer, reader, &batch, NULL, err)) < 0)
            return -1;
    return count < 0 ? -1 : flush(dealer, true, err);
}

/* Returns 1, or 0 at the end of the source. */
static int deal_turn(struct dealer *dealer, struct mr_sort_reader *reader, struct mr_error *err)
{
    struct dealing *dealing = dealer->dealing;
    struct mr_source *source = reader->source;
    uint64_t turn;
    int claimed = source->ops->claim(source, &turn, err);
    if (claimed == 0)
        dealing->source_ended = true;
    if (claimed <= 0)
        return claimed;
    dealing->turns++;
    begin_turn(dealer, turn - dealing->sorter->source_turns);
    struct mr_edges *edges = dealing->sorter->edges;
    if (mr_edges_enter(edges, err) < 0)
        return -1;
    int result = deal_claimed(dealer, reader, err);
    mr_edges_leave(edges);
    return result < 0 || mr_edges_extend(edges, dealing->store, err) < 0 ? -1 : 1;
}

static int deal_source(void *context, unsigned worker, struct mr_error *err)
{
    struct dealing *dealing = context;
    struct dealer dealer;
    int result = open_dealer(&dealer, dealing, worker, err) < 0 ? -1 : 1;
    while (result > 0 && dealing->added_bytes < dealing->enough_bytes &&
           worker < mr_sorter_threads(dealing->sorter, UINT64_MAX))
        result = deal_turn(&dealer, &dealing->readers[worker], err);
    close_dealer(&dealer);
    return result;
}

/* What the tables still hold makes a last turn for each thread. */
static int deal_last_copies(void *context, unsigned worker, struct mr_error *err)
{
    struct dealing *dealing = context;
    struct dealer dealer;
    int result = open_dealer(&dealer, dealing, worker, err);
    begin_turn(&dealer, dealing->turns + worker);
    if (result == 0 && (result = deal_copies(&dealer, &dealing->readers[worker], err)) == 0)
        result = flush(&dealer, true, err);
    close_dealer(&dealer);
    return result;
}

static void cancel(void *context)
{
    struct dealing *dealing = context;
    mr_pool_cancel(&dealing->sorter->pool);
    mr_source_cancel(dealing->sorter->source);
}

int mr_deal_source(struct mr_sorter *sorter, struct mr_store *to, uint64_t enough_bytes,
                   struct mr_error *err)
{
    if (sorter->source_ended)
        return 0;
    struct dealing dealing = new_dealing(sorter, to);
    dealing.enough_bytes = enough_bytes;
    unsigned threads = sorter->source->ops->clone ? mr_sorter_threads(sorter, enough_bytes) : 1;
    if (!(dealing.readers = mr_sort_readers_open(sorter, threads, err)))
        return -1;
    int result = mr_run_workers(threads, deal_source, cancel, &dealing, err);
    if (result == 0 && sorter->workers->copies && sorter->config->repeats != MR_REPEATS_DROP)
        result = mr_run_workers(threads, deal_last_copies, cancel, &dealing, err);
    mr_sort_readers_close(dealing.readers, threads);
    sorter->source_turns += dealing.turns;

    sorter->source_ended = dealing.source_ended;
    return result;
}

/* Deals the items that have been loaded into the slab, as one turn. */
static int deal_loaded(struct dealer *dealer, uint64_t turn, struct mr_error *err)
{
    struct mr_slab *slab = &dealer->slab;
    begin_turn(dealer, turn);
    while (slab->starts[slab->count] < slab->items.size) {
        if (slab->count == slab->max_count && flush(dealer, false, err) < 0)
            return -1;
        MR_SIMD_CALL(mr_slab_scan)(slab);
        MR_SIMD_CALL(mr_slab_classify)(slab, dealer->buckets);
    }
    return flush(dealer, true, err);
}

static int deal_bucket(void *context, unsigned worker, struct mr_error *err)
{
    struct dealing *dealing = context;
    const struct mr_sorter *sorter = dealing->sorter;
    struct dealer dealer;
    int result = open_dealer(&dealer, dealing, worker, err) < 0 ? -1 : 1;
    while (result > 0) {
        pthread_mutex_lock(&dealing->cursor_lock);
        result = mr_store_read(&dealing->cursor, dealer.spiller, &dealer.slab.items,
                               sorter->plan.shares.turn_bytes * 3 / 4, err);
        uint64_t turn = result > 0 ? dealing->turns++ : 0;
        pthread_mutex_unlock(&dealing->cursor_lock);
        if (result > 0 && deal_loaded(&dealer, turn, err) < 0)
            result = -1;
        mr_meter_pulse(sorter->config->meter);
    }
    close_dealer(&dealer);
    return result;
}

int mr_deal_bucket(struct mr_sorter *sorter, struct mr_store *from, size_t bucket,
                   struct mr_store *to, struct mr_error *err)
{
    struct dealing dealing = new_dealing(sorter, to);
    dealing.cursor = (struct mr_bucket_cursor){from, bucket, .is_last = true};
    unsigned threads = mr_sorter_threads(sorter, mr_store_buckets(from)->list[bucket].bytes);
    return mr_run_workers(threads, deal_bucket, cancel, &dealing, err);
}

int mr_deal_items(struct mr_sorter *sorter, struct mr_buffer *items, struct mr_store *to,
                  struct mr_error *err)
{
    struct dealing dealing = new_dealing(sorter, to);
    struct dealer dealer;
    int result = open_dealer(&dealer, &dealing, 0, err);
    if (result == 0) {
        struct mr_buffer own = dealer.slab.items;
        dealer.slab.items = *items;
        result = deal_loaded(&dealer, 0, err);
        dealer.slab.items = own;
    }
    close_dealer(&dealer);
    return result;
}
