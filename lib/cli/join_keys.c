#include "cli/join_keys.h"

#include "base/memory.h"

enum {
    MAX_KEY_COLUMNS = 1000,
    SKIP_BLANKS = MR_KEY_BLANKS | MR_KEY_NUMERIC | MR_KEY_GENERAL | MR_KEY_HUMAN,
    CONTINUED = 1 << 30, /* beside the modifiers: the key goes on into the next column */
};

int mr_join_keys_prepare(struct mr_join_keys *keys, const struct mr_key_args *common,
                         const struct mr_texts *own, struct mr_input_config *input,
                         struct mr_error *err)
{
    const struct mr_texts *given = own->count > 0 ? own : &common->keys;
    keys->args = *common;
    keys->args.keys = (struct mr_texts){0};
    keys->columns = mr_alloc(MAX_KEY_COLUMNS, sizeof *keys->columns, err);
    keys->modifiers = mr_alloc(MAX_KEY_COLUMNS, sizeof *keys->modifiers, err);
    keys->texts = mr_alloc(given->count + 1, sizeof *keys->texts, err);
    if (!keys->columns || !keys->modifiers || !keys->texts)
        return -1;
    for (size_t i = 0; i < given->count; i++) {
        const char *key = given->items[i];
        bool open_ended = mr_key_column_name(key).size == 0 && !strchr(key, ',');
        keys->texts[i] = open_ended
                             ? mr_format(err, "%s,%.*s", key, (int)strspn(key, "0123456789"), key)
                             : mr_format(err, "%s", key);
        if (!keys->texts[i] || mr_texts_add(&keys->args.keys, keys->texts[i], err) < 0)
            return -1;
    }
    return mr_keys_prepare(&keys->args, input, err);
}

static int add_columns(struct mr_join_keys *keys, const char *key, const struct mr_table *table,
                       struct mr_error *err)
{
    struct mr_slice name = mr_key_column_name(key);
    size_t first;
    size_t last;
    if (name.size > 0) {
        if (mr_table_find_column(table, name, &first, err) < 0)
            return -1;
        last = first;
    } else {
        first = strtoul(key, NULL, 10) - 1;
        last = strtoul(strchr(key, ',') + 1, NULL, 10) - 1;
    }
    if ((name.size == 0 && strchr(key, '.')) || last < first ||
        last - first >= MAX_KEY_COLUMNS - keys->column_count)
        return mr_fail(err, MR_ERR_USAGE, "key %s: a join is on 1 to %d whole columns",
                       mr_quote(key, strlen(key)).text, MAX_KEY_COLUMNS);
    unsigned modifiers = 0;
    for (unsigned bit = 0; MR_MODIFIER_LETTERS[bit]; bit++)
        modifiers |= strchr(key + name.size, MR_MODIFIER_LETTERS[bit]) ? 1U << bit : 0;
    modifiers = modifiers ? modifiers : keys->args.spec.modifiers;
    if (table && table->dialect.spaced && last > 0 && !(modifiers & SKIP_BLANKS))
        return mr_fail(err, MR_ERR_USAGE,
                       "key %s: a space follows each separator in its table; add the modifier b",
                       mr_quote(key, strlen(key)).text);
    for (size_t column = first; column <= last; column++) {
        keys->modifiers[keys->column_count] = modifiers | (column < last ? CONTINUED : 0);
        keys->columns[keys->column_count++] = column;
    }
    return 0;
}

int mr_join_keys_compile(struct mr_join_keys *keys, struct mr_join_side *side, struct mr_error *err)
{
    static const char *const first_column[] = {"1,1"};
    const struct mr_shape *shape = mr_input_shape(side->source);
    struct mr_keyspec *spec = &keys->args.spec;
    side->dialect = (struct mr_dialect){.separator = spec->has_separator ? spec->separator : '\t'};
    side->header = MR_EMPTY_SLICE;
    if (shape->table) {
        side->dialect = shape->table->dialect;
        side->header = shape->table->header;
    }
    if (!mr_format_has_values(shape->format)) {
        if (shape->format == MR_FORMAT_FIXED || side->dialect.separator == 0)
            return mr_fail(err, MR_ERR_USAGE,
                           "rows to be joined need a separator; give -t or --csv");
        if (spec->key_count == 0) {
            spec->keys = first_column;
            spec->key_count = 1;
        }
    }
    keys->order = mr_keys_stream_order(&keys->args, shape, MR_FOR_GROUPING, err);
    if (!keys->order)
        return -1;
    for (size_t i = 0; i < spec->key_count; i++)
        if (add_columns(keys, spec->keys[i], shape->table, err) < 0)
            return -1;
    side->order = keys->order;
    side->columns = keys->columns;
    side->column_count = keys->column_count;
    return 0;
}

int mr_join_keys_check(const struct mr_join_keys *left, const struct mr_join_keys *right,
                       struct mr_error *err)
{
    const char *left_text = mr_order_describe(left->order);
    const char *right_text = mr_order_describe(right->order);
    size_t count = left->column_count;
    if (count == right->column_count &&
        (count == 0 ? strcmp(left_text, right_text) == 0
                    : memcmp(left->modifiers, right->modifiers, count * sizeof(unsigned)) == 0))
        return 0;
    return mr_fail(err, MR_ERR_USAGE,
                   "the left order (%s) does not compare with the right one (%s); give both sides "
                   "as many keys, with the same modifiers",
                   left_text, right_text);
}

void mr_join_keys_free(struct mr_join_keys *keys)
{
    mr_order_free(keys->order);
    mr_keys_free(&keys->args);
    for (size_t i = 0; keys->texts && keys->texts[i]; i++)
        free(keys->texts[i]);
    free(keys->texts);
    free(keys->columns);
    free(keys->modifiers);
}
