/* The vector code for rows and fields, against a state machine that reads one byte at a time. */
#include "check.h"
#include "format/table_rows.h"

enum { MAX_BYTES = 400 };

struct sample {
    struct mr_dialect dialect;
    uint8_t text[MAX_BYTES + MR_SLACK];
    size_t size;
    bool quoted[MAX_BYTES];
    bool unclosed;
};

static void mark_quotes(struct sample *sample)
{
    enum { FIELD_START, BARE, QUOTED, JUST_CLOSED } state = FIELD_START;
    for (size_t i = 0; i < sample->size; i++) {
        uint8_t byte = sample->text[i];
        if (state == QUOTED)
            state = byte == '"' ? JUST_CLOSED : QUOTED;
        else if (byte == sample->dialect.separator || byte == '\n')
            state = FIELD_START;
        else
            state = byte == '"' && state != BARE && sample->dialect.quoted ? QUOTED : BARE;
        sample->quoted[i] = state == QUOTED;
    }
    sample->unclosed = state == QUOTED;
}

static struct sample make_sample(struct mr_random *random)
{
    static const char *const alphabets[] = {"a,\"\n", "aaaaaaaaab,,\"\"\n \r", "aaaa ,,,\"",
                                            "abcdefghijklmnopqrstuvwxyzabcdefghijklmnop,,\"\n"};
    const char *alphabet = alphabets[mr_random_below(random, MR_COUNT_OF(alphabets))];
    struct sample sample = {.dialect = {.separator = ',', .quoted = mr_random_below(random, 8) > 0},
                            .size = mr_random_below(random, MAX_BYTES)};
    for (size_t i = 0; i < sizeof sample.text; i++) /* the slack is hostile too */
        sample.text[i] = (uint8_t)alphabet[mr_random_below(random, strlen(alphabet))];
    mark_quotes(&sample);
    return sample;
}

static bool ends_row(const struct sample *sample, size_t at)
{
    return sample->text[at] == '\n' && !sample->quoted[at];
}

static void check_scan(const struct sample *sample, struct mr_random *random)
{
    struct mr_row_scanner scanner = {.row_limit = mr_random_below(random, 5)};
    uint64_t rows = 0;
    for (size_t at = 0; at < sample->size;) {
        size_t size = 1 + mr_random_below(random, sample->size - at);
        size_t last_end = 0;
        bool stopped = false;
        for (size_t i = 0; i < size && !stopped; i++) {
            if (ends_row(sample, at + i)) {
                last_end = i + 1;
                stopped = ++rows == scanner.row_limit;
            }
        }
        struct mr_slice piece = {sample->text + at, size};
        CHECK(MR_SIMD_CALL(mr_rows_scan)(&sample->dialect, &scanner, piece) == last_end);
        CHECK(scanner.rows == rows);
        at += stopped ? last_end : size;
        scanner.row_limit += stopped;
    }
    struct mr_error err;
    const char *ending = "";
    CHECK((mr_rows_finish(&sample->dialect, &scanner, "-", &ending, &err) < 0) == sample->unclosed);
    if (!sample->unclosed)
        CHECK((*ending == '\0') == (sample->size == 0 || ends_row(sample, sample->size - 1)));
}

static void check_fields(const struct sample *sample, const struct mr_record *row, size_t limit)
{
    struct mr_slice fields[MAX_BYTES + 1];
    size_t count;
    MR_SIMD_CALL(mr_fields_split_batch)
    (&sample->dialect, &(struct mr_batch){row, 1, .origin = NULL}, fields, limit, &count);
    size_t start = (size_t)(row->key.data - sample->text);
    size_t end = start + mr_row_without_cr(row->key).size;
    size_t found = 0;
    for (size_t at = start; at <= end && found < limit; at++) {
        if (at == end || (sample->text[at] == ',' && !sample->quoted[at])) {
            CHECK(fields[found].data == sample->text + start && fields[found].size == at - start);
            found++;
            start = at + 1;
        }
    }
    CHECK(count == found);
    CHECK(found == limit || fields[found].size == 0);
}

static void check_cut(const struct sample *sample, struct mr_random *random)
{
    struct mr_record rows[MAX_BYTES + 4];
    struct mr_slice text = {sample->text, sample->size};
    size_t count = 0;
    for (size_t taken = 1; taken > 0; count += taken)
        taken = MR_SIMD_CALL(mr_rows_cut)(&sample->dialect, &text, rows + count,
                                          1 + mr_random_below(random, 4));
    size_t found = 0;
    for (size_t at = 0, start = 0; at <= sample->size; at++) {
        if (at < sample->size && !ends_row(sample, at))
            continue;
        if (strspn((const char *)sample->text + start, ", \r") < at - start) {
            CHECK(found < count);
            CHECK(rows[found].key.data == sample->text + start);
            CHECK(rows[found].key.size == at - start);
            check_fields(sample, &rows[found++], 1 + mr_random_below(random, 80));
        }
        start = at + 1;
    }
    CHECK(found == count);
}

static void check_blank_fields(const struct sample *sample)
{
    struct mr_slice row = {sample->text, sample->size};
    struct mr_slice fields[MAX_BYTES];
    size_t count = mr_fields_split(&(struct mr_dialect){0}, row, fields, MAX_BYTES);
    char copy[MAX_BYTES + 1] = {0};
    memcpy(copy, row.data, mr_row_without_cr(row).size);
    size_t found = 0;
    char *rest;
    for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        CHECK(found < count && mr_slice_equal(fields[found++], mr_slice_of_text(word)));
    CHECK(found == count);
}

static void check_quoting_round_trip(const struct sample *sample)
{
    const struct mr_dialect dialect = {.separator = ',', .quoted = true};
    struct mr_slice text = {sample->text, sample->size % 20};
    struct mr_buffer row = {0};
    struct mr_buffer scratch = {0};
    struct mr_slice fields[2];
    struct mr_error err;
    CHECK_OK(mr_field_append(&dialect, text, &row, &err));
    CHECK(mr_fields_split(&dialect, mr_buffer_slice(&row), fields, 2) == 1);
    CHECK_OK(mr_field_unquote(&dialect, &fields[0], &scratch, &err));
    CHECK(mr_slice_equal(fields[0], text));
    mr_buffer_free(&row);
    mr_buffer_free(&scratch);
}

int main(void)
{
    struct mr_random random = check_random();
    const char *rounds = getenv("MRKIT_ROUNDS");
    for (long left = 10000 * (rounds ? strtol(rounds, NULL, 10) : 1); left > 0; left--) {
        struct sample sample = make_sample(&random);
        sample.text[sizeof sample.text - 1] = '\0';
        check_scan(&sample, &random);
        check_cut(&sample, &random);
        check_blank_fields(&sample);
        check_quoting_round_trip(&sample);
    }
    return 0;
}
