/* text.h - print users' bytes so that they stay text. */
#pragma once

#include <stdio.h>

/* As one word for bash. */
void mr_print_word(FILE *to, const char *text);

/* In the rest, what is not UTF-8 becomes U+FFFD. */

/* For a terminal: control characters other than tab and newline are shown as escapes. */
void mr_print_plain(FILE *to, const char *text);
/* As a string, with its quotes. */
void mr_print_json(FILE *to, const char *text);
/* As content or as the value of a quoted attribute. */
void mr_print_html(FILE *to, const char *text);
