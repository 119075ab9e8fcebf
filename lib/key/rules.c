#include "key/rules.h"

#include <ctype.h>
#include <langinfo.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/window.h"
#include "key/keyspec.h"

static const struct {
    const char *variable;
    int mask;
} categories[] = {
    {"LC_COLLATE", LC_COLLATE_MASK},
    {"LC_CTYPE", LC_CTYPE_MASK},
    {"LC_NUMERIC", LC_NUMERIC_MASK},
    {"LC_TIME", LC_TIME_MASK},
};

/* C.UTF-8 collates by code point, which in UTF-8 is byte order. */
static bool is_like_c(const char *name)
{
    return strcmp(name, "C") == 0 || strcmp(name, "POSIX") == 0 || strncmp(name, "C.", 2) == 0;
}

static const char *chosen_locale(const char *category)
{
    const char *variables[] = {"LC_ALL", category, "LANG"};
    for (size_t i = 0; i < MR_COUNT_OF(variables); i++) {
        const char *name = getenv(variables[i]);
        if (name && *name)
            return is_like_c(name) ? "C" : name;
    }
    return "C";
}

bool mr_locale_is_installed(void)
{
    locale_t locale = newlocale(LC_ALL_MASK, "", NULL);
    if (locale)
        freelocale(locale);
    return locale != NULL;
}

void mr_rules_name_from_environment(struct mr_rules *rules)
{
    snprintf(rules->names, sizeof rules->names, "%s,%s,%s,%s",
             chosen_locale(categories[0].variable), chosen_locale(categories[1].variable),
             chosen_locale(categories[2].variable), chosen_locale(categories[3].variable));
    if (strcmp(rules->names, "C,C,C,C") == 0 || !mr_locale_is_installed())
        rules->names[0] = '\0';
}

static int open_locale(struct mr_rules *rules, struct mr_error *err)
{
    rules->locale = newlocale(LC_ALL_MASK, "C", NULL);
    if (!rules->locale)
        return mr_fail_errno(err, "cannot load the C locale");
    char names[MR_LOCALE_NAMES_BYTES], *rest = names;
    memcpy(names, rules->names, sizeof names);
    for (size_t i = 0; i < MR_COUNT_OF(categories) && rest && *rest; i++) {
        const char *name = strsep(&rest, ",");
        locale_t changed = newlocale(categories[i].mask, name, rules->locale);
        if (!changed)
            return mr_fail(err, MR_ERR_USAGE, "the locale %s is not installed",
                           mr_quote(name, strlen(name)).text);
        rules->locale = changed;
        rules->collates |= categories[i].mask == LC_COLLATE_MASK && !is_like_c(name);
    }
    return 0;
}

/* sort(1) ignores a mark of several bytes. */
static uint8_t single_byte(const char *mark, uint8_t otherwise)
{
    return mark[0] && !mark[1] ? (uint8_t)mark[0] : otherwise;
}

int mr_rules_load(struct mr_rules *rules, struct mr_error *err)
{
    if (open_locale(rules, err) < 0)
        return -1;
    mr_rules_probe_collation(rules);
    locale_t locale = rules->locale;
    rules->point = single_byte(nl_langinfo_l(RADIXCHAR, locale), '.');
    rules->thousands = single_byte(nl_langinfo_l(THOUSEP, locale), 0);
    for (int byte = 0; byte < 256; byte++) {
        rules->upper[byte] = (uint8_t)toupper_l(byte, locale);
        rules->in_dictionary[byte] =
            isalnum_l(byte, locale) || isblank_l(byte, locale) || byte == '\n';
        rules->printable[byte] = isprint_l(byte, locale);
    }
    for (int i = 0; i < 12; i++) {
        struct mr_month *month = &rules->months[i];
        const uint8_t *name = (const uint8_t *)nl_langinfo_l(ABMON_1 + i, locale);
        for (; *name && month->size < MR_MONTH_BYTES; name++)
            if (!isblank_l(*name, locale))
                month->name[month->size++] = rules->upper[*name];
    }
    return 0;
}

void mr_rules_free(struct mr_rules *rules)
{
    if (rules->locale)
        freelocale(rules->locale);
}

unsigned mr_rules_month(const struct mr_rules *rules, struct mr_slice text)
{
    uint64_t head = 0;
    for (size_t i = 0; i < 8; i++)
        head = head << 8 | rules->upper[text.data[i]];
    uint8_t upper[8];
    mr_store_be64(upper, head);

    unsigned found = 0;
    for (unsigned i = 0; i < 12; i++) {
        const struct mr_month *month = &rules->months[i];
        bool same = (month->size <= text.size) &
                    (mr_window(upper, month->size) == mr_load_be64(month->name));
        for (size_t at = 8; at < month->size && same; at++)
            same = rules->upper[text.data[at]] == month->name[at];
        found = same ? i + 1 : found;
    }
    return found;
}
