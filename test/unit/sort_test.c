/* The sort engine against qsort, on awkward keys, in memory and spilled, on one thread and several.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "check.h"
#include "sort/sort.h"

enum pattern {
    RANDOM,
    FEW_KEYS,
    ALL_EQUAL,
    ASCENDING,
    DESCENDING,
    SPREADING,
    HIGHEST,
    PREFIXES,
    STAIRS,
    LONG,
    PATTERNS
};

struct data {
    struct mr_buffer bytes;
    struct mr_record *records;
    size_t count;
};

static size_t make_key(enum pattern pattern, size_t index, struct mr_random *random, uint8_t *key)
{
    static const uint8_t alphabet[] = {0, 1, 'a', 'b', 0xff};
    size_t shared = 0, size = mr_random_below(random, 12);
    switch (pattern) {
    case ALL_EQUAL:
        return (size_t)sprintf((char *)key, "the same key every time");
    case FEW_KEYS:
        size = mr_random_below(random, 4);
        break;
    case ASCENDING:
    case DESCENDING:
        return (size_t)sprintf((char *)key, "%012zu",
                               pattern == ASCENDING ? index : 99999999 - index / 3);
    case SPREADING: { /* both ways, with ties, late keys, and ends that cannot be incremented */
        size_t distance = index / 8 + mr_random_below(random, 50);
        size = (size_t)sprintf((char *)key, "%zu", 50000000 + (index % 2 ? distance : -distance));
        size_t more = mr_random_below(random, 8) ? 0 : 240 + mr_random_below(random, 20);
        memset(key + size, 0xff, more);
        return size + more;
    }
    case HIGHEST:
        memset(key, 0xff, 300);
        return 300 + (size_t)sprintf((char *)key + 300, "%012zu", index);
    case PREFIXES:
        shared = mr_random_below(random, 50) ? 100 : mr_random_below(random, 300);
        break;
    case STAIRS:
        shared = mr_random_below(random, 600);
        size = mr_random_below(random, 2);
        break;
    case LONG:
        shared = mr_random_below(random, 8) ? 30000 : mr_random_below(random, 400000);
        break;
    default:
        size = mr_random_below(random, 40);
    }
    memset(key, 'a', shared);
    for (size_t i = 0; i < size; i++)
        key[shared + i] = alphabet[mr_random_below(random, sizeof alphabet)];
    return shared + size;
}

/* A value is the record's number, which shows whether the sort is stable. */
static struct data make_data(enum pattern pattern, size_t bytes, bool values,
                             struct mr_random *random)
{
    struct mr_error err;
    struct data data = {0};
    CHECK_OK(mr_buffer_reserve(&data.bytes, bytes + MR_MIB, &err));
    CHECK((data.records = mr_alloc(bytes / 24 + 1, sizeof *data.records, &err)));
    for (; data.bytes.size + 24 * data.count < bytes; data.count++) {
        uint8_t *key = data.bytes.data + data.bytes.size;
        uint8_t *value = key + make_key(pattern, data.count, random, key);
        uint8_t *end = values ? mr_put_decimal(value, data.count) : value;
        data.records[data.count] =
            (struct mr_record){{key, (size_t)(value - key)}, {value, (size_t)(end - value)}};
        data.bytes.size = (size_t)(end + 1 - data.bytes.data);
    }
    return data;
}

struct array_source {
    struct mr_source source;
    const struct data *data;
    atomic_size_t *turns;
    size_t turn_records, next, end;
};

static struct array_source *array_of(struct mr_source *source)
{
    return MR_CONTAINER_OF(source, struct array_source, source);
}

static int array_claim(struct mr_source *source, uint64_t *turn, struct mr_error *err)
{
    (void)err;
    struct array_source *array = array_of(source);
    *turn = (*array->turns)++;
    array->next = *turn / 2 * array->turn_records; /* every other turn is empty */
    array->end = mr_min(array->next + *turn % 2 * array->turn_records, array->data->count);
    return array->next < array->data->count;
}

static ssize_t array_read(struct mr_source *source, struct mr_batch *batch, struct mr_error *err)
{
    (void)err;
    struct array_source *array = array_of(source);
    *batch =
        (struct mr_batch){array->data->records + array->next,
                          mr_min(MR_BATCH_RECORDS, array->end - array->next), .origin = source};
    array->next += batch->count;
    return (ssize_t)batch->count;
}

static ssize_t array_probe(struct mr_source *source, double fraction, struct mr_batch *batch,
                           struct mr_error *err)
{
    (void)err;
    const struct data *data = array_of(source)->data;
    size_t at = (size_t)(fraction * (double)data->count);
    *batch = (struct mr_batch){data->records + at, mr_min(4, data->count - at), .origin = source};
    return (ssize_t)batch->count;
}

static struct mr_source *array_clone(struct mr_source *source, struct mr_error *err)
{
    struct array_source *clone = mr_alloc(1, sizeof *clone, err);
    CHECK(clone);
    *clone = *array_of(source);
    return &clone->source;
}

static void array_close(struct mr_source *source)
{
    free(array_of(source));
}

static const struct mr_source_ops array_ops = {array_claim, array_read, array_close,
                                               .clone = array_clone, .probe = array_probe};

/* Takes turns strictly in order, and checks each record as it comes. */
struct expectation {
    pthread_mutex_t lock;
    pthread_cond_t moved;
    uint64_t turn;
    const struct mr_record *records;
    size_t count, next, written;
    enum mr_repeats repeats;
};

struct checking_sink {
    struct mr_sink sink;
    struct expectation *expected;
};

static struct expectation *expectation_of(struct mr_sink *sink)
{
    return MR_CONTAINER_OF(sink, struct checking_sink, sink)->expected;
}

static int checking_begin(struct mr_sink *sink, uint64_t turn, struct mr_error *err)
{
    (void)err;
    struct expectation *expected = expectation_of(sink);
    pthread_mutex_lock(&expected->lock);
    while (expected->turn != turn)
        pthread_cond_wait(&expected->moved, &expected->lock);
    return 0;
}

static int checking_end(struct mr_sink *sink, struct mr_error *err)
{
    (void)err;
    struct expectation *expected = expectation_of(sink);
    expected->turn++;
    pthread_cond_broadcast(&expected->moved);
    pthread_mutex_unlock(&expected->lock);
    return 0;
}

static int checking_write(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    (void)err;
    struct expectation *expected = expectation_of(sink);
    for (size_t i = 0; i < batch->count; i++, expected->written++) {
        CHECK(expected->next < expected->count);
        size_t first = expected->next++;
        struct mr_record want = expected->records[first];
        while (expected->repeats != MR_REPEATS_KEEP && expected->next < expected->count &&
               mr_slice_equal(want.key, expected->records[expected->next].key))
            expected->next++;
        char digits[24];
        if (expected->repeats == MR_REPEATS_COUNT) {
            snprintf(digits, sizeof digits, "%zu", expected->next - first);
            want.value = mr_slice_of_text(digits);
        }
        CHECK_THAT(mr_slice_equal(batch->records[i].key, want.key), "key %zu", first);
        CHECK_THAT(mr_slice_equal(batch->records[i].value, want.value), "value %zu", first);
    }
    return 0;
}

static int checking_finish(struct mr_sink *sink, struct mr_error *err)
{
    (void)sink, (void)err;
    return 0;
}

static struct mr_sink *checking_clone(struct mr_sink *sink, struct mr_error *err)
{
    struct checking_sink *clone = mr_alloc(1, sizeof *clone, err);
    CHECK(clone);
    *clone = (struct checking_sink){*sink, expectation_of(sink)};
    return &clone->sink;
}

static void checking_close(struct mr_sink *sink)
{
    free(MR_CONTAINER_OF(sink, struct checking_sink, sink));
}

static const struct mr_sink_ops checking_ops = {checking_write, checking_finish, checking_close,
                                                checking_clone, checking_begin,  checking_end,
                                                .cancel = NULL};

static int compare_records(const void *left, const void *right, void *descending)
{
    const struct mr_record *a = left, *b = right;
    int order = mr_slice_compare(a->key, b->key) * (*(bool *)descending ? -1 : 1);
    return order ? order : (a->key.data > b->key.data) - (a->key.data < b->key.data);
}

struct coverage {
    int64_t spilled_records, buckets_dealt_again, buckets_added;
};

static void note_counter(void *context, const char *group, const char *name, int64_t value)
{
    (void)group;
    struct coverage *coverage = context;
    if (strcmp(name, "spilled_records") == 0)
        coverage->spilled_records += value;
    if (strcmp(name, "buckets_dealt_again") == 0)
        coverage->buckets_dealt_again += value;
    if (strcmp(name, "buckets_added") == 0)
        coverage->buckets_added += value;
}

static void check_sort(enum pattern pattern, size_t bytes, bool tight_stream,
                       struct mr_random *random, struct mr_meter *meter)
{
    struct mr_error err;
    bool values = mr_random_below(random, 4) > 0;
    bool probes = !tight_stream && mr_random_below(random, 2);
    struct mr_order order = {.by_key = true, .descending = mr_random_below(random, 3) == 0};
    struct mr_temp_dirs temp = {0};
    struct mr_sort_config config = {
        .order = &order,
        .repeats = mr_random_below(random, 2) ? MR_REPEATS_KEEP
                                              : (enum mr_repeats)mr_random_below(random, 3),
        .has_limit = mr_random_below(random, 5) == 0,
        .limit = mr_random_below(random, (uint64_t)1 << mr_random_below(random, 18)),
        .memory_bytes = (tight_stream || mr_random_below(random, 4) ? 8 : 100) * MR_MIB,
        .threads = 1 + (unsigned)mr_random_below(random, 4),
        .spill = {&temp, mr_random_below(random, 6) ? MR_CODEC_NONE : MR_CODEC_LZ4,
                  .codec_chosen = true},
        .meter = meter,
    };
    printf("pattern %d, %zu bytes, %u threads\n", pattern, bytes, config.threads);
    struct data data = make_data(pattern, bytes, values, random);
    struct mr_record *sorted = mr_alloc(data.count, sizeof *sorted, &err);
    CHECK(sorted);
    memcpy(sorted, data.records, data.count * sizeof *sorted);
    qsort_r(sorted, data.count, sizeof *sorted, compare_records, &order.descending);

    atomic_size_t turns = 0;
    struct array_source source = {
        {&array_ops, probes ? data.bytes.size : 0, probes, .keys_only = !values},
        &data,
        &turns,
        .turn_records = 1 + mr_random_below(random, data.count / 20 + 1)};
    struct expectation expected = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                   .records = sorted, .count = data.count,
                                   .repeats = config.repeats};
    struct checking_sink sink = {{&checking_ops}, &expected};
    CHECK_OK(mr_sort(&source.source, &sink.sink, &config, &err));
    CHECK(!config.has_limit || expected.written <= config.limit);
    CHECK(expected.next == data.count || (config.has_limit && expected.written == config.limit));

    free(sorted);
    free(data.records);
    mr_buffer_free(&data.bytes);
}

int main(void)
{
    struct mr_error err;
    struct mr_random random = check_random();
    struct mr_meter *meter = mr_meter_new(&err);
    for (unsigned round = 0; round < check_rounds(1); round++) {
        for (enum pattern pattern = 0; pattern < PATTERNS; pattern++) {
            for (unsigned bits = 4; bits < 22; bits += 2)
                check_sort(pattern, mr_random_below(&random, (size_t)1 << bits), false, &random,
                           meter);
            bool keys_move_on = pattern >= ASCENDING && pattern <= HIGHEST;
            check_sort(pattern, (pattern >= PREFIXES ? 24 : 10) * MR_MIB, keys_move_on, &random,
                       meter);
        }
    }
    struct coverage coverage = {0};
    mr_meter_visit(meter, note_counter, &coverage);
    CHECK(coverage.spilled_records > 0);
    CHECK(coverage.buckets_dealt_again > 0);
    CHECK(coverage.buckets_added > 0);
    mr_meter_free(meter);
    return 0;
}
