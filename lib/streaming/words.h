/* words.h - a list of strings that it owns, ending with NULL as argv does.
 *
 * Running out of memory is latched, so that a long command line needs one check, at the end.
 * A zeroed struct is an empty list.
 */
#pragma once

#include "base/error.h"

struct mr_words {
    char **items;
    size_t count, capacity;
    bool failed;
};

/* Returns the new word, or "" on failure. */
const char *mr_words_add(struct mr_words *words, const char *format, ...) MR_PRINTF(2, 3);
/* Adds the pieces of `text` between commas, except those in the braces of a glob. */
void mr_words_add_list(struct mr_words *words, const char *text);
MR_MUST_CHECK int mr_words_check(const struct mr_words *words, struct mr_error *err);
void mr_words_free(struct mr_words *words);
