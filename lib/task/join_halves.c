#include "task/join_halves.h"

#include "base/memory.h"
#include "base/simd.h"

/* A table up to this wide is split a batch at a time. */
enum { NARROW_FIELDS = 32 };

static uint8_t output_separator(const struct mr_join_config *config)
{
    return config->left.dialect.separator ? config->left.dialect.separator : ' ';
}

static int add_separator(const struct mr_join_config *config, struct mr_buffer *row,
                         struct mr_error *err)
{
    return mr_buffer_append(row, &(uint8_t){output_separator(config)}, 1, err);
}

static int add_missing(const struct mr_join_config *config, struct mr_buffer *row,
                       struct mr_error *err)
{
    return mr_field_append(&config->left.dialect, mr_slice_of_text(config->missing), row, err);
}

/* The place of a field among those joined on, or their count. */
static size_t rank_of(const struct mr_join_side *side, size_t column)
{
    size_t rank = 0;
    while (rank < side->column_count && side->columns[rank] != column)
        rank++;
    return rank;
}

/* Returns the number of fields, all of which are then in halves->fields; or -1. */
static inline ssize_t split(struct mr_halves *halves, struct mr_slice row, struct mr_error *err)
{
    size_t count;
    while ((count = mr_fields_split(&halves->side->dialect, row, halves->fields,
                                    halves->field_limit)) == halves->field_limit) {
        size_t limit = 2 * halves->field_limit + 16;
        struct mr_slice *fields = mr_realloc(halves->fields, limit, sizeof *fields, err);
        if (!fields)
            return -1;
        halves->fields = fields;
        halves->field_limit = limit;
    }
    if (halves->width == 0)
        halves->width = count;
    return (ssize_t)count;
}

static bool is_left_dialect(const struct mr_halves *right)
{
    const struct mr_dialect *from = &right->side->dialect, *to = &right->config->left.dialect;
    return from->separator == to->separator && from->quoted == to->quoted;
}

static int add_right_field(struct mr_halves *right, struct mr_slice field, struct mr_buffer *row,
                           struct mr_error *err)
{
    if (is_left_dialect(right))
        return mr_buffer_append(row, field.data, field.size, err);
    if (mr_field_unquote(&right->side->dialect, &field, &right->scratch, err) < 0)
        return -1;
    return mr_field_append(&right->config->left.dialect, field, row, err);
}

/* The common case of make_right: the row is full, and its fields stay as they are written. */
static MR_ALWAYS_INLINE int copy_right(struct mr_halves *right, struct mr_slice row,
                                       const struct mr_slice *fields, size_t count,
                                       struct mr_error *err)
{
    if (mr_buffer_reserve(&right->text, row.size + 1, err) < 0)
        return -1;
    const struct mr_join_side *side = right->side;
    uint8_t separator = output_separator(right->config), *to = right->text.data + right->text.size;
    for (size_t i = 0; i < count; i++) {
        if (rank_of(side, i) == side->column_count) {
            *to = separator;
            to = mr_copy_short(to + 1, fields[i].data, fields[i].size);
        }
    }
    right->text.size = (size_t)(to - right->text.data);
    return 0;
}

static int make_right(struct mr_halves *right, struct mr_slice row, struct mr_error *err)
{
    const struct mr_join_side *side = right->side;
    ssize_t count = split(right, row, err);
    if (count < 0)
        return -1;
    size_t width = side->dialect.quoted ? mr_max(right->width, (size_t)count) : (size_t)count;
    if (width == (size_t)count && is_left_dialect(right))
        return copy_right(right, row, right->fields, width, err);
    for (size_t i = 0; i < width; i++) {
        if (rank_of(side, i) < side->column_count)
            continue;
        if (add_separator(right->config, &right->text, err) < 0 ||
            (i < (size_t)count && add_right_field(right, right->fields[i], &right->text, err) < 0))
            return -1;
    }
    return 0;
}

/* Writes nothing for a row that can stand as it is. */
static int make_left(struct mr_halves *left, struct mr_slice row, struct mr_error *err)
{
    if (!left->side->dialect.quoted && left->width > 0)
        return 0;
    ssize_t count = split(left, row, err);
    if (count < 0)
        return -1;
    if (MR_LIKELY((size_t)count == left->width))
        return 0;
    if ((size_t)count > left->width)
        return mr_fail(err, MR_ERR_DATA,
                       "the row has %zd fields but the first has %zu, so the joined columns would "
                       "not line up",
                       count, left->width);
    if (mr_buffer_append(&left->text, row.data, mr_row_without_cr(row).size, err) < 0)
        return -1;
    for (size_t i = (size_t)count; i < left->width; i++)
        if (add_separator(left->config, &left->text, err) < 0)
            return -1;
    return 0;
}

static bool is_divided(const struct mr_halves *halves)
{
    const struct mr_join_config *config = halves->config;
    return halves->side->column_count > 0 && config->kind != MR_JOIN_ANTI &&
           !(halves->side == &config->left && config->has_values);
}

bool mr_halves_are_settled(const struct mr_halves *halves)
{
    return halves->width > 0 || !is_divided(halves);
}

/* Writes the halves into `text`, and where each ends into `ends`. */
static int rewrite(struct mr_halves *halves, const struct mr_batch *batch, size_t *ends,
                   struct mr_error *err)
{
    bool is_left = halves->side == &halves->config->left;
    size_t width = halves->width, limit = width + 1, counts[MR_BATCH_RECORDS];
    bool by_batch = width > 0 && width <= NARROW_FIELDS && (is_left || is_left_dialect(halves));
    if (by_batch && mr_buffer_reserve(&halves->grid,
                                      MR_BATCH_RECORDS * limit * sizeof(struct mr_slice), err) < 0)
        return -1;
    struct mr_slice *grid = (struct mr_slice *)(void *)halves->grid.data;
    if (by_batch)
        MR_SIMD_CALL(mr_fields_split_batch)(&halves->side->dialect, batch, grid, limit, counts);

    halves->text.size = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct mr_slice row = batch->records[i].key;
        int status = 0;
        if (!by_batch || counts[i] != width)
            status = is_left ? make_left(halves, row, err) : make_right(halves, row, err);
        else if (!is_left)
            status = copy_right(halves, row, grid + i * limit, width, err);
        if (status < 0)
            return mr_batch_blame(batch, i, err);
        ends[i] = halves->text.size;
    }
    return 0;
}

int mr_halves_make(struct mr_halves *halves, const struct mr_batch *batch, struct mr_error *err)
{
    const struct mr_join_config *config = halves->config;
    bool is_left = halves->side == &config->left;
    bool divided = is_divided(halves);
    if (!divided || (is_left && !halves->side->dialect.quoted && halves->width > 0)) {
        for (size_t i = 0; i < batch->count; i++) {
            struct mr_slice key = batch->records[i].key;
            halves->records[i].key = divided   ? mr_row_without_cr(key)
                                     : is_left ? key
                                               : MR_EMPTY_SLICE;
            halves->records[i].value = batch->records[i].value;
        }
        return 0;
    }
    size_t ends[MR_BATCH_RECORDS] = {0};
    if (rewrite(halves, batch, ends, err) < 0)
        return -1;
    const uint8_t *text = mr_buffer_slice(&halves->text).data;
    for (size_t i = 0, start = 0; i < batch->count; start = ends[i++]) {
        halves->records[i].value = batch->records[i].value;
        halves->records[i].key = !is_left || ends[i] > start
                                     ? (struct mr_slice){text + start, ends[i] - start}
                                     : mr_row_without_cr(batch->records[i].key);
    }
    return 0;
}

int mr_halves_absent_right(const struct mr_halves *right, struct mr_buffer *key,
                           struct mr_error *err)
{
    const struct mr_join_side *side = right->side;
    key->size = 0;
    for (size_t i = 0; i < right->width && !right->config->has_values; i++)
        if (rank_of(side, i) == side->column_count && (add_separator(right->config, key, err) < 0 ||
                                                       add_missing(right->config, key, err) < 0))
            return -1;
    return 0;
}

int mr_halves_absent_left(const struct mr_halves *left, struct mr_halves *right,
                          struct mr_slice partner, struct mr_buffer *key, struct mr_error *err)
{
    const struct mr_join_side *side = left->side;
    if (side->column_count == 0)
        return mr_buffer_assign(key, partner, err);
    ssize_t count = split(right, partner, err);
    if (count < 0)
        return -1;
    size_t width = left->width;
    for (size_t rank = 0; rank < side->column_count; rank++)
        width = mr_max(width, side->columns[rank] + 1);
    key->size = 0;
    for (size_t i = 0; i < width; i++) {
        size_t rank = rank_of(side, i);
        int result = i > 0 ? add_separator(left->config, key, err) : 0;
        if (result == 0 && rank == side->column_count)
            result = add_missing(left->config, key, err);
        else if (result == 0 && right->side->columns[rank] < (size_t)count)
            result = add_right_field(right, right->fields[right->side->columns[rank]], key, err);
        if (result < 0)
            return -1;
    }
    return 0;
}

void mr_halves_free(struct mr_halves *halves)
{
    mr_buffer_free(&halves->text);
    mr_buffer_free(&halves->scratch);
    mr_buffer_free(&halves->grid);
    free(halves->fields);
}
