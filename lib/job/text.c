#include "job/text.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

/* The size of the well-formed sequence of several bytes at `at`, by table 3-7 of Unicode; or 0. */
static size_t sequence_size(const unsigned char *at)
{
    if (at[0] < 0xC2 || at[0] > 0xF4)
        return 0;
    size_t size = 2U + (at[0] >= 0xE0) + (at[0] >= 0xF0);
    for (size_t i = 1; i < size; i++)
        if ((at[i] & 0xC0) != 0x80)
            return 0;
    bool overlong = (at[0] == 0xE0 && at[1] < 0xA0) || (at[0] == 0xF0 && at[1] < 0x90);
    bool no_character = (at[0] == 0xED && at[1] > 0x9F) || (at[0] == 0xF4 && at[1] > 0x8F);
    return overlong || no_character ? 0 : size;
}

static void print_text(FILE *to, const char *text, void (*print_ascii)(FILE *, int))
{
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        size_t size = sequence_size(at);
        if (*at < 0x80)
            print_ascii(to, *at);
        else if (size > 0)
            fwrite(at, 1, size, to);
        else
            fputs("\xEF\xBF\xBD", to);
        at += size > 0 ? size : 1;
    }
}

static void print_plain_ascii(FILE *to, int c)
{
    if ((c < ' ' && c != '\t' && c != '\n') || c == 0x7F)
        fprintf(to, "\\x%02x", c);
    else
        fputc(c, to);
}

static void print_json_ascii(FILE *to, int c)
{
    if (c < ' ' || c == '"' || c == '\\')
        fprintf(to, "\\u%04x", c);
    else
        fputc(c, to);
}

static void print_html_ascii(FILE *to, int c)
{
    if (strchr("<>&\"'", c))
        fprintf(to, "&#%d;", c);
    else
        print_plain_ascii(to, c);
}

void mr_print_plain(FILE *to, const char *text)
{
    print_text(to, text, print_plain_ascii);
}

void mr_print_json(FILE *to, const char *text)
{
    fputc('"', to);
    print_text(to, text, print_json_ascii);
    fputc('"', to);
}

void mr_print_html(FILE *to, const char *text)
{
    print_text(to, text, print_html_ascii);
}

void mr_print_word(FILE *to, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@";
    if (*text && text[strspn(text, plain)] == '\0') {
        fputs(text, to);
        return;
    }
    bool escapes = false; /* a tab that is pasted into a shell would ask for completion */
    for (const char *at = text; *at; at++)
        escapes |= iscntrl((unsigned char)*at) || *at == '\'';
    fputs(escapes ? "$'" : "'", to);
    for (; *text; text++) {
        if (*text == '\t')
            fputs("\\t", to);
        else if (escapes && (iscntrl((unsigned char)*text) || *text == '\'' || *text == '\\'))
            fprintf(to, "\\%03o", (unsigned char)*text);
        else
            fputc(*text, to);
    }
    fputc('\'', to);
}
