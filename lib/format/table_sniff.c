/* The right separator is the one under which the named columns appear, or else the one that gives
 * the most rows the same width. Commas are special only in that they also occur in numbers and in
 * prose, so that "a;1,5" fits both.
 */
#include "format/table_sniff.h"

#include <ctype.h>

#include "base/array.h"
#include "base/memory.h"
#include "format/table_rows.h"

int mr_cells_read(struct mr_cells *cells, const struct mr_dialect *dialect, struct mr_slice row,
                  struct mr_error *err)
{
    while ((cells->count = mr_fields_split(dialect, row, cells->items, cells->capacity)) ==
           cells->capacity) {
        struct mr_slice *items =
            mr_array_grow(cells->items, cells->count, &cells->capacity, sizeof *items, err);
        if (!items)
            return -1;
        cells->items = items;
    }
    cells->text.size = 0;
    if (mr_buffer_reserve(&cells->text, row.size, err) < 0)
        return -1;
    for (size_t i = 0; i < cells->count; i++) {
        struct mr_slice cell = mr_field_trim(cells->items[i]);
        if (mr_field_unquote(dialect, &cell, &cells->scratch, err) < 0)
            return -1;
        cell = mr_field_trim(cell);
        uint8_t *copy = memcpy(cells->text.data + cells->text.size, cell.data, cell.size);
        cells->items[i] = (struct mr_slice){copy, cell.size};
        cells->text.size += cell.size;
    }
    return 0;
}

void mr_cells_free(struct mr_cells *cells)
{
    free(cells->items);
    mr_buffer_free(&cells->text);
    mr_buffer_free(&cells->scratch);
    *cells = (struct mr_cells){0};
}

bool mr_is_comment(struct mr_slice text, const struct mr_input_config *config)
{
    size_t size = config->comment_prefix ? strlen(config->comment_prefix) : 0;
    return size > 0 && text.size >= size && memcmp(text.data, config->comment_prefix, size) == 0;
}

size_t mr_first_row_size(const struct mr_dialect *dialect, struct mr_slice text,
                         const struct mr_input_config *config)
{
    if (dialect->quoted && !mr_is_comment(text, config))
        return MR_SIMD_CALL(mr_rows_scan)(dialect, &(struct mr_row_scanner){.row_limit = 1}, text);
    const uint8_t *end = memchr(text.data, config->zero_terminated ? '\0' : '\n', text.size);
    return end ? (size_t)(end - text.data) + 1 : 0;
}

static void take_rows(struct mr_sniff *sniff, struct mr_slice text, bool whole,
                      const struct mr_input_config *config)
{
    while (text.size > 0 && sniff->row_count < MR_SNIFF_ROWS) {
        size_t size = mr_first_row_size(&sniff->dialect, text, config);
        if (size == 0 && !whole && sniff->row_count > 0)
            break;
        struct mr_slice row = {text.data, size > 0 ? size - 1 : text.size};
        if (!mr_is_comment(row, config) && !mr_row_is_empty(sniff->dialect.separator, row))
            sniff->rows[sniff->row_count++] = row;
        text = mr_slice_from(text, size > 0 ? size : text.size);
    }
}

static bool looks_numeric(struct mr_slice cell)
{
    bool digits = false;
    for (size_t i = 0; i < cell.size; i++) {
        if (isdigit(cell.data[i]))
            digits = true;
        else if (cell.data[i] == '\0' || !strchr("+-.,:/", cell.data[i]))
            return false;
    }
    return digits;
}

/* Such as 1,5 but not 1,500, which may be fifteen hundred. */
static bool has_decimal_comma(struct mr_slice cell)
{
    const uint8_t *comma = memchr(cell.data, ',', cell.size);
    const uint8_t *end = cell.data + cell.size;
    return comma && comma == memrchr(cell.data, ',', cell.size) && looks_numeric(cell) &&
           !memchr(comma, '.', (size_t)(end - comma)) && end - comma != 4 && end - comma != 1;
}

struct row_traits {
    size_t filled; /* cells up to the last that is not empty */
    size_t names_found;
    bool has_number;
};

static struct row_traits study_row(struct mr_sniff *sniff, const struct mr_cells *cells,
                                   const struct mr_input_config *config)
{
    struct row_traits traits = {0};
    for (size_t i = 0; i < cells->count; i++) {
        traits.filled = cells->items[i].size > 0 ? i + 1 : traits.filled;
        traits.has_number |= looks_numeric(cells->items[i]);
        if (sniff->dialect.separator != ',' && sniff->dialect.quoted &&
            has_decimal_comma(cells->items[i])) {
            sniff->dialect.decimal_comma = true;
            sniff->dialect.point_in_doubt = sniff->dialect.separator == ';';
        }
    }
    for (size_t n = 0; n < config->column_name_count; n++) {
        struct mr_slice name = mr_slice_of_text(config->column_names[n]);
        size_t i = 0;
        while (i < cells->count && !mr_column_names_match(cells->items[i], name))
            i++;
        traits.names_found += i < cells->count;
    }
    return traits;
}

static void find_usual_width(struct mr_sniff *sniff)
{
    for (size_t i = 0; i < sniff->row_count; i++) {
        size_t rows = 0;
        for (size_t j = i; j < sniff->row_count; j++)
            rows += sniff->widths[j] == sniff->widths[i];
        if (rows > sniff->usual_rows ||
            (rows == sniff->usual_rows && sniff->widths[i] > sniff->usual_width)) {
            sniff->usual_rows = rows;
            sniff->usual_width = sniff->widths[i];
        }
    }
}

static void find_header(struct mr_sniff *sniff, const struct row_traits *traits)
{
    size_t titles = 0;
    while (sniff->usual_width > 1 && titles < sniff->row_count &&
           (traits[titles].filled <= 1 || 2 * sniff->widths[titles] < sniff->usual_width))
        titles++;
    /* Without names to go by, only words above numbers show that a row is the header. */
    bool numbers_below = false;
    for (size_t i = titles + 1; i < sniff->row_count; i++)
        numbers_below |= traits[i].has_number;
    if (numbers_below && !traits[titles].has_number)
        sniff->header = titles;

    /* A title may repeat a column's name, so titles are tried last. */
    for (size_t step = 0; step < sniff->row_count; step++) {
        size_t i = (titles + step) % sniff->row_count;
        if (traits[i].names_found > sniff->names_found) {
            sniff->names_found = traits[i].names_found;
            sniff->header = i;
        }
    }
}

/* As in "a, b, c". One row is too little to go by. */
static void find_spacing(struct mr_sniff *sniff)
{
    uint8_t separator = sniff->dialect.separator;
    size_t spaced_rows = 0;
    bool quote_follows = false;
    for (size_t i = sniff->header; i < sniff->row_count; i++) {
        struct mr_slice row = mr_row_without_cr(sniff->rows[i]);
        bool quoted = false;
        bool spaced = false;
        for (size_t at = 0; at + 1 < row.size; at++) {
            quoted ^= row.data[at] == '"';
            if (quoted || row.data[at] != separator || row.data[at + 1] == separator)
                continue;
            if (row.data[at + 1] != ' ')
                return;
            spaced = true;
            quote_follows |= at + 2 < row.size && row.data[at + 2] == '"';
        }
        spaced_rows += spaced;
    }
    sniff->dialect.spaced = sniff->dialect.quoted && separator != '\t' && spaced_rows > 1;
    sniff->spaced_quote = sniff->dialect.spaced && quote_follows;
}

static int study(struct mr_sniff *sniff, struct mr_slice text, bool whole,
                 const struct mr_input_config *config, struct mr_error *err)
{
    struct row_traits traits[MR_SNIFF_ROWS] = {0};
    struct mr_cells cells = {0};
    int result = 0;
    take_rows(sniff, text, whole, config);
    for (size_t i = 0; i < sniff->row_count; i++) {
        result = mr_cells_read(&cells, &sniff->dialect, sniff->rows[i], err);
        if (result < 0)
            break;
        sniff->widths[i] = cells.count;
        traits[i] = study_row(sniff, &cells, config);
    }
    mr_cells_free(&cells);
    find_usual_width(sniff);
    find_header(sniff, traits);
    find_spacing(sniff);
    return result;
}

/* Whether every comma outside quotes stands between digits or before a space. */
static bool commas_are_text(const struct mr_sniff *sniff)
{
    for (size_t i = sniff->header; i < sniff->row_count; i++) {
        struct mr_slice row = sniff->rows[i];
        bool quoted = false;
        for (size_t at = 0; at < row.size; at++) {
            quoted ^= row.data[at] == '"';
            if (quoted || row.data[at] != ',')
                continue;
            if (at == 0 || at + 1 == row.size)
                return false;
            if (row.data[at + 1] != ' ' &&
                !(isdigit(row.data[at - 1]) && isdigit(row.data[at + 1])))
                return false;
        }
    }
    return true;
}

/* How many rows speak for the separator. Under a header, they must be as wide as it is. */
static size_t support(const struct mr_sniff *sniff)
{
    if (sniff->usual_width < 2 || (sniff->names_found > 0 && sniff->widths[sniff->header] < 2))
        return 0;
    return sniff->usual_rows;
}

static bool is_better(const struct mr_sniff *rival, const struct mr_sniff *best)
{
    if (rival->names_found != best->names_found)
        return rival->names_found > best->names_found;
    if (rival->dialect.separator == 0) /* blanks are also found inside any table's fields */
        return support(best) == 0 && support(rival) > 0;
    bool commas = best->dialect.separator == ',';
    if (support(rival) == 0) /* one named column of numbers such as 1,5 */
        return commas && support(best) == 0 && best->usual_width > 1 && commas_are_text(best);
    if (2 * support(rival) < rival->row_count - rival->header)
        return false;
    /* A title with a comma in it can lend commas a row. */
    if (commas && rival->usual_rows + rival->header >= support(best) && commas_are_text(rival))
        return true;
    if (support(rival) != support(best))
        return support(rival) > support(best);
    return rival->usual_width > best->usual_width;
}

int mr_sniff(struct mr_sniff *sniff, struct mr_slice text, bool whole,
             const struct mr_dialect *candidates, size_t count,
             const struct mr_input_config *config, struct mr_error *err)
{
    for (size_t i = 0; i < count; i++) {
        struct mr_sniff rival = {.dialect = candidates[i]};
        if (study(&rival, text, whole, config, err) < 0)
            return -1;
        if (i == 0 || is_better(&rival, sniff))
            *sniff = rival;
    }
    return 0;
}
