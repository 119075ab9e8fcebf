/* rules.h - what a locale says about letters, numbers, months and collation. Private. */
#pragma once

#include <locale.h>

#include "base/buffer.h"

enum {
    MR_MONTH_BYTES = 32,
    MR_LOCALE_NAMES_BYTES = 512,
};

struct mr_month {
    uint8_t name[MR_MONTH_BYTES]; /* in upper case, without blanks, padded with zeros */
    size_t size;
};

struct mr_rules {
    char names[MR_LOCALE_NAMES_BYTES]; /* of the locales; empty if they order as C does */
    locale_t locale;
    bool collates;
    bool has_weight[256]; /* for ASCII, where weights are lost */
    bool loses_weights;   /* see collate.c */
    uint8_t point;
    uint8_t thousands; /* or 0 */
    uint8_t upper[256];
    bool in_dictionary[256];
    bool printable[256];
    struct mr_month months[12];
};

/* Sets `names` from the environment. Like sort(1), falls back on C if a locale is missing. */
void mr_rules_name_from_environment(struct mr_rules *rules);
/* Fills in the rest from `names`. */
MR_MUST_CHECK int mr_rules_load(struct mr_rules *rules, struct mr_error *err);
void mr_rules_free(struct mr_rules *rules);

void mr_rules_probe_collation(struct mr_rules *rules);
/* Appends bytes that compare as the text collates. `text` is given a NUL at its end. */
MR_MUST_CHECK int mr_rules_collate(const struct mr_rules *rules, struct mr_buffer *text,
                                   struct mr_buffer *weights, struct mr_error *err);
/* The month that the text starts with, from 1, or 0. The text needs slack. */
unsigned mr_rules_month(const struct mr_rules *rules, struct mr_slice text);
