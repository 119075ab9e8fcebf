/* Keys as bytes that compare as strcoll(3) does, since sort, join and comm all go by that.
 *
 * strxfrm(3) should give just those bytes. But where a locale reads non-letters backwards at the
 * second level, glibc's strcoll loses the last but one of a run of them that a letter follows, and
 * its strxfrm does not. Where the library shows that fault, the second level is taken from the key
 * without those characters.
 */
#include <ctype.h>
#include <wchar.h>
#include <wctype.h>

#include "key/rules.h"

enum { LEVEL_END = 1, USUAL_GROWTH = 8 };

static int append_weights(const struct mr_rules *rules, const char *text, struct mr_buffer *weights,
                          struct mr_error *err)
{
    size_t needed = mr_min(strlen(text) * USUAL_GROWTH, MR_MIB), room;
    do {
        if (mr_buffer_reserve(weights, needed + 1, err) < 0)
            return -1;
        room = weights->capacity - weights->size;
        needed = strxfrm_l((char *)weights->data + weights->size, text, room, rules->locale);
    } while (needed >= room);
    weights->size += needed;
    return 0;
}

void mr_rules_probe_collation(struct mr_rules *rules)
{
    char one[128], other[128];
    rules->loses_weights = rules->collates && strcoll_l(".1a", "1.a", rules->locale) > 0 &&
                           strxfrm_l(one, ".1a", sizeof one, rules->locale) < sizeof one &&
                           strxfrm_l(other, "1.a", sizeof other, rules->locale) < sizeof other &&
                           strcmp(one, other) < 0;
    for (int byte = 1; rules->loses_weights && byte < 0x80; byte++) {
        size_t size = strxfrm_l(one, (const char[]){(char)byte, '\0'}, sizeof one, rules->locale);
        rules->has_weight[byte] = size > 0 && size < sizeof one && *one != LEVEL_END;
    }
}

/* Returns the size of the character that `text` starts with. */
static size_t read_character(const struct mr_rules *rules, const char *text, bool *is_letter)
{
    *is_letter = isalpha_l((unsigned char)*text, rules->locale);
    if ((unsigned char)*text < 0x80)
        return 1;
    wchar_t wide;
    locale_t before = uselocale(rules->locale);
    size_t size = mbrtowc(&wide, text, strnlen(text, 4), &(mbstate_t){0});
    uselocale(before);
    if (size > 4)
        return 1;
    *is_letter = iswalpha_l((wint_t)wide, rules->locale);
    return size;
}

/* How many weights strcoll loses, or -1 if the text is not all ASCII. */
static ptrdiff_t count_ascii_losses(const struct mr_rules *rules, const char *text)
{
    const uint8_t *bytes = (const uint8_t *)text;
    ptrdiff_t losses = 0;
    unsigned seen = 0, letters = ~0U; /* a bit for each of the latest characters */
    unsigned weighted = 0;
    for (; *bytes; bytes++) {
        seen |= *bytes;
        letters = letters << 1 | ((unsigned)(*bytes | 0x20) - 'a' < 26);
        weighted = weighted << 1 | rules->has_weight[*bytes];
        losses += ((letters & 7) == 1) & weighted >> 2;
    }
    return seen < 0x80 ? losses : -1;
}

/* Copies the text without what strcoll loses. */
static void copy_what_counts(const struct mr_rules *rules, const char *text, char *to)
{
    size_t last = 0, last_but_one = 0; /* the sizes of the non-letters just copied */
    for (size_t size; *text; text += size) {
        bool is_letter;
        size = read_character(rules, text, &is_letter);
        if (is_letter && last_but_one > 0)
            to = (char *)memmove(to - last - last_but_one, to - last, last) + last;
        last_but_one = is_letter ? 0 : last;
        last = is_letter ? 0 : size;
        for (size_t i = 0; i < size; i++)
            *to++ = text[i];
    }
    *to = '\0';
}

struct level {
    size_t start, end;
};

static struct level second_level(const struct mr_buffer *weights, size_t from)
{
    const uint8_t *end = weights->data + weights->size;
    const uint8_t *first = memchr(weights->data + from, LEVEL_END, weights->size - from);
    first = first ? first + 1 : end;
    const uint8_t *last = memchr(first, LEVEL_END, (size_t)(end - first));
    return (struct level){(size_t)(first - weights->data),
                          (size_t)((last ? last : end) - weights->data)};
}

/* The weights of `text` are the last in the buffer, from `start`. */
static int follow_strcoll(const struct mr_rules *rules, const char *text, char *scratch,
                          size_t start, struct mr_buffer *weights, struct mr_error *err)
{
    ptrdiff_t losses = count_ascii_losses(rules, text);
    struct level own = second_level(weights, start);
    size_t end = weights->size, size = own.end - own.start;
    /* The ASCII characters that have a weight there all have the same one. */
    if (losses >= 0) {
        size -= mr_min(size, (size_t)losses);
    } else {
        copy_what_counts(rules, text, scratch);
        if (append_weights(rules, scratch, weights, err) < 0)
            return -1;
        struct level right = second_level(weights, end);
        size = mr_min(size, right.end - right.start);
        memcpy(weights->data + own.start, weights->data + right.start, size);
    }
    memmove(weights->data + own.start + size, weights->data + own.end, end - own.end);
    weights->size = own.start + size + end - own.end;
    weights->data[weights->size] = '\0';
    return 0;
}

/* The pieces between NULs are collated one by one, as sort(1) does. */
int mr_rules_collate(const struct mr_rules *rules, struct mr_buffer *text,
                     struct mr_buffer *weights, struct mr_error *err)
{
    if (mr_buffer_reserve(text, rules->loses_weights ? text->size + 2 : 0, err) < 0)
        return -1;
    text->data[text->size] = '\0';
    char *scratch = (char *)text->data + text->size + 1;
    for (size_t at = 0; at <= text->size;) {
        const char *piece = (const char *)text->data + at;
        size_t start = weights->size;
        if (append_weights(rules, piece, weights, err) < 0 ||
            (rules->loses_weights &&
             follow_strcoll(rules, piece, scratch, start, weights, err) < 0))
            return -1;
        at += strlen(piece) + 1;
        weights->size += at <= text->size;
    }
    return 0;
}
