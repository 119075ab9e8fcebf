#include "cli/keys.h"

#include <ctype.h>

#include "base/array.h"
#include "task/user_code.h"

static int parse_separator(const struct mr_option *option, void *member, const char *value,
                           struct mr_error *err)
{
    (void)option;
    struct mr_keyspec *spec = member;
    uint8_t separator = (uint8_t)value[0];
    if (strcmp(value, "\\0") == 0 || strcmp(value, "\\t") == 0)
        separator = value[1] == 't' ? '\t' : '\0';
    else if (strlen(value) != 1)
        return mr_fail(err, MR_ERR_USAGE, "the separator must be one byte, \\t or \\0, not %s",
                       mr_quote(value, strlen(value)).text);
    if (spec->has_separator && spec->separator != separator)
        return mr_fail(err, MR_ERR_USAGE, "two different separators are given");
    spec->has_separator = true;
    spec->separator = separator;
    return 0;
}

static int parse_random_source(const struct mr_option *option, void *member, const char *value,
                               struct mr_error *err)
{
    const char *earlier = *(const char **)member;
    if (earlier && strcmp(earlier, value) != 0)
        return mr_fail(err, MR_ERR_USAGE, "two different sources are given");
    return mr_option_text(option, member, value, err);
}

static int parse_modifier(const struct mr_option *option, void *member, const char *value,
                          struct mr_error *err)
{
    (void)value, (void)err;
    *(unsigned *)member |= (unsigned)option->tag;
    return 0;
}

/* WORD is the start of an option's name that ends in -sort. */
static int parse_sort_word(const struct mr_option *option, void *member, const char *value,
                           struct mr_error *err)
{
    size_t size = strlen(value);
    for (option = mr_modifier_options; size > 0 && mr_option_is_row(option); option++) {
        const char *suffix = strstr(option->name, "-sort");
        if (suffix && size <= (size_t)(suffix - option->name) &&
            strncmp(option->name, value, size) == 0)
            return parse_modifier(option, member, NULL, err);
    }
    return mr_fail(err, MR_ERR_USAGE,
                   "%s is not general-numeric, human-numeric, month, numeric, random or version",
                   mr_quote(value, size).text);
}

const struct mr_option mr_key_options[] = {
    MR_OPT_TEXTS('k', "key", struct mr_key_args, keys, "KEY",
                 "order by KEY: F[.C][MODS][,F[.C][MODS]], or a column's NAME[:MODS]",
                 .flags = MR_OPTION_GNU),
    MR_OPT('t', "field-separator", parse_separator, struct mr_key_args, spec, "CHAR",
           "fields are separated by CHAR", .flags = MR_OPTION_GNU),
    MR_OPT_FLAG(0, "locale", struct mr_key_args, spec.locale,
                "collate as the environment's locale says, not by bytes"),
    MR_OPT_TEXT(0, "key-order", struct mr_key_args, spec.list_path, "FILE",
                "order the first key, or those marked L, as FILE lists its values"),
    MR_OPT_TEXT(0, "key-plugin", struct mr_key_args, plugin, "FILE",
                "order keys as the plugin FILE encodes them"),
    MR_OPT(0, "random-source", parse_random_source, struct mr_key_args, spec.random_source, "FILE",
           "seed the random order from FILE", .flags = MR_OPTION_GNU),
    MR_OPT_END,
};

#define MODIFIER(letter, name, modifier, help)                                           \
    MR_OPT(letter, name, parse_modifier, struct mr_key_args, spec.modifiers, NULL, help, \
           .flags = MR_OPTION_GNU, .tag = (modifier))

const struct mr_option mr_modifier_options[] = {
    MODIFIER('b', "ignore-leading-blanks", MR_KEY_BLANKS, "skip the blanks before a key"),
    MODIFIER('d', "dictionary-order", MR_KEY_DICTIONARY, "look only at letters, digits and blanks"),
    MODIFIER('f', "ignore-case", MR_KEY_FOLD, "take lower case as upper case"),
    MODIFIER('g', "general-numeric-sort", MR_KEY_GENERAL, "compare floating-point numbers"),
    MODIFIER('h', "human-numeric-sort", MR_KEY_HUMAN, "compare sizes such as 2K and 1G"),
    MODIFIER('i', "ignore-nonprinting", MR_KEY_PRINTABLE, "look only at printable characters"),
    MODIFIER('M', "month-sort", MR_KEY_MONTH, "compare the names of months"),
    MODIFIER('n', "numeric-sort", MR_KEY_NUMERIC, "compare decimal numbers, exactly"),
    MODIFIER('R', "random-sort", MR_KEY_RANDOM, "shuffle, keeping equal keys together"),
    MODIFIER('r', "reverse", MR_KEY_REVERSE, "reverse the order"),
    MODIFIER('V', "version-sort", MR_KEY_VERSION, "compare the numbers within text by value"),
    MR_OPT(0, "sort", parse_sort_word, struct mr_key_args, spec.modifiers, "WORD",
           "the same as --WORD-sort", .flags = MR_OPTION_GNU),
    MR_OPT_END,
};

/* Adds a copy of `text` to `texts`. The args own it. */
static int add_copy(struct mr_key_args *args, struct mr_texts *texts, struct mr_slice text,
                    struct mr_error *err)
{
    char **copies =
        mr_array_grow(args->copies, args->copy_count, &args->copy_capacity, sizeof *copies, err);
    if (!copies)
        return -1;
    args->copies = copies;
    char *copy = mr_format(err, "%.*s", (int)text.size, (const char *)text.data);
    copies[args->copy_count++] = copy;
    return copy ? mr_texts_add(texts, copy, err) : -1;
}

int mr_keys_prepare(struct mr_key_args *args, struct mr_input_config *input, struct mr_error *err)
{
    args->spec.keys = args->keys.items;
    args->spec.key_count = args->keys.count;
    for (size_t i = 0; i < args->keys.count; i++) {
        struct mr_slice name = mr_key_column_name(args->keys.items[i]);
        if (name.size > 0 && add_copy(args, &args->column_names, name, err) < 0)
            return -1;
    }
    if (args->spec.has_separator)
        input->separator = args->spec.separator;
    if (args->column_names.count > 0) {
        input->column_names = args->column_names.items;
        input->column_name_count = args->column_names.count;
    }
    if (!args->plugin)
        return 0;
    args->spec.coder = args->coder = mr_user_key_coder_new(args->plugin, NULL, err);
    return args->coder ? 0 : -1;
}

void mr_keys_free(struct mr_key_args *args)
{
    for (size_t i = 0; i < args->copy_count; i++)
        free(args->copies[i]);
    free(args->copies);
    free(args->keys.items);
    free(args->column_names.items);
    free(args->coder);
    *args = (struct mr_key_args){0};
}

bool mr_keys_given(const struct mr_key_args *args)
{
    return args->keys.count > 0 || args->spec.modifiers || args->spec.locale;
}

static int check_against_header(struct mr_order *order, const struct mr_keyspec *spec,
                                const char *header, struct mr_error *err)
{
    /* Byte order often implies another, such as -k1,1. The check of each record will tell. */
    if (strcmp(header, mr_order_describe(&MR_BYTE_ORDER)) == 0)
        return 0;
    struct mr_order *sorted = mr_order_parse(header, spec, MR_FOR_SORTING, err);
    int result = sorted ? mr_order_share_seed(order, sorted, err) : -1;
    if (result == 0 && !mr_order_is_prefix(order, sorted))
        result = mr_fail(err, MR_ERR_USAGE,
                         "the input is sorted by '%s', which does not start with '%s'; give the "
                         "first of the keys that it was sorted with, or none",
                         header, mr_order_describe(order));
    mr_order_free(sorted);
    return result;
}

struct mr_order *mr_keys_stream_order(const struct mr_key_args *args, const struct mr_shape *shape,
                                      enum mr_order_use use, struct mr_error *err)
{
    if (shape->order && !mr_keys_given(args))
        return mr_order_parse(shape->order, &args->spec, use, err);
    struct mr_order *order = mr_order_new(&args->spec, shape, use, err);
    if (order && shape->order && use != MR_FOR_HASHING &&
        check_against_header(order, &args->spec, shape->order, err) < 0) {
        mr_order_free(order);
        return NULL;
    }
    return order;
}

/* POSIX withdrew the form in 2001, when +1 became a file name, and allowed it again in 2008. */
static bool old_form_is_allowed(bool has_end)
{
    const char *text = getenv("_POSIX2_VERSION");
    long version = text ? strtol(text, NULL, 10) : 0;
    return version < 200112 || version >= 200809 || (has_end && !getenv("POSIXLY_CORRECT"));
}

int mr_keys_take_old_form(struct mr_key_args *args, char *const *words, bool literal,
                          struct mr_error *err)
{
    if (literal || words[0][0] != '+')
        return 0;
    bool has_end = words[1] && words[1][0] == '-' && isdigit((uint8_t)words[1][1]);
    if (!old_form_is_allowed(has_end))
        return 0;
    struct mr_buffer key = {0};
    int used = mr_key_from_old_form(words[0], has_end ? words[1] : NULL, &key, err);
    if (used > 0 && add_copy(args, &args->keys, mr_buffer_slice(&key), err) < 0)
        used = -1;
    mr_buffer_free(&key);
    return used;
}
