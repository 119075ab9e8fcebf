#include "key/pick.h"

static int join_unquoted(struct mr_field_cursor *cursor, const struct mr_key *key,
                         struct mr_buffer *joined, size_t *last_start, struct mr_error *err)
{
    const struct mr_dialect dialect = {.separator = cursor->separator, .quoted = true};
    struct mr_buffer unquoted = {0};
    int result = 0;
    joined->size = 0;
    *last_start = SIZE_MAX;
    size_t start = mr_field_start(cursor, key->first, MR_SPLIT_QUOTED);
    for (size_t i = key->first; i <= key->last && start <= cursor->row.size && result == 0; i++) {
        size_t end = mr_field_end(cursor, i, MR_SPLIT_QUOTED);
        struct mr_slice field = {cursor->row.data + start, end - start};
        result = mr_buffer_append(joined, &dialect.separator, i > key->first, err);
        if (i == key->last)
            *last_start = joined->size;
        if (result < 0 || mr_field_unquote(&dialect, &field, &unquoted, err) < 0 ||
            mr_buffer_append(joined, field.data, field.size, err) < 0)
            result = -1;
        start = end + 1;
    }
    *last_start = mr_min(*last_start, joined->size);
    mr_buffer_free(&unquoted);
    return result;
}

int mr_pick(const struct mr_order_plan *plan, const struct mr_key *key, struct mr_slice record,
            struct mr_buffer *scratch, struct mr_slice *text, struct mr_error *err)
{
    struct mr_slice row = plan->table && !key->whole ? mr_row_without_cr(record) : record;
    struct mr_field_cursor cursor = mr_cursor_start(row, plan->separator, plan->splitting);
    if (plan->splitting != MR_SPLIT_QUOTED || key->whole || !memchr(row.data, '"', row.size)) {
        *text = mr_extent_of(row, mr_pick_extent(&cursor, key, plan->table, plan->splitting));
        return 0;
    }
    size_t last_start;
    if (join_unquoted(&cursor, key, scratch, &last_start, err) < 0)
        return -1;
    row = mr_buffer_slice(scratch);
    *text = mr_extent_of(row, mr_trim(key, row, (struct mr_extent){0, row.size}, last_start));
    return 0;
}

int mr_order_key_text(const struct mr_order *order, struct mr_slice key, struct mr_buffer *scratch,
                      struct mr_slice *text, struct mr_error *err)
{
    const struct mr_order_plan *plan = order->plan;
    *text = key;
    if (order->by_key || plan->keys[plan->deciding_count - 1].whole)
        return 0;
    if (plan->deciding_count == 1)
        return mr_pick(plan, plan->keys, key, scratch, text, err);

    struct mr_buffer unquoted = {0};
    int result = 0;
    scratch->size = 0;
    for (size_t i = 0; i < plan->deciding_count && result == 0; i++) {
        result = mr_pick(plan, &plan->keys[i], key, &unquoted, text, err);
        bool blanks = plan->splitting == MR_SPLIT_BLANKS;
        bool parted = i == 0 || (blanks && mr_skip_blanks(*text, 0) > 0);
        if (result < 0 ||
            mr_buffer_append(scratch, blanks ? (const uint8_t *)" " : &plan->separator, !parted,
                             err) < 0 ||
            mr_buffer_append(scratch, text->data, text->size, err) < 0)
            result = -1;
    }
    mr_buffer_free(&unquoted);
    *text = mr_buffer_slice(scratch);
    return result;
}
