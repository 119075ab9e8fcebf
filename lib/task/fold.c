/* fold.c - running totals and holders, and the record that is made of them when a group ends. */
#include "task/fold.h"

#include "base/memory.h"
#include "base/simd.h"
#include "base/units.h"
#include "record/fields.h"
#include "task/holder.h"

/* A result that is longer goes out in pieces, where the sink allows. */
#define PIECE_BYTES (128 * MR_KIB)

struct mr_fold {
    const struct mr_fold_config *config;
    const struct mr_reducer *reducer;
    struct mr_holder *holders[MR_MAX_COLUMNS]; /* NULL for a column made from totals */
    size_t index_of[MR_TOTAL_KINDS];           /* among the totals; their count if it is not one */
    bool reads_states;                         /* a value is totals, and not a number */

    bool in_group;
    struct mr_slice key;
    struct mr_buffer key_copy; /* of a group that outlasts its first batch */
    bool has_totals;
    struct mr_decimal totals[MR_TOTAL_KINDS];
    struct mr_decimal addends[MR_TOTAL_KINDS]; /* on their way into the totals */
    bool has_carry;
    struct mr_wide_sum carry; /* the part of the sum that did not fit */

    struct mr_emitter *out; /* during a call that may write */
    struct mr_buffer result;
    bool result_begun; /* a piece of it has been written */
    uint64_t listed;   /* values of the current column */
};

static MR_ALWAYS_INLINE int emit_totals(struct mr_fold *fold, struct mr_error *err)
{
    uint8_t *text = mr_emitter_reserve(fold->out, MR_TOTALS_TEXT_BYTES, err);
    if (!text)
        return -1;
    uint8_t *end = mr_totals_put(fold->reducer, text, fold->totals);
    return mr_emit(fold->out, fold->key, mr_emitter_keep(fold->out, text, end), err);
}

/* Makes way for a number that its total cannot take. */
static MR_NOINLINE int set_sum_aside(struct mr_fold *fold, struct mr_error *err)
{
    if (fold->config->combining) {
        fold->has_totals = false;
        return emit_totals(fold, err);
    }
    mr_wide_sum_add(&fold->carry, &fold->totals[fold->index_of[MR_TOTAL_SUM]]);
    fold->totals[fold->index_of[MR_TOTAL_SUM]] = (struct mr_decimal){0};
    fold->has_carry = true;
    return 0;
}

static int add_totals(struct mr_fold *fold, const struct mr_decimal *numbers, struct mr_error *err)
{
    const struct mr_reducer *reducer = fold->reducer;
    /* The sum goes first, since only it can fail to fit. */
    size_t sum = fold->index_of[MR_TOTAL_SUM];
    if (fold->has_totals && sum < reducer->total_count &&
        !mr_decimal_add(&fold->totals[sum], &numbers[sum])) {
        if (set_sum_aside(fold, err) < 0)
            return -1;
        fold->totals[sum] = numbers[sum];
    }
    for (size_t i = 0; i < reducer->total_count; i++) {
        if (!fold->has_totals)
            fold->totals[i] = numbers[i];
        else if (i != sum && !mr_total_fold(reducer->totals[i], &fold->totals[i], &numbers[i]))
            return mr_fail(err, MR_ERR_DATA, "overflow: the count is too large");
    }
    fold->has_totals = true;
    return 0;
}

/* Makes the totals of the records up to the first that is not a short number, and returns how many
 * those are. The least is found as the greatest of the negated, so that more places win a tie. */
static MR_ALWAYS_INLINE size_t total_short_values(const struct mr_fold *fold,
                                                  const struct mr_record *records, size_t count,
                                                  bool lone_sum, struct mr_decimal *totals)
{
    int64_t sum = 0, negated = INT64_MIN, greatest = INT64_MIN, number;
    unsigned sum_scale = 0, scale;
    size_t taken = 0;
    for (; taken < count && mr_decimal_parse_short(records[taken].value, &number, &scale);
         taken++) {
        sum += number * mr_short_units[scale];
        sum_scale = scale > sum_scale ? scale : sum_scale;
        int64_t low = mr_short_rank(-number, scale), high = mr_short_rank(number, scale);
        negated = low > negated ? low : negated;
        greatest = high > greatest ? high : greatest;
    }
    if (taken == 0)
        return 0;
    if (lone_sum) {
        totals[0] = mr_decimal_of_units(sum, sum_scale);
        return taken;
    }
    for (size_t i = 0; i < fold->reducer->total_count; i++) {
        enum mr_total kind = fold->reducer->totals[i];
        if (kind == MR_TOTAL_COUNT)
            totals[i] = (struct mr_decimal){taken, 0};
        else if (kind == MR_TOTAL_SUM)
            totals[i] = mr_decimal_of_units(sum, sum_scale);
        else if (kind == MR_TOTAL_MIN)
            totals[i] = mr_decimal_of_units(-(negated >> 3), (unsigned)(negated & 7));
        else
            totals[i] = mr_decimal_of_rank(greatest);
    }
    return taken;
}

/* Makes the totals of one or more of the first records. Returns of how many, or -1. */
static MR_ALWAYS_INLINE ssize_t total_some(const struct mr_fold *fold,
                                           const struct mr_record *records, size_t count,
                                           struct mr_decimal *totals, struct mr_error *err)
{
    const struct mr_reducer *reducer = fold->reducer;
    if (!reducer->needs_numbers && !fold->reads_states) {
        totals[0] = (struct mr_decimal){count, 0};
        return (ssize_t)count;
    }
    size_t taken = 0;
    if (reducer->total_count == 1 && reducer->totals[0] <= MR_TOTAL_SUM)
        taken = total_short_values(fold, records, count, true, totals);
    else if (reducer->total_count == 1 || !fold->reads_states)
        taken = total_short_values(fold, records, count, false, totals);
    if (MR_LIKELY(taken > 0))
        return (ssize_t)taken;
    int status = fold->reads_states ? mr_totals_of_state(reducer, records->value, totals, err)
                                    : mr_totals_of_value(reducer, records->value, totals, err);
    return status < 0 ? -1 : 1;
}

static MR_ALWAYS_INLINE int add_records(struct mr_fold *fold, const struct mr_record *records,
                                        size_t count, struct mr_error *err)
{
    const struct mr_reducer *reducer = fold->reducer;
    for (size_t done = reducer->total_count ? 0 : count; done < count;) {
        bool adding = fold->has_totals;
        ssize_t taken = total_some(fold, records + done, count - done,
                                   adding ? fold->addends : fold->totals, err);
        if (taken < 0 || (adding && add_totals(fold, fold->addends, err) < 0))
            return -1;
        fold->has_totals = true;
        done += (size_t)taken;
    }
    for (size_t i = 0; reducer->needs_values && i < reducer->column_count; i++)
        if (fold->holders[i] && mr_holder_add(fold->holders[i], records, count, err) < 0)
            return -1;
    return 0;
}

static int write_piece(struct mr_fold *fold, bool last, struct mr_error *err)
{
    bool first = !fold->result_begun;
    struct mr_slice piece = mr_buffer_slice(&fold->result);
    fold->result_begun = !last;
    fold->result.size = 0;
    if (mr_emitter_flush(fold->out, err) < 0)
        return -1;
    return fold->config->write_piece(fold->out->sink, fold->key, piece, first, last, err);
}

static int append_value(void *context, struct mr_slice value, struct mr_error *err)
{
    struct mr_fold *fold = context;
    return mr_buffer_append(&fold->result, value.data, value.size, err);
}

static int append_to_list(void *context, struct mr_slice value, struct mr_error *err)
{
    static const struct mr_dialect list = {.separator = ',', .quoted = true};
    struct mr_fold *fold = context;
    if ((fold->listed++ > 0 && mr_buffer_append(&fold->result, ",", 1, err) < 0) ||
        mr_field_append(&list, value, &fold->result, err) < 0)
        return -1;
    if (fold->config->write_piece && fold->result.size > PIECE_BYTES)
        return write_piece(fold, false, err);
    if (fold->key.size + fold->result.size > MR_MAX_RECORD_BYTES)
        return mr_fail(err, MR_ERR_DATA, "its list is longer than a record can be (%s)",
                       mr_size_label(MR_MAX_RECORD_BYTES).text);
    return 0;
}

static int count_value(void *context, struct mr_slice value, struct mr_error *err)
{
    (void)value;
    (void)err;
    struct mr_fold *fold = context;
    fold->listed++;
    return 0;
}

static struct mr_decimal total_of(const struct mr_fold *fold, enum mr_total kind)
{
    return fold->totals[fold->index_of[kind]];
}

static uint8_t *put_number(const struct mr_fold *fold, enum mr_column_kind kind, uint8_t *to)
{
    switch (kind) {
    case MR_COLUMN_COUNT:
        return mr_decimal_put(to, total_of(fold, MR_TOTAL_COUNT));
    case MR_COLUMN_SUM:
        return mr_decimal_put(to, total_of(fold, MR_TOTAL_SUM));
    case MR_COLUMN_MIN:
        return mr_decimal_put(to, total_of(fold, MR_TOTAL_MIN));
    case MR_COLUMN_MAX:
        return mr_decimal_put(to, total_of(fold, MR_TOTAL_MAX));
    case MR_COLUMN_MEAN:
        return mr_decimal_put_mean(to, total_of(fold, MR_TOTAL_SUM),
                                   (uint64_t)total_of(fold, MR_TOTAL_COUNT).coefficient);
    default:
        return mr_decimal_put(to, (struct mr_decimal){fold->listed, 0});
    }
}

static int append_column(struct mr_fold *fold, size_t column, struct mr_error *err)
{
    enum mr_column_kind kind = fold->reducer->columns[column].kind;
    struct mr_holder *holder = fold->holders[column];
    fold->listed = 0;
    if (kind == MR_COLUMN_COLLECT || kind == MR_COLUMN_TOP)
        return mr_holder_drain(holder, append_to_list, fold, err);
    if (holder && kind != MR_COLUMN_DISTINCT)
        return mr_holder_drain(holder, append_value, fold, err);
    if ((holder && mr_holder_drain(holder, count_value, fold, err) < 0) ||
        mr_buffer_reserve(&fold->result, MR_DECIMAL_TEXT_BYTES, err) < 0)
        return -1;
    if (kind == MR_COLUMN_MEAN && (int64_t)total_of(fold, MR_TOTAL_COUNT).coefficient <= 0)
        return mr_fail(err, MR_ERR_DATA, "its partial states have no count");
    fold->result.size =
        (size_t)(put_number(fold, kind, fold->result.data + fold->result.size) - fold->result.data);
    return 0;
}

static int emit_value(void *context, struct mr_slice value, struct mr_error *err)
{
    struct mr_fold *fold = context;
    return mr_emit_copy(fold->out, fold->key, value, err);
}

static int emit_result(struct mr_fold *fold, struct mr_error *err)
{
    fold->result.size = 0;
    for (size_t i = 0; i < fold->reducer->column_count; i++)
        if ((i > 0 && mr_buffer_append(&fold->result, "\t", 1, err) < 0) ||
            append_column(fold, i, err) < 0)
            return -1;
    if (fold->result_begun)
        return write_piece(fold, true, err);
    struct mr_slice result = mr_buffer_slice(&fold->result);
    if (result.size <= PIECE_BYTES) {
        uint8_t *text = mr_emitter_reserve(fold->out, result.size, err);
        if (!text)
            return -1;
        uint8_t *end = mr_copy_short(text, result.data, result.size);
        return mr_emit(fold->out, fold->key, mr_emitter_keep(fold->out, text, end), err);
    }
    if (mr_emit(fold->out, fold->key, result, err) < 0)
        return -1;
    return mr_emitter_flush(fold->out, err);
}

static MR_ALWAYS_INLINE int end_group(struct mr_fold *fold, struct mr_error *err)
{
    const struct mr_reducer *reducer = fold->reducer;
    fold->in_group = fold->has_totals = false;
    if (MR_UNLIKELY(fold->has_carry)) {
        fold->has_carry = false;
        mr_wide_sum_add(&fold->carry, &fold->totals[fold->index_of[MR_TOTAL_SUM]]);
        if (mr_wide_sum_take(&fold->carry, &fold->totals[fold->index_of[MR_TOTAL_SUM]], err) < 0)
            return -1;
    }
    bool result_is_total = reducer->column_count == 1 && reducer->total_count == 1;
    if (result_is_total || (fold->config->combining && !reducer->needs_values))
        return emit_totals(fold, err);
    if (fold->config->combining)
        return mr_holder_drain(fold->holders[0], emit_value, fold, err);
    return emit_result(fold, err);
}

static struct mr_slice result_key(const struct mr_fold_config *config, struct mr_slice key)
{
    size_t fields = config->key_fields;
    for (size_t i = 0; fields > 0 && i < key.size; i++)
        if (key.data[i] == config->key_separator && --fields == 0)
            key.size = i;
    return key;
}

static int keep_key(struct mr_fold *fold, struct mr_error *err)
{
    if (mr_buffer_assign(&fold->key_copy, fold->key, err) < 0)
        return -1;
    fold->key = mr_buffer_slice(&fold->key_copy);
    return 0;
}

int mr_fold_groups(struct mr_fold *fold, const struct mr_record *records, const bool *starts,
                   size_t count, struct mr_emitter *out, struct mr_error *err)
{
    /* Listing the ends first spares a branch that no group's length would let the CPU predict. */
    uint16_t ends[MR_BATCH_RECORDS];
    size_t runs = 0;
    for (size_t i = 1; i < count; i++) {
        ends[runs] = (uint16_t)i;
        runs += starts[i];
    }
    ends[runs] = (uint16_t)count;

    bool key_in_batch = false;
    fold->out = out;
    for (size_t start = 0, run = 0; start < count; start = ends[run++]) {
        if (starts[start]) {
            if (fold->in_group && end_group(fold, err) < 0)
                return mr_blame_key(fold->key, err);
            fold->key = result_key(fold->config, records[start].key);
            fold->in_group = key_in_batch = true;
        }
        if (add_records(fold, records + start, ends[run] - start, err) < 0)
            return mr_blame_key(fold->key, err);
    }
    if (mr_emitter_flush(out, err) < 0)
        return -1;
    return key_in_batch ? keep_key(fold, err) : 0;
}

int mr_fold_begin(struct mr_fold *fold, struct mr_slice key, struct mr_error *err)
{
    fold->in_group = true;
    fold->key = result_key(fold->config, key);
    return keep_key(fold, err);
}

struct mr_slice mr_fold_key(const struct mr_fold *fold)
{
    return fold->key;
}

int mr_fold_add(struct mr_fold *fold, const struct mr_record *records, size_t count,
                struct mr_error *err)
{
    return add_records(fold, records, count, err);
}

/* A combiner writes a state wherever its sum would overflow, which depends on where it began. */
bool mr_fold_can_absorb(const struct mr_fold_config *config)
{
    const struct mr_reducer *reducer = config->reducer;
    return !config->combining || reducer->needs_values ||
           !(mr_reducer_has(reducer, MR_COLUMN_SUM) || mr_reducer_has(reducer, MR_COLUMN_MEAN));
}

int mr_fold_absorb(struct mr_fold *fold, struct mr_fold *later, struct mr_error *err)
{
    if (later->has_totals && add_totals(fold, later->totals, err) < 0)
        return mr_blame_key(fold->key, err);
    if (later->has_carry) {
        mr_wide_sum_absorb(&fold->carry, &later->carry);
        fold->has_carry = true;
    }
    later->in_group = later->has_totals = later->has_carry = false;
    for (size_t i = 0; i < fold->reducer->column_count; i++)
        if (fold->holders[i] && mr_holder_absorb(fold->holders[i], later->holders[i], err) < 0)
            return -1;
    return 0;
}

int mr_fold_end(struct mr_fold *fold, struct mr_emitter *out, struct mr_error *err)
{
    fold->out = out;
    if (fold->in_group && end_group(fold, err) < 0)
        return mr_blame_key(fold->key, err);
    return mr_emitter_flush(out, err);
}

struct mr_fold *mr_fold_new(const struct mr_fold_config *config, size_t memory_bytes,
                            unsigned threads, struct mr_error *err)
{
    const struct mr_reducer *reducer = config->reducer;
    struct mr_fold *fold = mr_alloc(1, sizeof *fold, err);
    if (!fold)
        return NULL;
    fold->config = config;
    fold->reducer = reducer;
    fold->reads_states = config->partial_input && !reducer->needs_values;
    fold->key = MR_EMPTY_SLICE;
    for (size_t kind = 0; kind < MR_TOTAL_KINDS; kind++)
        fold->index_of[kind] = reducer->total_count;
    for (size_t i = 0; i < reducer->total_count; i++)
        fold->index_of[reducer->totals[i]] = i;

    /* Every holder keeps up to an eighth of its budget, but only one at a time sorts. */
    struct mr_bag_config bags = {memory_bytes / (8 + reducer->column_count) * 8, threads,
                                 &config->spill};
    for (size_t i = 0; i < reducer->column_count; i++) {
        if (reducer->columns[i].kind >= MR_COLUMN_MEDIAN &&
            !(fold->holders[i] = mr_holder_new(reducer->columns[i], bags, err))) {
            mr_fold_free(fold);
            return NULL;
        }
    }
    return fold;
}

void mr_fold_free(struct mr_fold *fold)
{
    if (!fold)
        return;
    for (size_t i = 0; i < fold->reducer->column_count; i++)
        mr_holder_free(fold->holders[i]);
    mr_buffer_free(&fold->key_copy);
    mr_buffer_free(&fold->result);
    free(fold);
}
