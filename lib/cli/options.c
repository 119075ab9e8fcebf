/* getopt_long cannot let sort(1)'s names win an abbreviation, nor give -POS to an operand, so the
 * words are walked here. */
#include "cli/options.h"

#include <string.h>

#include "base/array.h"
#include "base/units.h"

enum { MAX_OPTIONS = 160 };

struct bound_option {
    const struct mr_option *option;
    void *member;
};

struct parser {
    struct bound_option options[MAX_OPTIONS];
    size_t count;
    bool literal;       /* after -- */
    char *const *words; /* those not yet used */
};

int mr_texts_add(struct mr_texts *texts, const char *text, struct mr_error *err)
{
    const char **items =
        mr_array_grow(texts->items, texts->count, &texts->capacity, sizeof *items, err);
    if (!items)
        return -1;
    texts->items = items;
    texts->items[texts->count++] = text;
    return 0;
}

int mr_option_flag(const struct mr_option *option, void *member, const char *value,
                   struct mr_error *err)
{
    (void)option, (void)value, (void)err;
    *(bool *)member = true;
    return 0;
}

int mr_option_text(const struct mr_option *option, void *member, const char *value,
                   struct mr_error *err)
{
    (void)option, (void)err;
    *(const char **)member = value;
    return 0;
}

int mr_option_texts(const struct mr_option *option, void *member, const char *value,
                    struct mr_error *err)
{
    (void)option;
    return mr_texts_add(member, value, err);
}

int mr_option_choice(const struct mr_option *option, void *member, const char *value,
                     struct mr_error *err)
{
    size_t size = strlen(value);
    unsigned number = (unsigned)option->tag;
    for (const char *word = option->value_name; *word; number++) {
        size_t length = strcspn(word, "|");
        if (length == size && strncasecmp(word, value, size) == 0) {
            memcpy(member, &number, sizeof number);
            return 0;
        }
        word += length + (word[length] == '|');
    }
    return mr_fail(err, MR_ERR_USAGE, "%s is not one of %s", mr_quote(value, size).text,
                   option->value_name);
}

int mr_option_pair(const struct mr_option *option, void *member, const char *value,
                   struct mr_error *err)
{
    if (*value == '=' || !strchr(value, '='))
        return mr_fail(err, MR_ERR_USAGE, "%s is not NAME=VALUE",
                       mr_quote(value, strlen(value)).text);
    return mr_option_texts(option, member, value, err);
}

int mr_option_count(const struct mr_option *option, void *member, const char *value,
                    struct mr_error *err)
{
    uint64_t *count = member;
    if (mr_parse_count(value, count, err) < 0)
        return -1;
    if (*count < (uint64_t)option->tag)
        return mr_fail(err, MR_ERR_USAGE, "must be at least %d", option->tag);
    return 0;
}

int mr_option_size(const struct mr_option *option, void *member, const char *value,
                   struct mr_error *err)
{
    (void)option;
    uint64_t *bytes = member;
    if (mr_parse_size(value, 1, bytes, err) < 0)
        return -1;
    return *bytes > 0 ? 0 : mr_fail(err, MR_ERR_USAGE, "must be at least one byte");
}

static void bind(struct parser *parser, const struct mr_option *table, char *args)
{
    for (; mr_option_is_row(table); table++) {
        if (table->group)
            bind(parser, table->group, args + table->offset);
        else if (parser->count < MAX_OPTIONS)
            parser->options[parser->count++] = (struct bound_option){table, args + table->offset};
        else
            abort();
    }
}

/* 0 if the option's name does not begin so; otherwise the highest rank wins. */
static int match_rank(const struct mr_option *option, const char *name, size_t size)
{
    if (!option->name || strncmp(option->name, name, size) != 0)
        return 0;
    if (option->name[size] == '\0')
        return 4;
    if (option->flags & MR_OPTION_GNU)
        return 3;
    return option->flags & MR_OPTION_HIDDEN ? 1 : 2;
}

static const struct bound_option *find_long(const struct parser *parser, const char *name,
                                            size_t size, struct mr_error *err)
{
    const struct bound_option *best = NULL;
    int best_rank = 1;
    size_t ties = 0;
    for (size_t i = 0; i < parser->count; i++) {
        int rank = match_rank(parser->options[i].option, name, size);
        if (rank >= best_rank) {
            ties = rank == best_rank ? ties + 1 : 1;
            best = &parser->options[i];
            best_rank = rank;
        }
    }
    if (ties == 1)
        return best;
    mr_error_set(err, MR_ERR_USAGE, "%s option '--%.*s'%s", ties ? "ambiguous" : "unknown",
                 (int)size, name, ties ? ", which could be" : "");
    for (size_t i = 0; i < parser->count; i++)
        if (match_rank(parser->options[i].option, name, size) == best_rank)
            mr_error_append(err, " --%s", parser->options[i].option->name);
    return NULL;
}

static bool needs_value(const struct mr_option *option)
{
    return option->value_name && !(option->flags & MR_OPTION_OPTIONAL_VALUE);
}

/* A value that is needed and not attached is the next word. */
static int apply(struct parser *parser, const struct bound_option *bound, const char *value,
                 struct mr_error *err)
{
    const struct mr_option *option = bound->option;
    if (!value && needs_value(option) && *parser->words)
        value = *parser->words++;
    if (!value && needs_value(option))
        return mr_fail(err, MR_ERR_USAGE, "needs a value, %s", option->value_name);
    if (value && !option->value_name)
        return mr_fail(err, MR_ERR_USAGE, "takes no value");
    return option->parse(option, bound->member, value, err);
}

static int parse_long(struct parser *parser, const char *word, struct mr_error *err)
{
    size_t size = strcspn(word, "=");
    const struct bound_option *bound = find_long(parser, word, size, err);
    if (!bound)
        return -1;
    if (apply(parser, bound, word[size] ? word + size + 1 : NULL, err) == 0)
        return 0;
    mr_error_prepend(err, "--%s: ", bound->option->name);
    return -1;
}

static int parse_letters(struct parser *parser, const char *letters, struct mr_error *err)
{
    for (; *letters; letters++) {
        const struct bound_option *bound = parser->options, *end = bound + parser->count;
        while (bound < end && bound->option->letter != *letters)
            bound++;
        if (bound == end)
            return mr_fail(err, MR_ERR_USAGE, "unknown option '-%c'", *letters);
        bool takes_rest = needs_value(bound->option);
        if (apply(parser, bound, takes_rest && letters[1] ? letters + 1 : NULL, err) < 0) {
            mr_error_prepend(err, "-%c: ", *letters);
            return -1;
        }
        if (takes_rest)
            break;
    }
    return 0;
}

static int parse_word(struct parser *parser, const struct mr_command *command, void *args,
                      struct mr_texts *operands, struct mr_error *err)
{
    const char *word = *parser->words++;
    if (!parser->literal && strcmp(word, "--") == 0) {
        parser->literal = true;
        return 0;
    }
    if (!parser->literal && word[0] == '-' && word[1] != '\0')
        return word[1] == '-' ? parse_long(parser, word + 2, err)
                              : parse_letters(parser, word + 1, err);
    int taken =
        command->intercept ? command->intercept(args, parser->words - 1, parser->literal, err) : 0;
    parser->words += taken > 0 ? taken - 1 : 0;
    return taken == 0 ? mr_texts_add(operands, word, err) : taken;
}

int mr_options_parse(const struct mr_command *command, char *const *argv, void *args,
                     struct mr_option_set common, struct mr_texts *operands, struct mr_error *err)
{
    struct parser parser = {.words = *argv ? argv + 1 : argv};
    bind(&parser, command->options, args);
    bind(&parser, common.options, common.args);

    /* The words after a wrong one still say what the tool would have written. */
    struct mr_error later;
    int result = 0;
    while (*parser.words)
        if (parse_word(&parser, command, args, operands, result == 0 ? err : &later) < 0)
            result = -1;
    return result;
}
