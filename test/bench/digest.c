/* digest - sum up the lines of standard input in a way that does not depend on their order.
 *
 *   digest copy      pass them on, and print the summary on standard error
 *   digest sorted    print the summary, and fail if they are not in byte order
 *   digest words     summarise the words instead
 *   digest counts    the same summary, from sorted lines of a word, a tab and its count
 */
#include <err.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    BLOCK_BYTES = 1 << 18 /* also the longest line */
};

static uint64_t item_count, hash_sum;

static void add(const char *text, size_t size, uint64_t times)
{
    item_count += times;
    hash_sum += XXH3_64bits(text, size) * times;
}

static void check_order(const char *line, size_t size)
{
    static char previous[BLOCK_BYTES];
    static size_t previous_size;
    int order = memcmp(previous, line, size < previous_size ? size : previous_size);
    if (order > 0 || (order == 0 && previous_size > size))
        errx(1, "disorder at '%.*s'", (int)size, line);
    memcpy(previous, line, size);
    previous_size = size;
}

static void take_any(const char *line, size_t size)
{
    add(line, size, 1);
}

static void take_sorted(const char *line, size_t size)
{
    check_order(line, size);
    add(line, size, 1);
}

static void take_words(const char *line, size_t size)
{
    for (size_t start = 0, at = 0; at <= size; at++) {
        if (at < size && line[at] != ' ')
            continue;
        add(line + start, at - start, at > start);
        start = at + 1;
    }
}

static void take_count(const char *line, size_t size)
{
    const char *tab = memchr(line, '\t', size);
    if (!tab)
        errx(1, "no count in '%.*s'", (int)size, line);
    check_order(line, (size_t)(tab - line));
    add(line, (size_t)(tab - line), strtoull(tab + 1, NULL, 10));
}

static void read_lines(void (*take)(const char *line, size_t size), bool copy)
{
    static char block[BLOCK_BYTES];
    size_t held = 0, got;
    while ((got = fread(block + held, 1, sizeof block - held, stdin)) > 0) {
        if (copy && (fwrite(block + held, 1, got, stdout) != got || fflush(stdout) != 0))
            err(2, "standard output");
        char *line = block, *end = block + held + got;
        for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1)
            take(line, (size_t)(stop - line));
        held = (size_t)(end - line);
        memmove(block, line, held);
    }
    if (ferror(stdin))
        err(2, "standard input");
    if (held > 0)
        errx(1, "a line is too long, or has no end");
}

int main(int argc, char **argv)
{
    const char *mode = argc == 2 ? argv[1] : "";
    bool copy = strcmp(mode, "copy") == 0;
    if (copy)
        read_lines(take_any, true);
    else if (strcmp(mode, "sorted") == 0)
        read_lines(take_sorted, false);
    else if (strcmp(mode, "words") == 0)
        read_lines(take_words, false);
    else if (strcmp(mode, "counts") == 0)
        read_lines(take_count, false);
    else
        errx(2, "usage: digest copy|sorted|words|counts");
    fprintf(copy ? stderr : stdout, "%" PRIu64 " %016" PRIx64 "\n", item_count, hash_sum);
    return 0;
}
