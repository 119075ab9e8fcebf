#include "task/reducer.h"

#include "base/memory.h"
#include "base/units.h"
#include "task/spec.h"

static const struct {
    const char *name;
    unsigned totals; /* a bit for each that it needs; none if it needs the values themselves */
} column_kinds[] = {
    [MR_COLUMN_COUNT] = {"count", 1U << MR_TOTAL_COUNT},
    [MR_COLUMN_SUM] = {"sum", 1U << MR_TOTAL_SUM},
    [MR_COLUMN_MIN] = {"min", 1U << MR_TOTAL_MIN},
    [MR_COLUMN_MAX] = {"max", 1U << MR_TOTAL_MAX},
    [MR_COLUMN_MEAN] = {"mean", 1U << MR_TOTAL_COUNT | 1U << MR_TOTAL_SUM},
    [MR_COLUMN_MEDIAN] = {"median", 0},
    [MR_COLUMN_FIRST] = {"first", 0},
    [MR_COLUMN_LAST] = {"last", 0},
    [MR_COLUMN_DISTINCT] = {"distinct", 0},
    [MR_COLUMN_COLLECT] = {"collect", 0},
    [MR_COLUMN_TOP] = {"top", 0},
};

static int parse_column(const char *spec, struct mr_column *column, struct mr_error *err)
{
    const char *arguments = NULL;
    size_t kind = 0;
    while (kind < MR_COUNT_OF(column_kinds) &&
           !mr_spec_is(spec, column_kinds[kind].name, &arguments))
        kind++;
    if (kind == MR_COUNT_OF(column_kinds))
        return mr_fail(
            err, MR_ERR_USAGE,
            "unknown reducer %s; use identity, exec:COMMAND, plugin:FILE, or a list of "
            "count, sum, min, max, mean, median, first, last, distinct, collect and top:N",
            mr_quote(spec, strlen(spec)).text);

    column->kind = (enum mr_column_kind)kind;
    if (kind != MR_COLUMN_TOP && arguments)
        return mr_fail(err, MR_ERR_USAGE, "the reducer %s takes no arguments",
                       column_kinds[kind].name);
    if (kind == MR_COLUMN_TOP &&
        (!arguments || mr_parse_count(arguments, &column->limit, err) < 0 || column->limit == 0))
        return mr_fail(err, MR_ERR_USAGE, "the reducer top needs a count above 0, as in top:10");
    return 0;
}

static int parse_columns(char *list, struct mr_reducer *reducer, struct mr_error *err)
{
    unsigned totals = 0;
    for (const char *spec; (spec = strsep(&list, ","));) {
        if (reducer->column_count == MR_MAX_COLUMNS)
            return mr_fail(err, MR_ERR_USAGE, "more than %d reducers at once", MR_MAX_COLUMNS);
        struct mr_column *column = &reducer->columns[reducer->column_count++];
        if (parse_column(spec, column, err) < 0)
            return -1;
        reducer->kinds |= 1U << column->kind;
        reducer->needs_values |= !column_kinds[column->kind].totals;
        totals |= column_kinds[column->kind].totals;
    }
    for (enum mr_total kind = MR_TOTAL_COUNT; kind < MR_TOTAL_KINDS; kind++)
        if (totals >> kind & 1)
            reducer->totals[reducer->total_count++] = kind;
    reducer->needs_numbers = totals & ~(1U << MR_TOTAL_COUNT);
    return 0;
}

int mr_reducer_parse(const char *spec, struct mr_reducer *reducer, struct mr_error *err)
{
    *reducer = (struct mr_reducer){.name = spec, .needs_values = strcmp(spec, "identity") == 0};
    if (reducer->needs_values)
        return 0;
    char *list = mr_format(err, "%s", spec);
    int status = list ? parse_columns(list, reducer, err) : -1;
    free(list);
    return status;
}

bool mr_reducer_combines(const struct mr_reducer *reducer)
{
    return !reducer->needs_values || mr_reducer_has_only(reducer, MR_COLUMN_FIRST) ||
           mr_reducer_has_only(reducer, MR_COLUMN_DISTINCT);
}

int mr_reducer_check_partial(const char *spec, const char *partial, struct mr_error *err)
{
    if (!partial || strcmp(spec, partial) == 0 || strcmp(spec, "identity") == 0)
        return 0;
    return mr_fail(err, MR_ERR_USAGE,
                   "the input holds partial states of the reducer %s, which %s cannot read; "
                   "combine and reduce with the same reducer",
                   mr_quote(partial, strlen(partial)).text, mr_quote(spec, strlen(spec)).text);
}

int mr_blame_key(struct mr_slice key, struct mr_error *err)
{
    if (err->kind == MR_ERR_DATA)
        mr_error_prepend(err, "key %s: ", mr_quote(key.data, key.size).text);
    return -1;
}

int mr_totals_of_value(const struct mr_reducer *reducer, struct mr_slice value,
                       struct mr_decimal *totals, struct mr_error *err)
{
    struct mr_decimal number = {0};
    if (reducer->needs_numbers && mr_decimal_parse(value, &number, err) < 0)
        return -1;
    for (size_t i = 0; i < reducer->total_count; i++)
        totals[i] = reducer->totals[i] == MR_TOTAL_COUNT ? (struct mr_decimal){1, 0} : number;
    return 0;
}

int mr_totals_of_state(const struct mr_reducer *reducer, struct mr_slice state,
                       struct mr_decimal *totals, struct mr_error *err)
{
    size_t last = reducer->total_count - 1;
    for (size_t i = 0; i < last; i++) {
        const uint8_t *tab = memchr(state.data, '\t', state.size);
        if (!tab)
            return mr_fail(err, MR_ERR_DATA, "a partial state of %s is too short", reducer->name);
        struct mr_slice field = {state.data, (size_t)(tab - state.data)};
        if (mr_decimal_parse(field, &totals[i], err) < 0)
            return -1;
        state = mr_slice_from(state, field.size + 1);
    }
    return mr_decimal_parse(state, &totals[last], err);
}
