#include "record/fields.h"

#include <locale.h>
#include <wchar.h>
#include <wctype.h>

enum { LISTED_COLUMNS = 60 };

static size_t blank_at(const uint8_t *text, size_t size)
{
    if (size >= 1 && (text[0] == ' ' || text[0] == '\t'))
        return 1;
    return size >= 2 && text[0] == 0xc2 && text[1] == 0xa0 ? 2 : 0;
}

struct mr_slice mr_field_trim(struct mr_slice field)
{
    for (size_t blank; (blank = blank_at(field.data, field.size)) > 0;)
        field = mr_slice_from(field, blank);
    for (;;) {
        if (field.size >= 1 && blank_at(field.data + field.size - 1, 1))
            field.size -= 1;
        else if (field.size >= 2 && blank_at(field.data + field.size - 2, 2) == 2)
            field.size -= 2;
        else
            return field;
    }
}

int mr_field_append(const struct mr_dialect *dialect, struct mr_slice text, struct mr_buffer *row,
                    struct mr_error *err)
{
    bool special = false;
    for (size_t i = 0; dialect->quoted && i < text.size; i++) {
        uint8_t byte = text.data[i];
        special |= byte == dialect->separator || byte == '"' || byte == '\n' || byte == '\r';
    }
    if (!special)
        return mr_buffer_append(row, text.data, text.size, err);
    if (mr_buffer_reserve(row, 2 * text.size + 2, err) < 0)
        return -1;
    row->data[row->size++] = '"';
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"')
            row->data[row->size++] = '"';
        row->data[row->size++] = text.data[i];
    }
    row->data[row->size++] = '"';
    return 0;
}

int mr_field_unquote(const struct mr_dialect *dialect, struct mr_slice *field,
                     struct mr_buffer *scratch, struct mr_error *err)
{
    if (!dialect->quoted || field->size == 0 || field->data[0] != '"')
        return 0;
    const uint8_t *from = field->data + 1;
    const uint8_t *end = field->data + field->size;
    if (memchr(from, '"', (size_t)(end - from)) == end - 1) {
        *field = (struct mr_slice){from, field->size - 2};
        return 0;
    }
    scratch->size = 0;
    if (mr_buffer_reserve(scratch, field->size, err) < 0)
        return -1;
    /* Text after the closing quote is kept as it stands, as spreadsheets do. */
    for (bool inside = true; from < end; from++) {
        if (inside && *from == '"') {
            inside = from + 1 < end && from[1] == '"';
            if (!inside)
                continue;
            from++;
        }
        scratch->data[scratch->size++] = *from;
    }
    *field = mr_buffer_slice(scratch);
    return 0;
}

/* Takes one character in lower case. A byte that is no character stands for itself. */
static wint_t take_folded(struct mr_slice *text)
{
    mbstate_t state = {0};
    wchar_t character;
    size_t size = mbrtowc(&character, (const char *)text->data, text->size, &state);
    bool valid = size >= 1 && size <= text->size;
    wint_t folded = valid ? towlower((wint_t)character) : 0xdc00U + text->data[0];
    *text = mr_slice_from(*text, valid ? size : 1);
    return folded;
}

static bool is_ascii(struct mr_slice text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] >= 0x80)
            return false;
    return true;
}

bool mr_column_names_match(struct mr_slice a, struct mr_slice b)
{
    a = mr_field_trim(a);
    b = mr_field_trim(b);
    /* The user's locale must not decide which column is meant. */
    locale_t rules = newlocale(LC_CTYPE_MASK, is_ascii(a) || is_ascii(b) ? "C" : "C.UTF-8", NULL);
    locale_t previous = uselocale(rules);
    bool same = true;
    while (same && a.size > 0 && b.size > 0)
        same = take_folded(&a) == take_folded(&b);
    uselocale(previous);
    if (rules)
        freelocale(rules);
    return same && a.size == b.size;
}

static int list_columns(const struct mr_table *table, struct mr_error *err)
{
    for (size_t i = 0; i < mr_min(table->name_count, LISTED_COLUMNS); i++)
        mr_error_append(err, "%s%s", i == 0 ? "; the columns are " : ", ",
                        mr_quote(table->names[i].data, table->names[i].size).text);
    if (table->name_count > LISTED_COLUMNS)
        mr_error_append(err, " and %zu more", table->name_count - LISTED_COLUMNS);
    return -1;
}

int mr_table_find_column(const struct mr_table *table, struct mr_slice name, size_t *column,
                         struct mr_error *err)
{
    struct mr_quoted quoted = mr_quote(name.data, name.size);
    if (!table || table->name_count == 0)
        return mr_fail(err, MR_ERR_USAGE, "no column is named %s: the input has no header",
                       quoted.text);
    bool (*const tests[])(struct mr_slice, struct mr_slice) = {mr_slice_equal,
                                                               mr_column_names_match};
    size_t found = 0;
    for (size_t test = 0; test < MR_COUNT_OF(tests) && found == 0; test++)
        for (size_t i = 0; i < table->name_count; i++)
            if (tests[test](table->names[i], name) && found++ == 0)
                *column = i;
    if (found == 1)
        return 0;
    if (found == 0)
        mr_error_set(err, MR_ERR_USAGE, "no column is named %s", quoted.text);
    else
        mr_error_set(err, MR_ERR_USAGE, "%zu columns are named %s, so give its number", found,
                     quoted.text);
    return list_columns(table, err);
}

int mr_field_check_point(struct mr_slice field, struct mr_error *err)
{
    field = mr_field_trim(field);
    struct mr_slice digits =
        mr_slice_from(field, field.size > 0 && (*field.data == '-' || *field.data == '+'));
    if (digits.size < 5 || digits.size > 7 || *digits.data == '0')
        return 0;
    for (size_t i = 0; i < digits.size; i++)
        if (i + 4 == digits.size ? digits.data[i] != '.'
                                 : digits.data[i] < '0' || digits.data[i] > '9')
            return 0;
    return mr_fail(err, MR_ERR_DATA,
                   "%s is ambiguous in a table with decimal commas; remove the point if it "
                   "separates thousands, or make it a comma",
                   mr_quote(field.data, field.size).text);
}
