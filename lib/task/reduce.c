/* reduce.c - fold each group into running totals and holders, and write a record when it ends. */
#include "task/reduce.h"

#include "base/memory.h"
#include "base/units.h"
#include "record/fields.h"
#include "task/emitter.h"
#include "task/holder.h"

/* A result that is longer goes out in pieces, where the sink allows. */
#define PIECE_BYTES (128 * MR_KIB)

struct reduction {
    struct mr_reduce_config config;
    const struct mr_reducer *reducer;
    struct mr_emitter out;
    struct mr_holder *holders[MR_MAX_COLUMNS]; /* NULL for a column made from totals */
    size_t sum_index;                          /* among the totals, if there is a sum */

    bool in_group;
    struct mr_slice key;
    struct mr_buffer key_copy; /* of a group that outlasts its first batch */
    bool has_totals;
    struct mr_decimal totals[MR_TOTAL_KINDS];
    bool has_carry;
    struct mr_wide_sum carry; /* the part of the sum that did not fit */

    struct mr_buffer result;
    bool result_begun; /* a piece of it has been written */
    uint64_t listed;   /* values of the current column */
};

static int emit_totals(struct reduction *r, struct mr_error *err)
{
    uint8_t *text = mr_emitter_reserve(&r->out, MR_TOTALS_TEXT_BYTES, err);
    if (!text)
        return -1;
    uint8_t *end = mr_totals_put(r->reducer, text, r->totals);
    return mr_emit(&r->out, r->key, mr_emitter_keep(&r->out, text, end), err);
}

/* Makes way for a number that its total cannot take. */
static MR_NOINLINE int set_sum_aside(struct reduction *r, struct mr_error *err)
{
    if (r->config.combining) {
        r->has_totals = false;
        return emit_totals(r, err);
    }
    mr_wide_sum_add(&r->carry, &r->totals[r->sum_index]);
    r->totals[r->sum_index] = (struct mr_decimal){0};
    r->has_carry = true;
    return 0;
}

static int fold_value(struct reduction *r, struct mr_slice value, struct mr_error *err)
{
    const struct mr_reducer *reducer = r->reducer;
    struct mr_decimal numbers[MR_TOTAL_KINDS];
    bool is_state = r->config.partial_input && !reducer->needs_values;
    if ((is_state ? mr_totals_of_state : mr_totals_of_value)(reducer, value, numbers, err) < 0)
        return -1;

    /* The sum goes first, since only it can fail to fit. */
    size_t sum = r->sum_index;
    if (r->has_totals && sum < reducer->total_count &&
        !mr_decimal_add(&r->totals[sum], &numbers[sum])) {
        if (set_sum_aside(r, err) < 0)
            return -1;
        r->totals[sum] = numbers[sum];
    }
    for (size_t i = 0; i < reducer->total_count; i++) {
        if (!r->has_totals)
            r->totals[i] = numbers[i];
        else if (i != sum && !mr_total_fold(reducer->totals[i], &r->totals[i], &numbers[i]))
            return mr_fail(err, MR_ERR_DATA, "overflow: the count is too large");
    }
    r->has_totals = true;
    return 0;
}

/* Folds records into a lone sum, up to the first that needs more care. Returns how many. */
static MR_ALWAYS_INLINE size_t add_short_values(struct reduction *r,
                                                const struct mr_record *records, size_t count)
{
    int64_t sum = 0; /* a batch of short values cannot overflow it */
    unsigned sum_scale = r->totals[0].scale;
    size_t i = 0;
    for (; i < count; i++) {
        int64_t coefficient;
        unsigned scale;
        if (!mr_decimal_parse_short(records[i].value, &coefficient, &scale) ||
            (scale != sum_scale && (i > 0 || r->has_totals)))
            break;
        sum_scale = scale;
        sum += coefficient;
    }
    struct mr_decimal total = {sum, sum_scale};
    if (r->has_totals)
        return mr_decimal_add(&r->totals[0], &total) ? i : 0;
    r->totals[0] = total;
    r->has_totals = i > 0;
    return i;
}

/* Folds consecutive records of one group. */
static int fold_records(struct reduction *r, const struct mr_record *records, size_t count,
                        struct mr_error *err)
{
    const struct mr_reducer *reducer = r->reducer;
    bool only_counts = reducer->total_count == 1 && !reducer->needs_numbers;
    size_t done = reducer->total_count ? 0 : count;
    if (only_counts && (!r->config.partial_input || reducer->needs_values)) {
        r->totals[0].coefficient = (r->has_totals ? r->totals[0].coefficient : 0) + count;
        r->has_totals = true;
        done = count;
    } else if (only_counts || (reducer->total_count == 1 && r->sum_index == 0)) {
        done = add_short_values(r, records, count);
    }
    for (; done < count; done++)
        if (fold_value(r, records[done].value, err) < 0)
            return -1;

    for (size_t i = 0; reducer->needs_values && i < reducer->column_count; i++)
        if (r->holders[i] && mr_holder_add(r->holders[i], records, count, err) < 0)
            return -1;
    return 0;
}

static int write_piece(struct reduction *r, bool last, struct mr_error *err)
{
    bool first = !r->result_begun;
    struct mr_slice piece = mr_buffer_slice(&r->result);
    r->result_begun = !last;
    r->result.size = 0;
    if (mr_emitter_flush(&r->out, err) < 0)
        return -1;
    return r->config.write_piece(r->out.sink, r->key, piece, first, last, err);
}

static int append_value(void *context, struct mr_slice value, struct mr_error *err)
{
    struct reduction *r = context;
    return mr_buffer_append(&r->result, value.data, value.size, err);
}

static int append_to_list(void *context, struct mr_slice value, struct mr_error *err)
{
    static const struct mr_dialect list = {.separator = ',', .quoted = true};
    struct reduction *r = context;
    if ((r->listed++ > 0 && mr_buffer_append(&r->result, ",", 1, err) < 0) ||
        mr_field_append(&list, value, &r->result, err) < 0)
        return -1;
    if (r->config.write_piece && r->result.size > PIECE_BYTES)
        return write_piece(r, false, err);
    if (r->key.size + r->result.size > MR_MAX_RECORD_BYTES)
        return mr_fail(err, MR_ERR_DATA, "its list is longer than a record can be (%s)",
                       mr_size_label(MR_MAX_RECORD_BYTES).text);
    return 0;
}

static int count_value(void *context, struct mr_slice value, struct mr_error *err)
{
    (void)value;
    (void)err;
    struct reduction *r = context;
    r->listed++;
    return 0;
}

static struct mr_decimal total_of(const struct reduction *r, enum mr_total kind)
{
    size_t i = 0;
    while (r->reducer->totals[i] != kind)
        i++;
    return r->totals[i];
}

static uint8_t *put_number(const struct reduction *r, enum mr_column_kind kind, uint8_t *to)
{
    switch (kind) {
    case MR_COLUMN_COUNT:
        return mr_decimal_put(to, total_of(r, MR_TOTAL_COUNT));
    case MR_COLUMN_SUM:
        return mr_decimal_put(to, total_of(r, MR_TOTAL_SUM));
    case MR_COLUMN_MIN:
        return mr_decimal_put(to, total_of(r, MR_TOTAL_MIN));
    case MR_COLUMN_MAX:
        return mr_decimal_put(to, total_of(r, MR_TOTAL_MAX));
    case MR_COLUMN_MEAN:
        return mr_decimal_put_mean(to, total_of(r, MR_TOTAL_SUM),
                                   (uint64_t)total_of(r, MR_TOTAL_COUNT).coefficient);
    default:
        return mr_put_decimal(to, r->listed);
    }
}

static int append_column(struct reduction *r, size_t column, struct mr_error *err)
{
    enum mr_column_kind kind = r->reducer->columns[column].kind;
    struct mr_holder *holder = r->holders[column];
    r->listed = 0;
    if (kind == MR_COLUMN_COLLECT || kind == MR_COLUMN_TOP)
        return mr_holder_drain(holder, append_to_list, r, err);
    if (holder && kind != MR_COLUMN_DISTINCT)
        return mr_holder_drain(holder, append_value, r, err);
    if ((holder && mr_holder_drain(holder, count_value, r, err) < 0) ||
        mr_buffer_reserve(&r->result, MR_DECIMAL_TEXT_BYTES, err) < 0)
        return -1;
    if (kind == MR_COLUMN_MEAN && (int64_t)total_of(r, MR_TOTAL_COUNT).coefficient <= 0)
        return mr_fail(err, MR_ERR_DATA, "its partial states have no count");
    r->result.size =
        (size_t)(put_number(r, kind, r->result.data + r->result.size) - r->result.data);
    return 0;
}

static int emit_value(void *context, struct mr_slice value, struct mr_error *err)
{
    struct reduction *r = context;
    return mr_emit_copy(&r->out, r->key, value, err);
}

static int emit_result(struct reduction *r, struct mr_error *err)
{
    r->result.size = 0;
    for (size_t i = 0; i < r->reducer->column_count; i++)
        if ((i > 0 && mr_buffer_append(&r->result, "\t", 1, err) < 0) ||
            append_column(r, i, err) < 0)
            return -1;
    if (r->result_begun)
        return write_piece(r, true, err);
    if (r->result.size <= PIECE_BYTES)
        return emit_value(r, mr_buffer_slice(&r->result), err);
    if (mr_emit(&r->out, r->key, mr_buffer_slice(&r->result), err) < 0)
        return -1;
    return mr_emitter_flush(&r->out, err);
}

static int end_group(struct reduction *r, struct mr_error *err)
{
    const struct mr_reducer *reducer = r->reducer;
    r->has_totals = false;
    if (MR_UNLIKELY(r->has_carry)) {
        r->has_carry = false;
        mr_wide_sum_add(&r->carry, &r->totals[r->sum_index]);
        if (mr_wide_sum_take(&r->carry, &r->totals[r->sum_index], err) < 0)
            return -1;
    }
    bool result_is_total = reducer->column_count == 1 && reducer->total_count == 1;
    if (result_is_total || (r->config.combining && !reducer->needs_values))
        return emit_totals(r, err);
    if (r->config.combining)
        return mr_holder_drain(r->holders[0], emit_value, r, err);
    return emit_result(r, err);
}

static struct mr_slice result_key(const struct mr_reduce_config *config, struct mr_slice key)
{
    size_t fields = config->key_fields;
    for (size_t i = 0; fields > 0 && i < key.size; i++)
        if (key.data[i] == config->key_separator && --fields == 0)
            key.size = i;
    return key;
}

static int reduce_batch(struct reduction *r, const struct mr_batch *batch, const bool *starts,
                        struct mr_error *err)
{
    bool key_in_batch = false;
    for (size_t start = 0, end; start < batch->count; start = end) {
        if (starts[start]) {
            if (r->in_group && end_group(r, err) < 0)
                return mr_blame_key(r->key, err);
            r->key = result_key(&r->config, batch->records[start].key);
            r->in_group = key_in_batch = true;
        }
        for (end = start + 1; end < batch->count && !starts[end];)
            end++;
        if (fold_records(r, batch->records + start, end - start, err) < 0)
            return mr_blame_key(r->key, err);
    }
    if (mr_emitter_flush(&r->out, err) < 0 ||
        (key_in_batch && mr_buffer_assign(&r->key_copy, r->key, err) < 0))
        return -1;
    r->key = mr_buffer_slice(&r->key_copy);
    return 0;
}

/* Whether the output is the input: for identity, and for states that combining cannot shrink. */
static bool copies_records(const struct mr_reduce_config *config)
{
    const struct mr_reducer *reducer = config->reducer;
    if (!config->combining || !reducer->needs_values)
        return reducer->column_count == 0;
    return reducer->column_count != 1 || mr_reducer_has(reducer, MR_COLUMN_MEDIAN) ||
           mr_reducer_has(reducer, MR_COLUMN_COLLECT);
}

static int reduce_groups(struct reduction *r, struct mr_group_reader groups, struct mr_error *err)
{
    bool copying = copies_records(&r->config);
    struct mr_batch batch;
    const bool *starts;
    ssize_t count;
    while ((count = groups.next(groups.context, &batch, &starts, err)) > 0)
        if ((copying ? mr_sink_write(r->out.sink, &batch, err)
                     : reduce_batch(r, &batch, starts, err)) < 0)
            return -1;
    if (count < 0)
        return -1;
    if (r->in_group && end_group(r, err) < 0)
        return mr_blame_key(r->key, err);
    return mr_emitter_flush(&r->out, err);
}

static int prepare(struct reduction *r, struct mr_error *err)
{
    const struct mr_reducer *reducer = r->reducer;
    while (r->sum_index < reducer->total_count && reducer->totals[r->sum_index] != MR_TOTAL_SUM)
        r->sum_index++;
    for (size_t i = 0; i < reducer->column_count; i++) {
        if (reducer->columns[i].kind < MR_COLUMN_MEDIAN)
            continue;
        r->holders[i] =
            mr_holder_new(reducer->columns[i], r->config.memory_bytes, &r->config.spill, err);
        if (!r->holders[i])
            return -1;
    }
    return 0;
}

int mr_reduce(const struct mr_reduce_config *config, struct mr_group_reader groups,
              struct mr_sink *sink, struct mr_error *err)
{
    struct reduction r = {.config = *config, .reducer = config->reducer, .out.sink = sink};
    /* Every holder keeps up to a tenth of its budget, but only one at a time sorts. */
    r.config.memory_bytes = config->memory_bytes / (8 + r.reducer->column_count) * 8;
    int status = prepare(&r, err) < 0 ? -1 : reduce_groups(&r, groups, err);
    for (size_t i = 0; i < r.reducer->column_count; i++)
        mr_holder_free(r.holders[i]);
    mr_emitter_free(&r.out);
    mr_buffer_free(&r.key_copy);
    mr_buffer_free(&r.result);
    return status;
}
