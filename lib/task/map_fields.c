/* map_fields.c - fields:KEYS[:VALUES], where each is a list of numbers, ranges and names. */
#include <ctype.h>

#include "base/memory.h"
#include "base/units.h"
#include "task/map_kind.h"
#include "task/spec.h"

enum {
    MAX_COLUMNS = 65536,
    SPLIT_FIELDS = 2048, /* at one go, so that they stay in the first cache */
};

struct selection {
    size_t *columns; /* counted from 0 */
    size_t count;
};

struct fields {
    struct mr_dialect dialect;
    struct selection key;
    struct selection value;
    size_t width; /* fields that a row must have */
    struct mr_slice *split;
    struct mr_buffer scratch;
};

static bool is_name(const char *item)
{
    return !isdigit((unsigned char)*item) || item[strspn(item, "0123456789-")] != '\0';
}

static int select_columns(struct fields *f, struct selection *selection, size_t first, size_t last,
                          struct mr_error *err)
{
    size_t count = selection->count + (last - first + 1);
    if (count > MAX_COLUMNS)
        return mr_fail(err, MR_ERR_USAGE, "fields: more than %d columns", MAX_COLUMNS);
    size_t *columns = mr_realloc(selection->columns, count, sizeof *columns, err);
    if (!columns)
        return -1;
    selection->columns = columns;
    while (first <= last)
        columns[selection->count++] = first++;
    f->width = mr_max(f->width, last + 1);
    return 0;
}

static int select_item(struct fields *f, struct selection *selection, char *item,
                       const struct mr_shape *shape, struct mr_error *err)
{
    if (*item == '\0')
        return mr_fail(err, MR_ERR_USAGE, "fields: a column is left out; use %s",
                       mr_fields_mapper.usage);
    if (is_name(item)) {
        size_t column = 0;
        if (shape && !shape->table)
            return mr_fail(err, MR_ERR_USAGE, "fields: the input has no header in which to find %s",
                           mr_quote(item, strlen(item)).text);
        /* A table without names is an input without rows. */
        if (shape && shape->table->name_count &&
            mr_table_find_column(shape->table, mr_slice_of_text(item), &column, err) < 0)
            return -1;
        return select_columns(f, selection, column, column, err);
    }
    uint64_t first;
    uint64_t last;
    const char *start = strsep(&item, "-");
    if (mr_parse_count(start, &first, err) < 0 ||
        mr_parse_count(item ? item : start, &last, err) < 0 || first == 0 || first > last ||
        last > MAX_COLUMNS)
        return mr_fail(err, MR_ERR_USAGE,
                       "fields: columns count from 1 to %d, and a range is like 2-4", MAX_COLUMNS);
    return select_columns(f, selection, first - 1, last - 1, err);
}

static int select_all(struct fields *f, char *arguments, const struct mr_shape *shape,
                      struct mr_error *err)
{
    struct selection *selections[] = {&f->key, &f->value};
    for (size_t i = 0; arguments && i < MR_COUNT_OF(selections); i++)
        for (char *list = strsep(&arguments, ":"); list;)
            if (select_item(f, selections[i], strsep(&list, ","), shape, err) < 0)
                return -1;
    if (arguments)
        return mr_fail(err, MR_ERR_USAGE, "fields: too many colons; use %s",
                       mr_fields_mapper.usage);
    f->split = mr_alloc(mr_max(f->width, SPLIT_FIELDS), sizeof *f->split, err);
    return f->split ? 0 : -1;
}

const char **mr_mapper_column_names(const char *spec, size_t *count, struct mr_error *err)
{
    const char *arguments = NULL;
    if (!mr_spec_is(spec, mr_fields_mapper.name, &arguments) || !arguments)
        arguments = "1";
    /* The array, which has room for a name a byte, is followed by the text that it points into. */
    size_t size = strlen(arguments) + 1;
    const char **names = mr_alloc(size, sizeof *names + 1, err);
    *count = 0;
    if (!names)
        return NULL;
    for (char *rest = memcpy((void *)(names + size), arguments, size); rest;) {
        const char *item = strsep(&rest, ",:");
        if (is_name(item))
            names[(*count)++] = item;
    }
    return names;
}

static void fields_close(void *state)
{
    struct fields *f = state;
    free(f->key.columns);
    free(f->value.columns);
    free(f->split);
    mr_buffer_free(&f->scratch);
    free(f);
}

static void *fields_open(const char *arguments, const struct mr_mapper_config *config,
                         struct mr_error *err)
{
    const struct mr_shape *shape = config->shape;
    struct fields *f = mr_alloc(1, sizeof *f, err);
    if (!f)
        return NULL;
    f->dialect.separator = config->separator;
    if (shape && shape->table)
        f->dialect = shape->table->dialect;
    else if (shape && mr_format_has_values(shape->format) && !config->separator)
        f->dialect.separator = '\t';

    char *copy = mr_format(err, "%s", arguments);
    int status = copy ? select_all(f, copy, shape, err) : -1;
    free(copy);
    if (status == 0)
        return f;
    fields_close(f);
    return NULL;
}

/* Turns a number such as -1,50 into -1.50, and leaves other text as it is. */
static void replace_decimal_comma(uint8_t *text, size_t size)
{
    uint8_t *comma = NULL;
    for (size_t i = 0; i < size; i++) {
        if (text[i] == ',' && !comma && i + 1 < size && isdigit(text[i + 1]))
            comma = text + i;
        else if (!isdigit(text[i]) && text[i] != ' ' && (i > 0 || (*text != '-' && *text != '+')))
            return;
    }
    if (comma)
        *comma = '.';
}

static size_t joined_bytes(const struct selection *selection, const struct mr_slice *row)
{
    size_t size = selection->count;
    for (size_t i = 0; i < selection->count; i++)
        size += row[selection->columns[i]].size;
    return size;
}

/* Writes the selected fields with tabs between them. Returns their end, or NULL. */
static uint8_t *join(struct fields *f, const struct selection *selection,
                     const struct mr_slice *row, uint8_t *to, struct mr_error *err)
{
    for (size_t i = 0; i < selection->count; i++) {
        struct mr_slice field = row[selection->columns[i]];
        if (mr_field_unquote(&f->dialect, &field, &f->scratch, err) < 0)
            return NULL;
        if (f->dialect.point_in_doubt && selection == &f->value &&
            mr_field_check_point(field, err) < 0)
            return NULL;
        if (i > 0)
            *to++ = '\t';
        memcpy(to, field.data, field.size);
        if (f->dialect.decimal_comma && selection == &f->value)
            replace_decimal_comma(to, field.size);
        to += field.size;
    }
    return to;
}

static int emit_joined(struct fields *f, const struct mr_slice *row, struct mr_emitter *out,
                       struct mr_error *err)
{
    size_t size = joined_bytes(&f->key, row) + joined_bytes(&f->value, row);
    uint8_t *start = mr_emitter_reserve(out, size, err);
    uint8_t *middle = start ? join(f, &f->key, row, start, err) : NULL;
    uint8_t *end = middle ? join(f, &f->value, row, middle, err) : NULL;
    if (!end)
        return -1;
    struct mr_slice key = mr_emitter_keep(out, start, middle);
    return mr_emit(out, key, f->value.count ? mr_emitter_keep(out, middle, end) : MR_ONE_SLICE,
                   err);
}

/* Passes over an empty row, and refuses any other that lacks a field. */
static int check_short_row(const struct fields *f, const struct mr_batch *batch, size_t index,
                           size_t count, struct mr_error *err)
{
    struct mr_slice row = batch->records[index].key;
    if (mr_field_trim(mr_row_without_cr(row)).size == 0)
        return 0;
    mr_error_set(err, MR_ERR_DATA, "field %zu is wanted, but %s has only %zu%s", f->width,
                 mr_quote(row.data, row.size).text, count,
                 count == 1 ? "; if this is a table, say --csv, --tsv or -t" : "");
    return mr_batch_blame(batch, index, err);
}

static int fields_map(void *state, const struct mr_batch *batch, struct mr_emitter *out,
                      struct mr_error *err)
{
    struct fields *f = state;
    size_t counts[MR_BATCH_RECORDS];
    size_t width = f->width;
    size_t step = mr_max(SPLIT_FIELDS / width, 1);
    bool in_place = f->key.count == 1 && f->value.count <= 1 && !f->dialect.decimal_comma;
    size_t key_column = f->key.columns[0];
    size_t value_column = f->value.count ? f->value.columns[0] : SIZE_MAX;

    for (size_t first = 0; first < batch->count; first += step) {
        struct mr_batch rows = {batch->records + first, mr_min(step, batch->count - first),
                                .origin = NULL};
        MR_SIMD_CALL(mr_fields_split_batch)(&f->dialect, &rows, f->split, width, counts);
        const struct mr_slice *row = f->split;
        for (size_t i = 0; i < rows.count; i++, row += width) {
            struct mr_slice key = row[key_column];
            struct mr_slice value = value_column < width ? row[value_column] : MR_ONE_SLICE;
            int status;
            if (MR_UNLIKELY(counts[i] < width || rows.records[i].key.size == 0))
                status = check_short_row(f, batch, first + i, counts[i], err);
            else if (in_place && key.data[0] != '"' && value.data[0] != '"')
                status = mr_emit(out, key, value, err);
            else if ((status = emit_joined(f, row, out, err)) < 0 && err->kind == MR_ERR_DATA)
                mr_batch_blame(batch, first + i, err);
            if (status < 0)
                return -1;
        }
    }
    return 0;
}

const struct mr_map_kind mr_fields_mapper = {
    "fields", "fields:KEYS[:VALUES]", MR_MAP_ROW, fields_open, fields_map, fields_close,
};
