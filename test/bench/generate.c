/* generate - write seeded input for the benchmarks: generate KIND BYTES [SEED]
 *
 * It writes whole lines, until there are at least BYTES. It shares only the random numbers with
 * the code that it measures.
 */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"

enum {
    VOCABULARY_WORDS = 2000000,
    LINE_MAX_BYTES = 1 << 20,
    BLOCK_BYTES = 1 << 18,
};

struct word {
    char text[15];
    uint8_t size;
};

struct maker {
    struct mr_random random;
    char *at;
    uint64_t line_number;
    struct word *words; /* the commonest first */
    char **given;       /* the lines of standard input */
    size_t given_count;
    uint64_t group;
};

#define COUNT(array) (sizeof(array) / sizeof *(array))

static void *must(void *memory)
{
    if (!memory)
        err(2, "allocating");
    return memory;
}

static uint64_t below(struct maker *m, uint64_t bound)
{
    return mr_random_below(&m->random, bound);
}

/* A rank below `bound`, with a chance in inverse proportion to it. */
static uint64_t zipf(struct maker *m, uint64_t bound)
{
    return (uint64_t)exp(mr_random_fraction(&m->random) * log((double)bound + 1)) - 1;
}

static void put(struct maker *m, const char *text)
{
    m->at = mempcpy(m->at, text, strlen(text));
}

/* Pads with zeros to `width`, and follows the number with `after`. */
static void put_number(struct maker *m, uint64_t value, unsigned width, const char *after)
{
    char digits[20];
    unsigned count = 0;
    do
        digits[count++] = (char)('0' + value % 10);
    while ((value /= 10) != 0);
    for (; width > count; width--)
        *m->at++ = '0';
    while (count > 0)
        *m->at++ = digits[--count];
    put(m, after);
}

static void put_word(struct maker *m, uint64_t rank, const char *after)
{
    memcpy(m->at, &m->words[rank], sizeof(struct word));
    m->at += m->words[rank].size;
    put(m, after);
}

/* Distinct words with English's letter frequencies, the common ones shorter. */
static void make_words(struct maker *m)
{
    static const char letters[] = "eeeeeeeeeeeetttttttttaaaaaaaaoooooooiiiiiiinnnnnnnssssss"
                                  "hhhhhhrrrrrrddddllllcccuuummwwffggyyppbvkjxqz";
    const unsigned seen_bits = 26;
    uint8_t *seen = must(calloc((size_t)1 << seen_bits, 1));
    m->words = must(calloc(VOCABULARY_WORDS, sizeof *m->words));
    for (size_t rank = 0; rank < VOCABULARY_WORDS;) {
        struct word *word = &m->words[rank];
        word->size = (uint8_t)(2 + (uint64_t)log10((double)rank + 1) + below(m, 4));
        uint64_t hash = 0;
        for (unsigned i = 0; i < word->size; i++) {
            word->text[i] = letters[below(m, sizeof letters - 1)];
            hash = (hash + (uint8_t)word->text[i]) * 0x9e3779b97f4a7c15U;
        }
        rank += !seen[hash >> (64 - seen_bits)];
        seen[hash >> (64 - seen_bits)] = 1;
    }
    free(seen);
}

static void read_given(struct maker *m)
{
    char line[4096];
    for (size_t capacity = 0; fgets(line, sizeof line, stdin); m->given_count++) {
        if (m->given_count == capacity)
            m->given = must(reallocarray(m->given, capacity += 65536, sizeof *m->given));
        m->given[m->given_count] = must(strndup(line, strcspn(line, "\n")));
    }
    if (m->given_count == 0)
        errx(2, "expected lines on standard input");
}

static void make_words_and_read_given(struct maker *m)
{
    make_words(m);
    read_given(m);
}

static void given_line(struct maker *m)
{
    put(m, m->given[below(m, m->given_count)]);
}

/* The Sort Benchmark's layout: a printable key, the record's number, and filler. */
static void hundred_line(struct maker *m)
{
    for (unsigned i = 0; i < 10; i++)
        *m->at++ = (char)(' ' + below(m, 95));
    put(m, "  ");
    put_number(m, m->line_number, 32, "  ");
    for (unsigned i = 0; i < 13; i++, m->at += 4)
        memset(m->at, "0123456789ABCDEF"[below(m, 16)], 4);
    put(m, " ");
}

/* Visits to 20 million pages. A page's number decides its URL, so popular ones repeat. */
static void url_line(struct maker *m)
{
    static const char *const sections[] = {"/catalog/products/", "/catalog/reviews/",
                                           "/news/articles/archive/", "/support/knowledge-base/"};
    uint64_t page = below(m, 4) == 0 ? zipf(m, 20000000) : below(m, 20000000);
    struct mr_random visits = m->random;
    m->random = (struct mr_random){page};
    put(m, "https://www.");
    put_word(m, 1000 + zipf(m, 200), ".example.com");
    put(m, sections[zipf(m, COUNT(sections))]);
    put_word(m, zipf(m, 500), "/");
    put_word(m, zipf(m, 50000), "-");
    put_word(m, zipf(m, 50000), "?id=");
    put_number(m, page, 0, "");
    m->random = visits;
}

static void word_line(struct maker *m)
{
    put_word(m, zipf(m, VOCABULARY_WORDS), "");
}

static void text_line(struct maker *m)
{
    for (uint64_t left = 5 + below(m, 12); left > 0; left--)
        put_word(m, zipf(m, VOCABULARY_WORDS), left > 1 ? " " : "");
}

/* Time, host, level, method, path, milliseconds, status, client. A line is up to 2 s late. */
static void log_line(struct maker *m)
{
    static const char *const levels[] = {"INFO ", "DEBUG ", "WARN ", "ERROR "};
    static const char *const methods[] = {"GET /api/v2/", "POST /api/v2/", "PUT /api/v1/"};
    static const unsigned statuses[] = {200, 304, 404, 302, 500};
    uint64_t time_ms = m->line_number * 20 + (below(m, 10) == 0 ? below(m, 2000) : below(m, 40));
    put(m, "2026-03-");
    put_number(m, 1 + time_ms / 86400000, 2, "T");
    put_number(m, time_ms / 3600000 % 24, 2, ":");
    put_number(m, time_ms / 60000 % 60, 2, ":");
    put_number(m, time_ms / 1000 % 60, 2, ".");
    put_number(m, time_ms % 1000, 3, "Z web-");
    put_number(m, below(m, 200), 3, " ");
    put(m, levels[zipf(m, COUNT(levels))]);
    put(m, methods[zipf(m, COUNT(methods))]);
    put_word(m, zipf(m, 5000), "/");
    put_number(m, below(m, 1000000), 0, " ");
    put_number(m, 1 + zipf(m, 30000), 0, " ");
    put_number(m, statuses[zipf(m, COUNT(statuses))], 0, " 10.");
    for (unsigned i = 0; i < 3; i++)
        put_number(m, below(m, 256), 0, i < 2 ? "." : "");
}

/* A real path, in one of many users' copies of many releases. */
static void path_line(struct maker *m)
{
    put(m, "/home/");
    put_word(m, 1000 + below(m, 20), "/src/linux-");
    put_number(m, 5 + below(m, 2), 0, ".");
    put_number(m, below(m, 20), 0, "/");
    given_line(m);
}

static void integer_line(struct maker *m)
{
    put_number(m, 1000000000000 + below(m, 9000000000000), 0, "");
}

static void bed_line(struct maker *m)
{
    uint64_t chromosome = 1 + below(m, 24);
    uint64_t start = below(m, 250000000 - chromosome * 8000000);
    put(m, "chr");
    if (chromosome <= 22)
        put_number(m, chromosome, 0, "\t");
    else
        put(m, chromosome == 23 ? "X\t" : "Y\t");
    put_number(m, start, 0, "\t");
    put_number(m, start + 50 + below(m, 950), 0, "\tread");
    put_number(m, m->line_number, 0, "\t");
    put_number(m, below(m, 61), 0, below(m, 2) ? "\t+" : "\t-");
}

/* Order, date, customer (one of a million), price, quantity, item. */
static void csv_line(struct maker *m)
{
    put_number(m, 10000000 + m->line_number, 0, ",2026-");
    put_number(m, 1 + below(m, 12), 2, "-");
    put_number(m, 1 + below(m, 28), 2, ",");
    put_word(m, 10000 + below(m, 1000000), ",");
    put_number(m, zipf(m, 5000), 0, ".");
    put_number(m, below(m, 100), 2, ",");
    put_number(m, 1 + zipf(m, 50), 0, ",");
    put_word(m, zipf(m, 20000), " ");
    put_word(m, zipf(m, 20000), "");
}

static void float_line(struct maker *m)
{
    put(m, below(m, 2) ? "-" : "");
    put_number(m, 1 + below(m, 9), 0, ".");
    put_number(m, below(m, 1000000000), 9, below(m, 2) ? "e-" : "e+");
    put_number(m, below(m, 30), 2, "");
}

/* As du -h prints them. */
static void size_line(struct maker *m)
{
    static const char *const units[] = {"K\t./", "M\t./", "G\t./", "T\t./"};
    uint64_t size = 1 + zipf(m, 1023);
    if (size < 10)
        put_number(m, size, 0, ".");
    put_number(m, size < 10 ? below(m, 10) : size, 0, units[zipf(m, COUNT(units))]);
    for (uint64_t left = 2 + below(m, 4); left > 0; left--)
        put_word(m, zipf(m, 50000), left > 1 ? "/" : "");
}

static void short_line(struct maker *m)
{
    for (uint64_t left = below(m, 4); left > 0; left--)
        *m->at++ = (char)('a' + below(m, 26));
}

/* From a kilobyte to half a megabyte, of which the first half is the same in all. */
static void long_line(struct maker *m)
{
    size_t half = 500 * (1 + zipf(m, 500));
    m->at = (char *)memset(m->at, '=', half) + half;
    for (const char *end = m->at + half; m->at < end;)
        put_number(m, below(m, 1000000000), 0, ",");
}

static void same_line(struct maker *m)
{
    put(m, "GET/index.html");
}

static void skewed_line(struct maker *m)
{
    (below(m, 10) == 0 ? url_line : same_line)(m);
}

/* A key and a number, in key order. */
static void giant_line(struct maker *m)
{
    put(m, "user");
    put_number(m, m->group, 10, "\t");
    put_number(m, below(m, 100000), 0, "");
}

static void pair_line(struct maker *m)
{
    m->group += below(m, 2);
    giant_line(m);
}

static const struct kind {
    const char *name;
    void (*line)(struct maker *m);
    void (*prepare)(struct maker *m);
} kinds[] = {
    {"hundred", hundred_line, NULL},  {"urls", url_line, make_words},
    {"words", word_line, make_words}, {"text", text_line, make_words},
    {"logs", log_line, make_words},   {"paths", path_line, make_words_and_read_given},
    {"integers", integer_line, NULL}, {"bed", bed_line, NULL},
    {"csv", csv_line, make_words},    {"floats", float_line, NULL},
    {"sizes", size_line, make_words}, {"dictionary", given_line, read_given},
    {"short", short_line, NULL},      {"long", long_line, NULL},
    {"same", same_line, NULL},        {"skewed", skewed_line, make_words},
    {"giant", giant_line, NULL},      {"pairs", pair_line, NULL},
};

static void write_lines(struct maker *m, const struct kind *kind, uint64_t bytes)
{
    static char block[BLOCK_BYTES + LINE_MAX_BYTES];
    for (uint64_t written = 0; written < bytes;) {
        size_t size = 0;
        for (m->at = block; size < BLOCK_BYTES && written + size < bytes; m->line_number++) {
            kind->line(m);
            put(m, "\n");
            size = (size_t)(m->at - block);
        }
        if (fwrite(block, 1, size, stdout) != size || fflush(stdout) != 0)
            err(2, "standard output");
        written += size;
    }
}

int main(int argc, char **argv)
{
    static struct maker maker;
    if (argc != 3 && argc != 4)
        errx(2, "usage: generate KIND BYTES [SEED]");
    maker.random.state = argc == 4 ? strtoull(argv[3], NULL, 10) : 1;
    for (const struct kind *kind = kinds; kind < kinds + COUNT(kinds); kind++) {
        if (strcmp(kind->name, argv[1]) != 0)
            continue;
        if (kind->prepare)
            kind->prepare(&maker);
        write_lines(&maker, kind, strtoull(argv[2], NULL, 10));
        return 0;
    }
    errx(2, "unknown kind '%s'", argv[1]);
}
