#include "task/aggregate.h"

#include <math.h>
#include <strings.h>

#include "base/bytes.h"
#include "format/java.h"
#include "record/emitter.h"
#include "task/bag.h"

#define SIGN_BIT ((uint64_t)1 << 63)

enum function {
    LONG_SUM,
    LONG_MIN_VALUE,
    LONG_MAX_VALUE,
    DOUBLE_SUM,
    STRING_MIN,
    STRING_MAX,
    UNIQUE_COUNT,
    HISTOGRAM,
};

static const char *const function_names[] = {
    "LongValueSum",   "LongValueMin",   "LongValueMax",   "DoubleValueSum",
    "StringValueMin", "StringValueMax", "UniqValueCount", "ValueHistogram",
};

struct aggregator {
    bool combining;
    struct mr_emitter out;
    struct mr_bag *items;  /* for a histogram: size, item, weight */
    struct mr_bag *totals; /* of each item, as bytes that sort as the numbers do */

    struct mr_buffer key; /* as it will be written */
    enum function function;
    struct mr_buffer text; /* the best string, or the item whose weights are being added */
    struct tally {
        uint64_t values, items, visited;
        int64_t number, sum, min, median, max;
        double real;
    } tally;
};

static int64_t add_wrapping(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

/* Java compares UTF-16, in which what lies past U+FFFF comes before U+E000 to U+FFFF. */
static int compare_as_java(struct mr_slice a, struct mr_slice b)
{
    for (size_t i = 0; i < mr_min(a.size, b.size); i++) {
        int x = a.data[i], y = b.data[i];
        if (x != y)
            return x >= 0xee && y >= 0xee && (x >= 0xf0) != (y >= 0xf0) ? y - x : x - y;
    }
    return (a.size > b.size) - (a.size < b.size);
}

static int begin_group(struct aggregator *a, struct mr_slice key, struct mr_error *err)
{
    const uint8_t *colon = memchr(key.data, ':', key.size);
    size_t size = colon ? (size_t)(colon - key.data) : 0;
    for (size_t i = 0; i < MR_COUNT_OF(function_names); i++) {
        if (size == strlen(function_names[i]) &&
            strncasecmp((const char *)key.data, function_names[i], size) == 0) {
            a->function = (enum function)i;
            a->tally = (struct tally){0};
            return mr_buffer_assign(&a->key, mr_slice_from(key, a->combining ? 0 : size + 1), err);
        }
    }
    return mr_fail(err, MR_ERR_DATA,
                   "the key %s does not start with LongValueSum:, LongValueMin:, LongValueMax:, "
                   "DoubleValueSum:, StringValueMin:, StringValueMax:, UniqValueCount: or "
                   "ValueHistogram:",
                   mr_quote(key.data, key.size).text);
}

static int not_a_number(const struct aggregator *a, struct mr_slice value, struct mr_error *err)
{
    return mr_fail(err, MR_ERR_DATA, "key %s: %s is not a number that %s takes",
                   mr_quote(a->key.data, a->key.size).text, mr_quote(value.data, value.size).text,
                   function_names[a->function]);
}

static int add_weighted(struct aggregator *a, struct mr_slice value, struct mr_error *err)
{
    const uint8_t *tab = memrchr(value.data, '\t', value.size);
    struct mr_slice item = {value.data, tab ? (size_t)(tab - value.data) : value.size};
    int64_t weight = 1;
    if (tab && !mr_java_parse_long(mr_slice_from(value, item.size + 1), &weight))
        return not_a_number(a, mr_slice_from(value, item.size + 1), err);
    /* With its size in front, an item's entries sort together whatever their weights. */
    uint32_t size = (uint32_t)item.size;
    a->text.size = 0;
    if (mr_buffer_append(&a->text, &size, sizeof size, err) < 0 ||
        mr_buffer_append(&a->text, item.data, item.size, err) < 0)
        return -1;
    return mr_bag_add(a->items, mr_buffer_slice(&a->text),
                      (struct mr_slice){(const uint8_t *)&weight, sizeof weight}, err);
}

static int add_value(struct aggregator *a, struct mr_slice value, struct mr_error *err)
{
    struct tally *t = &a->tally;
    bool first = t->values++ == 0;
    int64_t number;
    double real;
    switch (a->function) {
    case HISTOGRAM:
        return add_weighted(a, value, err);
    case UNIQUE_COUNT:
        return mr_bag_add(a->items, value, MR_EMPTY_SLICE, err);
    case STRING_MIN:
    case STRING_MAX:
        if (first ||
            (compare_as_java(value, mr_buffer_slice(&a->text)) < 0) == (a->function == STRING_MIN))
            return mr_buffer_assign(&a->text, value, err);
        return 0;
    case DOUBLE_SUM:
        if (!mr_java_parse_real(value, false, &real))
            return not_a_number(a, value, err);
        t->real += real;
        return 0;
    default:
        if (!mr_java_parse_long(value, &number))
            return not_a_number(a, value, err);
        if (a->function == LONG_SUM)
            t->number = add_wrapping(t->number, number);
        else if (first || (number < t->number) == (a->function == LONG_MIN_VALUE))
            t->number = number;
        return 0;
    }
}

static int emit(struct aggregator *a, struct mr_slice value, struct mr_error *err)
{
    return mr_emit_copy(&a->out, mr_buffer_slice(&a->key), value, err);
}

static int visit_unique(void *context, struct mr_slice item, struct mr_error *err)
{
    struct aggregator *a = context;
    a->tally.number++;
    return a->combining ? emit(a, item, err) : 0;
}

/* Passes on the item in `text`, whose weights add up to `number`. */
static int end_item(struct aggregator *a, struct mr_error *err)
{
    struct tally *t = &a->tally;
    uint8_t total[32] = "\t";
    t->items++;
    t->sum = add_wrapping(t->sum, t->number);
    if (!a->combining) {
        mr_store_be64(total, (uint64_t)t->number ^ SIGN_BIT);
        return mr_bag_add(a->totals, (struct mr_slice){total, 8}, MR_EMPTY_SLICE, err);
    }
    size_t size = (size_t)(mr_java_put_long(total + 1, t->number) - total);
    if (mr_buffer_append(&a->text, total, size, err) < 0)
        return -1;
    return emit(a, mr_slice_from(mr_buffer_slice(&a->text), sizeof(uint32_t)), err);
}

static int visit_weighted(void *context, struct mr_slice entry, struct mr_error *err)
{
    struct aggregator *a = context;
    int64_t weight;
    entry.size -= sizeof weight;
    memcpy(&weight, entry.data + entry.size, sizeof weight);
    if (!mr_slice_equal(entry, mr_buffer_slice(&a->text))) {
        if ((a->text.size > 0 && end_item(a, err) < 0) ||
            mr_buffer_assign(&a->text, entry, err) < 0)
            return -1;
        a->tally.number = 0;
    }
    a->tally.number = add_wrapping(a->tally.number, weight);
    return 0;
}

static double mean_of(const struct tally *t)
{
    return (double)t->sum / (double)t->items;
}

static int visit_total(void *context, struct mr_slice entry, struct mr_error *err)
{
    (void)err;
    struct tally *t = &((struct aggregator *)context)->tally;
    t->max = (int64_t)(mr_load_be64(entry.data) ^ SIGN_BIT);
    if (t->visited == 0)
        t->min = t->max;
    if (t->visited++ == t->items / 2)
        t->median = t->max;
    double distance = (double)t->max - mean_of(t);
    t->real += distance * distance;
    return 0;
}

static int end_histogram(struct aggregator *a, struct mr_error *err)
{
    a->text.size = 0;
    if (mr_bag_drain(a->items, false, visit_weighted, a, err) < 0 || end_item(a, err) < 0)
        return -1;
    if (a->combining)
        return 0;
    if (mr_bag_drain(a->totals, false, visit_total, a, err) < 0)
        return -1;
    const struct tally *t = &a->tally;
    const int64_t figures[] = {(int64_t)t->items, t->min, t->median, t->max};
    uint8_t report[6 * 33], *end = report;
    for (size_t i = 0; i < MR_COUNT_OF(figures); i++) {
        end = mr_java_put_long(end, figures[i]);
        *end++ = '\t';
    }
    end = mr_java_put_double(end, mean_of(t));
    *end++ = '\t';
    end = mr_java_put_double(end, sqrt(t->real / (double)t->items));
    return emit(a, (struct mr_slice){report, (size_t)(end - report)}, err);
}

static int end_group(struct aggregator *a, struct mr_error *err)
{
    if (a->tally.values == 0)
        return 0;
    if (a->function == HISTOGRAM)
        return end_histogram(a, err);
    if (a->function == STRING_MIN || a->function == STRING_MAX)
        return emit(a, mr_buffer_slice(&a->text), err);
    if (a->function == UNIQUE_COUNT) {
        if (mr_bag_drain(a->items, true, visit_unique, a, err) < 0)
            return -1;
        if (a->combining)
            return 0;
    }
    uint8_t text[32];
    const uint8_t *end = a->function == DOUBLE_SUM ? mr_java_put_double(text, a->tally.real)
                                                   : mr_java_put_long(text, a->tally.number);
    return emit(a, (struct mr_slice){text, (size_t)(end - text)}, err);
}

static int reduce(struct aggregator *a, struct mr_group_reader groups, struct mr_error *err)
{
    struct mr_batch batch;
    const bool *starts;
    ssize_t count;
    while ((count = groups.next(groups.context, &batch, &starts, err)) > 0) {
        for (ssize_t i = 0; i < count; i++) {
            const struct mr_record *record = &batch.records[i];
            if (starts[i] && (end_group(a, err) < 0 || begin_group(a, record->key, err) < 0))
                return -1;
            if (add_value(a, record->value, err) < 0)
                return -1;
        }
    }
    return count < 0 || end_group(a, err) < 0 ? -1 : mr_emitter_flush(&a->out, err);
}

int mr_aggregate_reduce(const struct mr_user_config *config, bool combining,
                        struct mr_group_reader groups, struct mr_sink *sink, struct mr_error *err)
{
    struct aggregator a = {.combining = combining, .out.sink = sink};
    int result = -1;
    struct mr_bag_config items = {config->memory_bytes / 4 * 3, 1, &config->spill};
    struct mr_bag_config totals = {config->memory_bytes / 4, 1, &config->spill};
    if ((a.items = mr_bag_new(items, err)) && (a.totals = mr_bag_new(totals, err)))
        result = reduce(&a, groups, err);
    mr_bag_free(a.items);
    mr_bag_free(a.totals);
    mr_buffer_free(&a.key);
    mr_buffer_free(&a.text);
    mr_emitter_free(&a.out);
    return result;
}
