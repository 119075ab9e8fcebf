/* Take a sample of sort keys, from a file by probing it or from a bucket by reading it. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "os/threads.h"
#include "sort/sorter.h"

/* On a cold, slow disk, probing stops at a small part of the time that reading will take. */
#define PROBING_SECONDS(bytes) (0.25 + (double)(bytes) / 2e9)
#define BYTES_A_PROBE (128 * MR_KIB)
enum { MIN_PROBES = 32, MAX_PROBES = 4096, KEYS_A_PROBE = 8, BLOCK_PROBE_WORTH = 4 };

struct sampling {
    struct mr_sorter *sorter;
    struct mr_sample sample;

    struct mr_sort_reader *readers;
    size_t probes, keys_a_probe;
    double deadline;
    atomic_size_t next_probe;
    atomic_size_t records, record_bytes, code_bytes; /* that probes have seen */

    pthread_mutex_t cursor_lock;
    struct mr_bucket_cursor cursor;
    uint64_t stride;
};

static struct sampling new_sampling(struct mr_sorter *sorter, uint64_t bytes)
{
    return (struct sampling){
        .sorter = sorter,
        .sample = {.lock = PTHREAD_MUTEX_INITIALIZER,
                   .limit_bytes = mr_min(sorter->plan.sample_bytes, bytes / 16 + 64 * MR_KIB)},
        .cursor_lock = PTHREAD_MUTEX_INITIALIZER,
    };
}

static int sample_batch(struct sampling *sampling, const struct mr_batch *batch,
                        const struct mr_slice *codes, struct mr_buffer *joined,
                        struct mr_error *err)
{
    struct mr_slice keys[BLOCK_PROBE_WORTH * KEYS_A_PROBE];
    size_t record_bytes = 0, code_bytes = 0;
    for (size_t i = 0; i < batch->count; i++) {
        keys[i] = batch->records[i].key;
        record_bytes += keys[i].size + batch->records[i].value.size + 1;
        code_bytes += codes ? codes[i].size : 0;
    }
    if (codes && mr_buffer_reserve(joined, record_bytes + code_bytes, err) < 0)
        return -1;
    uint8_t *end = joined->data;
    for (size_t i = 0; codes && i < batch->count; i++) {
        const uint8_t *start = end;
        end = mempcpy(end, codes[i].data, codes[i].size);
        end = mempcpy(end, keys[i].data, keys[i].size & sampling->sorter->layout.key_mask);
        keys[i] = (struct mr_slice){start, (size_t)(end - start)};
    }
    if (mr_sample_add(&sampling->sample, keys, batch->count, err) < 0)
        return -1;
    sampling->records += batch->count;
    sampling->record_bytes += record_bytes;
    sampling->code_bytes += code_bytes;
    return 0;
}

static int probe_source(void *context, unsigned worker, struct mr_error *err)
{
    struct sampling *sampling = context;
    struct mr_sort_reader *reader = &sampling->readers[worker];
    struct mr_buffer joined = {0};
    int result = 0;
    size_t probe;
    while (result == 0 && (probe = sampling->next_probe++) < sampling->probes &&
           sampling->record_bytes < sampling->sample.limit_bytes &&
           (probe < MIN_PROBES || mr_monotonic_seconds() < sampling->deadline)) {
        /* Steps of the golden ratio cover the file evenly however early they stop. */
        double fraction = (double)(probe * 0x9e3779b97f4a7c15U >> 11) * 0x1p-53;
        struct mr_batch batch;
        ssize_t count = reader->source->ops->probe(reader->source, fraction, &batch, err);
        if (count <= 0) {
            result = (int)count;
            continue;
        }
        batch.count = mr_min(batch.count, sampling->keys_a_probe);
        batch.origin = NULL;
        if (!reader->encoder)
            result = sample_batch(sampling, &batch, NULL, &joined, err);
        else if (mr_encode(reader->encoder, &batch, reader->codes, err) == 0)
            result = sample_batch(sampling, &batch, reader->codes, &joined, err);
        else if (err->kind != MR_ERR_DATA) /* a bad key is reported when it is really read */
            result = -1;
    }
    mr_buffer_free(&joined);
    return result;
}

int mr_sample_source(struct mr_sorter *sorter, struct mr_buckets *buckets, struct mr_error *err)
{
    uint64_t size = sorter->source->size_bytes;
    struct sampling sampling = new_sampling(sorter, size);
    size_t worth = sorter->source->probes_blocks ? BLOCK_PROBE_WORTH : 1;
    sampling.keys_a_probe = worth * KEYS_A_PROBE;
    sampling.probes = mr_clamp(size / (worth * BYTES_A_PROBE), MIN_PROBES, MAX_PROBES);
    sampling.deadline = mr_monotonic_seconds() + PROBING_SECONDS(size);
    unsigned threads = sorter->source->ops->clone ? mr_sorter_threads(sorter, size / 64) : 1;
    if (!(sampling.readers = mr_sort_readers_open(sorter, threads, err)))
        return -1;
    int result = mr_run_workers(threads, probe_source, NULL, &sampling, err);
    mr_sort_readers_close(sampling.readers, threads);

    if (result == 0 && sampling.sample.count > 0) {
        double scale = (double)size / (double)sampling.record_bytes;
        uint64_t count = (uint64_t)(scale * (double)sampling.records) + 1;
        uint64_t bytes = size + (uint64_t)(scale * (double)sampling.code_bytes);
        sorter->spill.expected_bytes = bytes;
        result = mr_buckets_choose(buckets, &sampling.sample,
                                   mr_sort_plan_buckets(&sorter->plan, count, bytes),
                                   sorter->layout.descending, err);
    }
    mr_buffer_free(&sampling.sample.items);
    return result;
}

/* Takes one item in `stride`, at random intervals so that no pattern in the input can hide. */
static int sample_items(struct sampling *sampling, const struct mr_buffer *items,
                        struct mr_random *random, struct mr_error *err)
{
    const struct mr_layout layout = sampling->sorter->layout;
    uint64_t skip = mr_random_below(random, sampling->stride);
    for (const uint8_t *next = items->data, *end = next + items->size; next < end;) {
        struct mr_item item = mr_item_at(layout, next);
        next = mr_item_end(item);
        if (MR_LIKELY(skip-- > 0))
            continue;
        struct mr_slice key = mr_item_sort_key(layout, item);
        if (mr_sample_add(&sampling->sample, &key, 1, err) < 0)
            return -1;
        skip = mr_random_below(random, 2 * sampling->stride - 1);
    }
    return 0;
}

static int read_bucket(void *context, unsigned worker, struct mr_error *err)
{
    struct sampling *sampling = context;
    struct mr_sorter *sorter = sampling->sorter;
    struct mr_buffer items = {0};
    int result;
    do {
        items.size = 0;
        pthread_mutex_lock(&sampling->cursor_lock);
        struct mr_random random = {sampling->cursor.done_bytes + sampling->stride};
        result = mr_store_read(&sampling->cursor, sorter->workers[worker].spiller, &items,
                               sorter->plan.shares.turn_bytes / 4, err);
        pthread_mutex_unlock(&sampling->cursor_lock);
        mr_meter_pulse(sorter->config->meter);
        if (result > 0 && sample_items(sampling, &items, &random, err) < 0)
            result = -1;
    } while (result > 0);
    mr_buffer_free(&items);
    return result;
}

int mr_sample_bucket(struct mr_sorter *sorter, struct mr_store *store, size_t bucket, size_t wanted,
                     struct mr_buckets *buckets, struct mr_error *err)
{
    const struct mr_bucket *whole = &mr_store_buckets(store)->list[bucket];
    struct sampling sampling = new_sampling(sorter, 4 * whole->bytes);
    uint64_t item_cost = mr_bucket_cost(whole->count, whole->bytes) / whole->count;
    size_t keys =
        mr_clamp(sampling.sample.limit_bytes / item_cost, 1, wanted * MR_SAMPLES_A_BUCKET);

    int result = 0;
    sampling.stride = mr_max(whole->count / keys, 1);
    for (; result == 0 && sampling.sample.count == 0; sampling.stride = (sampling.stride + 1) / 2) {
        sampling.cursor = (struct mr_bucket_cursor){store, bucket, .run = 0};
        result = mr_run_workers(mr_sorter_threads(sorter, whole->bytes / 8), read_bucket, NULL,
                                &sampling, err);
    }
    if (result == 0)
        result =
            mr_buckets_choose(buckets, &sampling.sample, wanted, sorter->layout.descending, err);
    mr_buffer_free(&sampling.sample.items);
    return result;
}
