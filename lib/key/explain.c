#include "key/explain.h"

#include <ctype.h>
#include <stdlib.h>
#include <wchar.h>

#include "key/general.h"

/* A tab is shown as one character. */
static size_t width_of(struct mr_slice text)
{
    size_t width = 0;
    while (text.size > 0) {
        wchar_t character;
        size_t size = mbrtowc(&character, (const char *)text.data, text.size, &(mbstate_t){0});
        bool valid = size >= 1 && size <= text.size;
        int columns = valid ? wcwidth(character) : -1;
        if (columns >= 0)
            width += (size_t)columns;
        else
            width += text.data[0] == '\t' || !iscntrl(text.data[0]);
        text = mr_slice_from(text, valid ? size : 1);
    }
    return width;
}

static size_t number_size(const struct mr_order_plan *plan, const struct mr_key *key,
                          struct mr_slice text)
{
    size_t at = text.size > 0 && text.data[0] == '-', digits = 0;
    for (size_t run; (run = mr_digits_at(text, at).size) > 0;) {
        at += run;
        digits += run;
        if (!plan->rules.thousands || at == text.size || text.data[at] != plan->rules.thousands)
            break;
        if (mr_digits_at(text, at + 1).size == 0)
            return at;
        at++;
    }
    if (at < text.size &&
        (text.data[at] == plan->rules.point || (plan->decimal_comma && text.data[at] == ','))) {
        size_t run = mr_digits_at(text, at + 1).size;
        at += 1 + run;
        digits += run;
    }
    bool unit = key->kind == MR_KIND_HUMAN && at < text.size && mr_unit_rank(text.data[at]);
    return digits > 0 ? at + unit : 0;
}

/* Narrows a key's text to the number or month that it starts with. */
static int narrow(const struct mr_order_plan *plan, const struct mr_key *key, struct mr_slice *text,
                  struct mr_error *err)
{
    *text = mr_slice_from(*text, mr_skip_blanks(*text, 0));
    if (key->kind == MR_KIND_MONTH) {
        unsigned month = mr_rules_month(&plan->rules, *text);
        text->size = month ? plan->rules.months[month - 1].size : 0;
    } else if (key->kind == MR_KIND_GENERAL) {
        struct mr_buffer scratch = {0};
        long double value;
        int result = mr_general_read(plan, *text, &scratch, &value, &text->size, err);
        mr_buffer_free(&scratch);
        return result;
    } else {
        text->size = number_size(plan, key, *text);
    }
    return 0;
}

static int repeat(struct mr_buffer *marks, uint8_t byte, size_t count, struct mr_error *err)
{
    if (mr_buffer_reserve(marks, count, err) < 0)
        return -1;
    memset(marks->data + marks->size, byte, count);
    marks->size += count;
    return 0;
}

int mr_order_underline(const struct mr_order *order, struct mr_slice line, struct mr_buffer *marks,
                       struct mr_error *err)
{
    const struct mr_order_plan *plan = order->plan;
    for (const struct mr_key *key = plan->keys; key < plan->keys + plan->count; key++) {
        struct mr_slice row = plan->table && !key->whole ? mr_row_without_cr(line) : line;
        struct mr_field_cursor cursor = mr_cursor_start(row, plan->separator, plan->splitting);
        struct mr_extent extent = mr_pick_extent(&cursor, key, plan->table, plan->splitting);
        if (key->first == 0 && key->skip == 0) /* sort(1) shows no blanks skipped past its end */
            extent.start = mr_min(extent.start, extent.end);
        struct mr_slice text = mr_extent_of(row, extent);
        if (key->modifiers & (MR_KEY_ANY_NUMBER | MR_KEY_MONTH)) {

            if (plan->splitting == MR_SPLIT_QUOTED && text.size > 0 && text.data[0] == '"')
                text = mr_slice_from(text, 1);
            if (narrow(plan, key, &text, err) < 0)
                return -1;
        }
        size_t indent = width_of((struct mr_slice){row.data, (size_t)(text.data - row.data)});
        size_t width = width_of(text);
        if (repeat(marks, ' ', indent, err) < 0 || repeat(marks, '_', width, err) < 0 ||
            mr_buffer_printf(marks, err, "%s\n", width > 0 ? "" : "^ no match for key") < 0)
            return -1;
    }
    return 0;
}

static int advise_on_key(const struct mr_order_plan *plan, const struct mr_key *key, bool given,
                         struct mr_buffer *advice, struct mr_error *err)
{
    size_t number = (size_t)(key - plan->keys) + 1;
    bool numeric = key->modifiers & MR_KEY_ANY_NUMBER;
    bool skips_blanks = key->modifiers & MR_KEY_BLANKS ||
                        (!key->skip && (numeric || key->modifiers & MR_KEY_MONTH));
    bool in_line = key->last == 0 && key->take > 0;
    int result = 0;
    if (key->last < key->first)
        return mr_buffer_printf(advice, err, "key %zu has zero width and will be ignored\n",
                                number);
    if (given && plan->splitting == MR_SPLIT_BLANKS && !in_line &&
        (!skips_blanks || (key->take && !(key->modifiers & MR_KEY_END_BLANKS))))
        result |= mr_buffer_printf(
            advice, err,
            "leading blanks are significant in key %zu; consider also specifying 'b'\n", number);
    if (given && numeric && key->last > key->first)
        result |=
            mr_buffer_printf(advice, err, "key %zu is numeric and spans multiple fields\n", number);
    bool inside = plan->separator == plan->rules.point || plan->separator == '-' ||
                  (plan->separator == '+' && key->kind == MR_KIND_GENERAL) ||
                  (plan->separator && plan->separator == plan->rules.thousands);
    if (numeric && key->last > key->first && inside)
        result |= mr_buffer_printf(
            advice, err, "field separator '%c' is read as part of the number in key %zu\n",
            plan->separator, number);
    return result;
}

int mr_order_advise(const struct mr_order *order, const struct mr_keyspec *spec,
                    struct mr_buffer *advice, struct mr_error *err)
{
    const struct mr_order_plan *plan = order->plan;
    int result =
        plan->rules.collates
            ? mr_buffer_printf(advice, err, "text ordering performed using '%.*s' sorting rules\n",
                               (int)strcspn(plan->rules.names, ","), plan->rules.names)
            : mr_buffer_printf(advice, err,
                               "text ordering performed using simple byte comparison\n");
    size_t count = plan->count - plan->last_resort;
    unsigned used = 0;
    for (size_t i = 0; i < count; i++) {
        result |= advise_on_key(plan, &plan->keys[i], spec->key_count > 0, advice, err);
        used |= plan->keys[i].modifiers;
    }
    if (used & MR_KEY_ANY_NUMBER && !plan->table)
        result |= mr_buffer_printf(
            advice, err, "numbers use '%c' as a decimal point in this locale\n", plan->rules.point);
    unsigned idle = count > 0 ? spec->modifiers & ~used : 0;
    bool reverses_last_resort = idle & MR_KEY_REVERSE && plan->last_resort;
    if (reverses_last_resort)
        idle &= ~(unsigned)MR_KEY_REVERSE;
    if (idle)
        result |= mr_buffer_printf(advice, err,
                                   idle & (idle - 1) ? "options '-%s' are ignored\n"
                                                     : "option '-%s' is ignored\n",
                                   mr_modifier_text(idle).text);
    if (reverses_last_resort)
        result |=
            mr_buffer_printf(advice, err, "option '-r' only applies to last-resort comparison\n");
    return result;
}
