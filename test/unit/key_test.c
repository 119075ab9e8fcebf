/* Checks codes against a slow, obvious comparator, and how orders relate and are described. */
#include <ctype.h>
#include <math.h>

#include "check.h"
#include "key/keyspec.h"

enum {
    LINES = 48,
    LINE_BYTES = 400,
};

struct text { /* ends with a NUL, and may hold others */
    char bytes[LINE_BYTES + MR_SLACK];
    size_t size;
};

struct key {
    unsigned first, skip, last, take; /* as in -k; a `last` of 0 is none */
    const char *letters;
};

static struct mr_error err;
static const struct mr_shape lines_shape = {.format = MR_FORMAT_LINES};

static int sign(long double difference)
{
    return (difference > 0) - (difference < 0);
}

static struct mr_slice slice_of(const struct text *text)
{
    return (struct mr_slice){(const uint8_t *)text->bytes, text->size};
}

static size_t skip_blanks(const struct text *text, size_t at)
{
    return at + strspn(text->bytes + at, " \t");
}

static size_t end_of_field(const struct text *line, size_t at, char separator)
{
    for (at = separator ? at : skip_blanks(line, at); at < line->size; at++)
        if (separator ? line->bytes[at] == separator : isblank((uint8_t)line->bytes[at]))
            break;
    return at;
}

static size_t start_of_field(const struct text *line, unsigned field, char separator)
{
    size_t at = 0;
    while (--field > 0)
        at = mr_min(end_of_field(line, at, separator) + (separator != 0), line->size);
    return at;
}

static struct text pick(const struct text *line, const struct key *key, char separator)
{
    size_t start = start_of_field(line, key->first, separator), end = line->size;
    if (strchr(key->letters, 'b'))
        start = skip_blanks(line, start);
    if (key->last) {
        end = start_of_field(line, key->last, separator);
        end = key->take ? mr_min(end + key->take, line->size) : end_of_field(line, end, separator);
    }
    struct text text = {0};
    for (size_t at = start + key->skip - 1; at < end; at++) {
        int byte = (uint8_t)line->bytes[at];
        if ((strchr(key->letters, 'd') && !isalnum(byte) && !isblank(byte)) ||
            (strchr(key->letters, 'i') && !isprint(byte)))
            continue;
        text.bytes[text.size++] = (char)(strchr(key->letters, 'f') ? toupper(byte) : byte);
    }
    return text;
}

struct decimal {
    int sign, unit;
    char digits[2 * LINE_BYTES]; /* with the point in the middle */
};

static struct decimal read_decimal(const struct text *text)
{
    static const char units[] = "KMGTPEZYRQ";
    struct decimal number = {0};
    const char *at = text->bytes + skip_blanks(text, 0);
    bool negative = *at == '-';
    size_t whole = strspn(at += negative, "0123456789");
    memset(number.digits, '0', sizeof number.digits - 1);
    memcpy(number.digits + LINE_BYTES - whole, at, whole);
    at += whole;
    if (*at == '.')
        for (char *to = number.digits + LINE_BYTES; isdigit((uint8_t) * ++at);)
            *to++ = *at;
    number.sign = strpbrk(number.digits, "123456789") ? 1 - 2 * negative : 0;
    const char *unit = *at ? strchr(units, *at == 'k' ? 'K' : *at) : NULL;
    number.unit = unit ? number.sign * (int)(unit - units + 1) : 0;
    return number;
}

static int compare_decimals(const struct text *a, const struct text *b, bool human)
{
    struct decimal x = read_decimal(a), y = read_decimal(b);
    if (human && x.unit != y.unit)
        return x.unit - y.unit;
    int by_digits = strcmp(x.digits, y.digits);
    return x.sign != y.sign ? x.sign - y.sign : x.sign * by_digits;
}

static int read_float(const struct text *text, long double *value)
{
    char *end;
    *value = strtold(text->bytes, &end);
    return end == text->bytes ? 0 : !isnan(*value) ? 3 : signbit(*value) ? 1 : 2;
}

static int compare_floats(const struct text *a, const struct text *b)
{
    long double x, y;
    int x_class = read_float(a, &x), y_class = read_float(b, &y);
    return x_class != y_class ? x_class - y_class : (x > y) - (x < y);
}

static int month_of(const struct text *text)
{
    static const char names[] = "janfebmaraprmayjunjulaugsepoctnovdec";
    for (size_t i = 0; i < 12; i++)
        if (strncasecmp(text->bytes + skip_blanks(text, 0), names + 3 * i, 3) == 0)
            return (int)i + 1;
    return 0;
}

/* 0 for a digit and at the end. */
static int version_weight(const struct text *text, size_t at)
{
    int byte = (uint8_t)text->bytes[at];
    if (at == text->size || isdigit(byte))
        return 0;
    return byte == '~' ? -1 : isalpha(byte) ? byte : 256 + byte;
}

static int compare_version_parts(const struct text *a, const struct text *b)
{
    for (size_t i = 0, j = 0; i < a->size || j < b->size;) {
        for (; version_weight(a, i) || version_weight(b, j); i++, j++)
            if (version_weight(a, i) != version_weight(b, j))
                return version_weight(a, i) - version_weight(b, j);
        i += strspn(a->bytes + i, "0");
        j += strspn(b->bytes + j, "0");
        size_t m = strspn(a->bytes + i, "0123456789"), n = strspn(b->bytes + j, "0123456789");
        int order = m != n ? (int)m - (int)n : memcmp(a->bytes + i, b->bytes + j, m);
        if (order)
            return order;
        i += m;
        j += n;
    }
    return 0;
}

static bool is_suffixes(const struct text *name, size_t at)
{
    while (name->bytes[at] == '.' &&
           (isalpha((uint8_t)name->bytes[at + 1]) || name->bytes[at + 1] == '~'))
        for (at++; isalnum((uint8_t)name->bytes[at]) || name->bytes[at] == '~';)
            at++;
    return at == name->size;
}

static struct text stem_of(const struct text *name)
{
    struct text stem = {0};
    while (stem.size < name->size && (stem.size == 0 || !is_suffixes(name, stem.size)))
        stem.size++;
    memcpy(stem.bytes, name->bytes, stem.size);
    return stem;
}

static int name_class(const struct text *name)
{
    if (name->size <= 2 && strspn(name->bytes, ".") == name->size)
        return (int)name->size;
    return name->bytes[0] == '.' ? 3 : 4;
}

static int compare_versions(const struct text *a, const struct text *b)
{
    struct text x = stem_of(a), y = stem_of(b);
    int order = name_class(a) - name_class(b);
    order = order ? order : compare_version_parts(&x, &y);
    return order ? order : compare_version_parts(a, b);
}

static int compare_keys(const struct text *a, const struct text *b, const char *letters)
{
    if (strpbrk(letters, "nh"))
        return compare_decimals(a, b, strchr(letters, 'h'));
    if (strchr(letters, 'g'))
        return compare_floats(a, b);
    if (strchr(letters, 'M'))
        return month_of(a) - month_of(b);
    return strchr(letters, 'V') ? compare_versions(a, b)
                                : mr_slice_compare(slice_of(a), slice_of(b));
}

static void make_line(struct mr_random *random, struct text *line)
{
    static const char *const pieces[] = {"",
                                         " ",
                                         " ",
                                         "\t",
                                         ",",
                                         ",",
                                         "0",
                                         "0",
                                         "1",
                                         "9",
                                         "-",
                                         ".",
                                         ".",
                                         "~",
                                         "a",
                                         "A",
                                         "k",
                                         "M",
                                         "e",
                                         "e-",
                                         "+",
                                         "x",
                                         "jan",
                                         "DEC",
                                         "nan",
                                         "inf",
                                         "\1",
                                         "\377",
                                         "99999999",
                                         "00000000",
                                         "1234567890123456",
                                         "4940",
                                         "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"};
    memset(line->bytes + line->size, 0, sizeof line->bytes - line->size);
    for (uint64_t left = mr_random_below(random, 9); left > 0 && line->size < LINE_BYTES - 40;
         left--) {
        const char *piece = pieces[mr_random_below(random, MR_COUNT_OF(pieces))];
        memcpy(line->bytes + line->size, piece, strlen(piece) + 1);
        line->size += mr_max(strlen(piece), 1);
    }
}

static struct key make_key(struct mr_random *random, char text[32])
{
    static const char *const choices[] = {"b",  "r", "f",   "d", "i", "n",  "nr", "g",
                                          "gr", "h", "fhr", "M", "V", "Vr", "dfV"};
    struct key key = {
        .first = 1 + (mr_random_below(random, 2) ? 0 : (unsigned)mr_random_below(random, 3))};
    key.skip = mr_random_below(random, 4) ? 1 : 3;
    key.last = (unsigned)mr_random_below(random, 4);
    key.take = mr_random_below(random, 4) ? 0 : 5;
    key.letters = choices[mr_random_below(random, MR_COUNT_OF(choices))];
    int size = snprintf(text, 16, "%u.%u%s", key.first, key.skip, key.letters);
    if (key.last)
        snprintf(text + size, 16, ",%u.%u", key.last, key.take);
    return key;
}

static int compare_codes(const struct mr_order *order, const struct mr_slice *codes,
                         const struct text *lines, size_t i, size_t j)
{
    struct mr_slice a = codes[i], b = codes[j];
    CHECK(a.size == b.size || memcmp(a.data, b.data, mr_min(a.size, b.size)) != 0);
    int result = mr_slice_compare(a, b);
    if (result == 0 && order->by_key)
        result = mr_slice_compare(slice_of(&lines[i]), slice_of(&lines[j]));
    return order->descending ? -result : result;
}

static void check_codes(struct mr_random *random)
{
    static struct text lines[LINES], picked[LINES][2];
    char texts[2][32], separator = mr_random_below(random, 2) ? ',' : 0;
    struct key keys[2];
    keys[0] = make_key(random, texts[0]);
    keys[1] = make_key(random, texts[1]);
    struct mr_record records[LINES];
    for (size_t i = 0; i < LINES; i++) { /* a line starts as an earlier one does */
        lines[i] = lines[mr_random_below(random, i + 1)];
        lines[i].size = mr_random_below(random, lines[i].size + 1);
        make_line(random, &lines[i]);
        records[i] = (struct mr_record){slice_of(&lines[i]), MR_EMPTY_SLICE};
        for (size_t k = 0; k < 2; k++)
            picked[i][k] = pick(&lines[i], &keys[k], separator);
    }

    bool stable = mr_random_below(random, 2), reverse = mr_random_below(random, 2);
    struct mr_keyspec spec = {(const char *[]){texts[0], texts[1]}, 2, reverse ? MR_KEY_REVERSE : 0,
                              separator != 0, .separator = (uint8_t)separator};
    struct mr_order *made =
        mr_order_new(&spec, &lines_shape, stable ? MR_FOR_GROUPING : MR_FOR_SORTING, &err);
    CHECK_THAT(made, "%s", err.message);
    struct mr_order *parsed = mr_order_parse(mr_order_describe(made), &spec, MR_FOR_SORTING, &err);
    CHECK_THAT(parsed, "%s", err.message);
    const struct mr_order *order = mr_random_below(random, 2) ? made : parsed;
    struct mr_encoder *encoder = mr_encoder_new(order, &err);
    struct mr_slice codes[LINES];
    CHECK(encoder);
    CHECK_OK(mr_encode(encoder, &(struct mr_batch){records, LINES, .origin = NULL}, codes, &err));

    for (size_t i = 0; i < LINES; i++) {
        for (size_t j = 0; j < i; j++) {
            int expected = 0;
            for (size_t k = 0; k < 2 && !expected; k++)
                expected = compare_keys(&picked[i][k], &picked[j][k], keys[k].letters) *
                           (strchr(keys[k].letters, 'r') ? -1 : 1);
            if (!expected && !stable)
                expected = mr_slice_compare(records[i].key, records[j].key) * (reverse ? -1 : 1);
            CHECK_THAT(sign(compare_codes(order, codes, lines, i, j)) == sign(expected),
                       "%s: %s and %s", mr_order_describe(order),
                       mr_quote(lines[i].bytes, lines[i].size).text,
                       mr_quote(lines[j].bytes, lines[j].size).text);
        }
    }
    mr_encoder_free(encoder);
    mr_order_free(made);
    mr_order_free(parsed);
}

/* `second` may be NULL. */
static struct mr_order *record_order(const char *first, const char *second, enum mr_order_use use)
{
    struct mr_keyspec spec = {.keys = (const char *[]){first, second}, .key_count = second ? 2 : 1};
    struct mr_order *order =
        mr_order_new(&spec, &(struct mr_shape){.format = MR_FORMAT_REC}, use, &err);
    CHECK_THAT(order, "%s", err.message);
    return order;
}

static void check_relations(void)
{
    static const struct {
        const char *part, *whole[2];
        bool is_prefix, keeps_groups;
    } cases[] = {
        {"1,1", {"1,1", "2,2nr"}, true, true},
        {"2,2n", {"1,1", "2,2nr"}, false, true},
        {"2,2", {"1,1", "2,2nr"}, false, false},
        {"1,1r", {"1,1"}, false, true},
        {"2,2f", {"1,3"}, false, true},
        {"1,3", {"2,2"}, false, false},
        {"1,1", {"1,1f"}, false, false},
        {"3,3n", {"1"}, false, true},
        {"1", {"1,1"}, false, false},
        {"1,1.9", {"1,1"}, false, false},
        {"1.9,1", {"1,1"}, false, true},
    };
    for (size_t i = 0; i < MR_COUNT_OF(cases); i++) {
        struct mr_order *part = record_order(cases[i].part, NULL, MR_FOR_GROUPING);
        struct mr_order *whole = record_order(cases[i].whole[0], cases[i].whole[1], MR_FOR_SORTING);
        CHECK_THAT(mr_order_is_prefix(part, whole) == cases[i].is_prefix, "case %zu", i);
        CHECK_THAT(mr_order_keeps_groups(part, whole) == cases[i].keeps_groups, "case %zu", i);
        mr_order_free(part);
        mr_order_free(whole);
    }
}

static void check_descriptions(void)
{
    struct mr_order *order = record_order("3,3Rr", "1,1n", MR_FOR_HASHING);
    CHECK(strcmp(mr_order_describe(order), "separator=9 3,3 1n,1") == 0);
    struct text key = {"007\tb\tc", 7};
    struct mr_buffer scratch = {0};
    struct mr_slice text;
    CHECK_OK(mr_order_key_text(order, slice_of(&key), &scratch, &text, &err));
    CHECK(mr_slice_equal(text, mr_slice_of_text("c\t007")));
    mr_buffer_free(&scratch);
    mr_order_free(order);

    const char *const wrong[] = {"",
                                 "table",
                                 "0",
                                 "1nM",
                                 "separator=999 1,1",
                                 "locale=/tmp/x all",
                                 "1L,1",
                                 "coder=1 all",
                                 "all,2",
                                 "quoted quoted 1,1"};
    for (size_t i = 0; i < MR_COUNT_OF(wrong); i++)
        CHECK_THAT(!mr_order_parse(wrong[i], &(struct mr_keyspec){0}, MR_FOR_SORTING, &err), "%s",
                   wrong[i]);
}

int main(void)
{
    struct mr_random random = check_random();
    for (unsigned left = check_rounds(1000); left > 0; left--)
        check_codes(&random);
    check_relations();
    check_descriptions();
    return 0;
}
