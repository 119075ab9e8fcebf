/* keyspec.h - compile -k, -t and the ordering options into an order, and relate orders.
 *
 * What -k picks depends on the input: sort(1)'s fields in lines, tab-separated fields of the key in
 * records, columns by number or name in tables, and in fixed-width records a byte range such as
 * -k 1-10. Lines, rows and fixed-width records whose keys tie are compared whole as a last resort,
 * as in sort(1); records with values never are.
 */
#pragma once

#include "key/order.h"
#include "record/key_coder.h"
#include "record/shape.h"

/* In the order of their letters in MR_MODIFIER_LETTERS. */
enum mr_modifier {
    MR_KEY_BLANKS = 1 << 0, /* at the key's start */
    MR_KEY_DICTIONARY = 1 << 1,
    MR_KEY_FOLD = 1 << 2,
    MR_KEY_GENERAL = 1 << 3,
    MR_KEY_HUMAN = 1 << 4,
    MR_KEY_PRINTABLE = 1 << 5,
    MR_KEY_MONTH = 1 << 6,
    MR_KEY_NUMERIC = 1 << 7,
    MR_KEY_RANDOM = 1 << 8,
    MR_KEY_REVERSE = 1 << 9,
    MR_KEY_VERSION = 1 << 10,
    MR_KEY_LISTED = 1 << 11,     /* by its place in the list file */
    MR_KEY_END_BLANKS = 1 << 12, /* b after the comma */
};
#define MR_MODIFIER_LETTERS "bdfghiMnRrVL"

struct mr_keyspec {          /* zero is byte order */
    const char *const *keys; /* the values of -k */
    size_t key_count;
    unsigned modifiers; /* for keys that have none of their own */
    bool has_separator;
    uint8_t separator;
    bool locale;                      /* collate as the environment says */
    const char *random_source;        /* a file that seeds -R */
    const char *list_path;            /* a file of keys, in the order wanted */
    const struct mr_key_coder *coder; /* borrowed; replaces every key's ordering */
};

enum mr_order_use {
    MR_FOR_SORTING,
    MR_FOR_GROUPING, /* without the last resort: also for -s and -u */
    MR_FOR_HASHING,  /* nor any reversal. Hash the code if it is `coded`, else the key */
};

/* The order keeps nothing of the spec or the shape but the coder. */
struct mr_order *mr_order_new(const struct mr_keyspec *spec, const struct mr_shape *shape,
                              enum mr_order_use use, struct mr_error *err);
/* From mr_order_describe's text. A list file or a coder is not in the text, so an order that has
 * one takes it from `spec`, and fails if that is not the same. */
struct mr_order *mr_order_parse(const char *text, const struct mr_keyspec *spec,
                                enum mr_order_use use, struct mr_error *err);
void mr_order_free(struct mr_order *order); /* accepts NULL */

/* Makes a random order that was given no source shuffle as `model` does. */
MR_MUST_CHECK int mr_order_share_seed(struct mr_order *order, const struct mr_order *model,
                                      struct mr_error *err);

/* Whether whatever is sorted by `order` is also sorted by `prefix`. */
bool mr_order_is_prefix(const struct mr_order *prefix, const struct mr_order *order);
/* Whether records that tie in `group` must tie in `partition`, which then divides no group. */
bool mr_order_keeps_groups(const struct mr_order *partition, const struct mr_order *group);

/* The text that the order's keys pick from a record's key, joined by the field separator: what a
 * reducer prints for a group. It has slack, and is part of `key` or else is in `scratch`. */
MR_MUST_CHECK int mr_order_key_text(const struct mr_order *order, struct mr_slice key,
                                    struct mr_buffer *scratch, struct mr_slice *text,
                                    struct mr_error *err);

/* The column that a value of -k names, as in price:nr; empty if it gives positions. */
struct mr_slice mr_key_column_name(const char *key);
/* Rewrites sort(1)'s old +POS, with -POS if that is not NULL, as a value of -k. Returns how many of
 * the two it has used: 0 if the first is no position. */
MR_MUST_CHECK int mr_key_from_old_form(const char *plus, const char *minus, struct mr_buffer *key,
                                       struct mr_error *err);

struct mr_modifier_text {
    char text[sizeof MR_MODIFIER_LETTERS];
};
struct mr_modifier_text mr_modifier_text(unsigned modifiers);

/* Whether the locale that the environment names exists. If not, `locale` has no effect. */
bool mr_locale_is_installed(void);
