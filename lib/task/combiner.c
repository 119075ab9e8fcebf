/* combiner.c - each thread folds records into its own table, and passes on those that a full or
 * resting table does not take.
 *
 * A cell packs one total: a coefficient of 58 bits above a scale of 6. A record whose totals do not
 * fit goes on as a state of its own, so only the reducer needs wide arithmetic.
 *
 * For `first` and `distinct` the table has no cells, and only weeds out what it has seen before.
 */
#include "task/combiner.h"

#include "base/memory.h"
#include "record/payoff.h"
#include "record/stage.h"

enum {
    SCALE_BITS = 6,
    SCALE_UNIT = 1 << SCALE_BITS,
};

/* Marks an entry that has no totals, because its only values were too long for cells. */
#define VACANT ((int64_t)SCALE_UNIT - 1)

struct combiner {
    struct mr_stage stage;
    struct mr_combiner_config config;
    struct mr_key_table *table;
    struct mr_buffer pairs; /* for distinct: each key and value as one string */

    struct mr_payoff payoff;
    uint64_t input_records;
    uint64_t output_records;
};

static struct combiner *combiner_of(struct mr_sink *sink)
{
    return MR_CONTAINER_OF(sink, struct combiner, stage.sink);
}

static bool pack(const struct mr_decimal *number, int64_t *cell)
{
    if (number->coefficient > INT64_MAX / SCALE_UNIT ||
        number->coefficient < INT64_MIN / SCALE_UNIT)
        return false;
    *cell = (int64_t)number->coefficient * SCALE_UNIT + number->scale;
    return true;
}

static struct mr_decimal unpack(int64_t cell)
{
    return (struct mr_decimal){cell >> SCALE_BITS, (unsigned)(cell & (SCALE_UNIT - 1))};
}

static int emit_totals(struct combiner *c, struct mr_slice key, const struct mr_decimal *totals,
                       struct mr_error *err)
{
    struct mr_emitter *out = &c->stage.out;
    uint8_t *state = mr_emitter_reserve(out, MR_TOTALS_TEXT_BYTES, err);
    if (!state)
        return -1;
    c->output_records++;
    uint8_t *end = mr_totals_put(c->config.reducer, state, totals);
    return mr_emit(out, key, mr_emitter_keep(out, state, end), err);
}

static int emit_cells(struct combiner *c, struct mr_slice key, const int64_t *cells,
                      struct mr_error *err)
{
    struct mr_decimal totals[MR_TOTAL_KINDS];
    if (cells[0] == VACANT)
        return 0;
    for (size_t i = 0; i < c->config.reducer->total_count; i++)
        totals[i] = unpack(cells[i]);
    return emit_totals(c, key, totals, err);
}

static int emit_table(struct combiner *c, struct mr_error *err)
{
    struct mr_slice keys[MR_BATCH_RECORDS];
    int64_t *cells[MR_BATCH_RECORDS];
    if (c->config.reducer->needs_values)
        return 0;
    for (size_t cursor = 0, count; (count = mr_key_table_list(c->table, &cursor, keys, cells));)
        for (size_t i = 0; i < count; i++)
            if (emit_cells(c, keys[i], cells[i], err) < 0)
                return -1;
    return mr_emitter_flush(&c->stage.out, err);
}

/* Handles any record that the loops below do not. */
static int fold_record(struct combiner *c, const struct mr_record *record, int64_t *cells,
                       bool fresh, struct mr_error *err)
{
    const struct mr_reducer *reducer = c->config.reducer;
    struct mr_decimal totals[MR_TOTAL_KINDS];
    int64_t folded[MR_TOTAL_KINDS];
    if (mr_totals_of_value(reducer, record->value, totals, err) < 0)
        return mr_blame_key(record->key, err);

    bool vacant = fresh || cells[0] == VACANT;
    bool fits = true;
    for (size_t i = 0; fits && i < reducer->total_count; i++) {
        struct mr_decimal total = vacant ? totals[i] : unpack(cells[i]);
        fits = (vacant || mr_total_fold(reducer->totals[i], &total, &totals[i])) &&
               pack(&total, &folded[i]);
    }
    if (fits) {
        for (size_t i = 0; i < reducer->total_count; i++)
            cells[i] = folded[i];
        return 0;
    }
    if (!vacant && emit_cells(c, record->key, cells, err) < 0)
        return -1;
    cells[0] = VACANT;
    return emit_totals(c, record->key, totals, err);
}

/* Folds a short number into cells of its own scale. Returns false, having changed nothing, if it
 * cannot. */
static MR_ALWAYS_INLINE bool fold_short(const enum mr_total *kinds, size_t count,
                                        struct mr_slice value, int64_t *cells, bool fresh)
{
    int64_t coefficient, folded[MR_TOTAL_KINDS];
    unsigned value_scale;
    if (MR_UNLIKELY(!mr_decimal_parse_short(value, &coefficient, &value_scale)))
        return false;
    for (size_t i = 0; i < count; i++) {
        bool counts = kinds[i] == MR_TOTAL_COUNT;
        int64_t scale = counts ? 0 : value_scale, units = (counts ? 1 : coefficient) * SCALE_UNIT;
        int64_t cell = cells[i] | (-(int64_t)fresh & scale);
        if (MR_UNLIKELY((cell & (SCALE_UNIT - 1)) != scale))
            return false;
        if (kinds[i] >= MR_TOTAL_MIN) {
            bool beats = fresh | ((units + scale > cell) == (kinds[i] == MR_TOTAL_MAX));
            folded[i] = cell ^ (-(int64_t)beats & (cell ^ (units + scale)));
        } else if (MR_UNLIKELY(__builtin_add_overflow(cell, units, &folded[i]))) {
            return false;
        }
    }
    for (size_t i = 0; i < count; i++)
        cells[i] = folded[i];
    return true;
}

static MR_ALWAYS_INLINE int fold_numbers(struct combiner *c, const enum mr_total *kinds,
                                         size_t kind_count, const struct mr_batch *batch,
                                         const struct mr_found *found, size_t first,
                                         struct mr_error *err)
{
    const struct mr_record *records = batch->records;
    for (size_t i = first, count = batch->count; i < count; i++)
        if (!fold_short(kinds, kind_count, records[i].value, found->cells[i], found->fresh[i]) &&
            fold_record(c, &records[i], found->cells[i], found->fresh[i], err) < 0)
            return -1;
    return 0;
}

/* Most sums are of the ones that a mapper emits, which need no reading. */
static int add_numbers(struct combiner *c, const struct mr_batch *batch,
                       const struct mr_found *found, struct mr_error *err)
{
    const struct mr_record *records = batch->records;
    size_t i = 0;
    for (size_t count = batch->count; i < count && records[i].value.data == mr_one_bytes; i++) {
        int64_t cell = *found->cells[i];
        if (MR_UNLIKELY(cell & (SCALE_UNIT - 1) || __builtin_add_overflow(cell, SCALE_UNIT, &cell)))
            break;
        *found->cells[i] = cell;
    }
    return fold_numbers(c, &(const enum mr_total){MR_TOTAL_SUM}, 1, batch, found, i, err);
}

static int fold_batch(struct combiner *c, const struct mr_batch *batch,
                      const struct mr_found *found, struct mr_error *err)
{
    const struct mr_reducer *reducer = c->config.reducer;
    if (mr_reducer_has_only(reducer, MR_COLUMN_SUM))
        return add_numbers(c, batch, found, err);
    if (mr_reducer_has_only(reducer, MR_COLUMN_COUNT)) {
        for (size_t i = 0, count = batch->count; i < count; i++)
            *found->cells[i] += SCALE_UNIT;
        return 0;
    }
    if (!reducer->needs_values)
        return fold_numbers(c, reducer->totals, reducer->total_count, batch, found, 0, err);
    for (size_t i = 0; i < batch->count; i++) {
        c->output_records += found->fresh[i];
        if (found->fresh[i] &&
            mr_emit(&c->stage.out, batch->records[i].key, batch->records[i].value, err) < 0)
            return -1;
    }
    return 0;
}

/* Makes each record a state of its own. */
static int pass_on(struct combiner *c, const struct mr_batch *batch, struct mr_error *err)
{
    const struct mr_reducer *reducer = c->config.reducer;
    if (reducer->total_count > 1) {
        for (size_t i = 0; i < batch->count; i++) {
            struct mr_decimal totals[MR_TOTAL_KINDS];
            if (mr_totals_of_value(reducer, batch->records[i].value, totals, err) < 0)
                return mr_blame_key(batch->records[i].key, err);
            if (emit_totals(c, batch->records[i].key, totals, err) < 0)
                return -1;
        }
        return 0;
    }
    c->output_records += batch->count;
    if (!mr_reducer_has_only(reducer, MR_COLUMN_COUNT))
        return mr_sink_write(c->stage.out.sink, batch, err);
    for (size_t i = 0; i < batch->count; i++)
        if (mr_emit(&c->stage.out, batch->records[i].key, MR_ONE_SLICE, err) < 0)
            return -1;
    return 0;
}

static int empty_table(struct combiner *c, struct mr_error *err)
{
    if (mr_emitter_flush(&c->stage.out, err) < 0 || emit_table(c, err) < 0)
        return -1;
    mr_key_table_clear(c->table);
    return 0;
}

/* Passes on what a full table could not take. */
static int emit_misses(struct combiner *c, const struct mr_batch *batch,
                       const struct mr_found *found, struct mr_error *err)
{
    for (size_t i = 0; !c->config.reducer->needs_values && i < batch->count; i++)
        if (found->fresh[i] && emit_cells(c, batch->records[i].key, found->cells[i], err) < 0)
            return -1;
    return 0;
}

/* Gives `pairs` keys that are equal only where both key and value are. */
static int pair_up(struct combiner *c, const struct mr_batch *batch, struct mr_record *pairs,
                   struct mr_error *err)
{
    size_t size = 0;
    for (size_t i = 0; i < batch->count; i++)
        size += MR_VARINT_MAX_BYTES + batch->records[i].key.size + batch->records[i].value.size;
    if (mr_buffer_reserve(&c->pairs, size, err) < 0)
        return -1;
    uint8_t *at = c->pairs.data;
    for (size_t i = 0; i < batch->count; i++) {
        const struct mr_record *record = &batch->records[i];
        const uint8_t *start = at;
        at = mr_varint_put(at, record->key.size);
        at = mempcpy(at, record->key.data, record->key.size);
        at = mempcpy(at, record->value.data, record->value.size);
        pairs[i] = (struct mr_record){{start, (size_t)(at - start)}, MR_EMPTY_SLICE};
    }
    return 0;
}

static int combine(struct combiner *c, const struct mr_batch *batch, struct mr_error *err)
{
    struct mr_record pairs[MR_BATCH_RECORDS];
    struct mr_found found;
    if (mr_payoff_rests(&c->payoff, batch->count))
        return pass_on(c, batch, err);

    struct mr_batch keys = *batch;
    if (mr_reducer_has(c->config.reducer, MR_COLUMN_DISTINCT)) {
        keys.records = pairs;
        if (pair_up(c, batch, pairs, err) < 0)
            return -1;
    }
    if (mr_key_table_find(c->table, &keys, &found, err) < 0 ||
        fold_batch(c, batch, &found, err) < 0 ||
        (found.full && emit_misses(c, batch, &found, err) < 0))
        return -1;
    return mr_payoff_review(&c->payoff, c->table, &found) ? empty_table(c, err) : 0;
}

static int combiner_write(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct combiner *c = combiner_of(sink);
    c->input_records += batch->count;
    return combine(c, batch, err) < 0 ? -1 : mr_emitter_flush(&c->stage.out, err);
}

static int combiner_unload(struct mr_sink *sink, struct mr_error *err)
{
    struct combiner *c = combiner_of(sink);
    int result = c->table ? emit_table(c, err) : 0;
    mr_key_table_free(c->table);
    c->table = NULL;
    return result;
}

static int combiner_finish(struct mr_sink *sink, struct mr_error *err)
{
    struct combiner *c = combiner_of(sink);
    if (combiner_unload(sink, err) < 0)
        return -1;
    mr_meter_count(c->config.meter, "combine_input_records", c->input_records);
    mr_meter_count(c->config.meter, "combine_output_records", c->output_records);
    return mr_stage_finish(sink, err);
}

static void combiner_close(struct mr_sink *sink)
{
    struct combiner *c = combiner_of(sink);
    mr_stage_release(&c->stage);
    mr_key_table_free(c->table);
    mr_buffer_free(&c->pairs);
    free(c);
}

static struct mr_sink *open_like(struct mr_sink *sink, struct mr_sink *next, struct mr_error *err)
{
    return mr_combiner_open(&combiner_of(sink)->config, next, err);
}

static struct mr_sink *combiner_clone(struct mr_sink *sink, struct mr_error *err)
{
    return mr_stage_clone(sink, open_like, err);
}

struct mr_sink *mr_combiner_open(const struct mr_combiner_config *config, struct mr_sink *next,
                                 struct mr_error *err)
{
    struct combiner *c = mr_alloc(1, sizeof *c, err);
    if (!c)
        return NULL;
    mr_stage_init(&c->stage,
                  (struct mr_sink_ops){.write = combiner_write,
                                       .finish = combiner_finish,
                                       .close = combiner_close,
                                       .clone = combiner_clone,
                                       .unload = combiner_unload},
                  next);
    c->config = *config;
    c->payoff.paying_share = 1.0 / 3;
    c->table = mr_key_table_new(config->reducer->total_count, config->memory_bytes, err);
    if (c->table)
        return &c->stage.sink;
    combiner_close(&c->stage.sink);
    return NULL;
}
