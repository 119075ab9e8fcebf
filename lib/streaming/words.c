#include "streaming/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"

/* For one more word and the NULL after it. */
static bool make_room(struct mr_words *words)
{
    struct mr_error unused; /* mr_words_check reports */
    char **items =
        mr_array_grow(words->items, words->count + 1, &words->capacity, sizeof *items, &unused);
    if (!items)
        return false;
    items[words->count] = NULL;
    words->items = items;
    return true;
}

const char *mr_words_add(struct mr_words *words, const char *format, ...)
{
    char *word = NULL;
    va_list args;
    va_start(args, format);
    bool made = make_room(words) && vasprintf(&word, format, args) >= 0;
    va_end(args);
    if (!made) {
        words->failed = true;
        return "";
    }
    words->items[words->count++] = word;
    words->items[words->count] = NULL;
    return word;
}

void mr_words_add_list(struct mr_words *words, const char *text)
{
    int depth = 0;
    for (const char *at = text;; at++) {
        depth += (*at == '{') - (*at == '}' && depth > 0);
        if (*at != '\0' && (*at != ',' || depth > 0))
            continue;
        if (at > text)
            mr_words_add(words, "%.*s", (int)(at - text), text);
        if (*at == '\0')
            return;
        text = at + 1;
    }
}

int mr_words_check(const struct mr_words *words, struct mr_error *err)
{
    return words->failed ? mr_fail(err, MR_ERR_SYSTEM, "out of memory") : 0;
}

void mr_words_free(struct mr_words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
    *words = (struct mr_words){0};
}
