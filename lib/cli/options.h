/* options.h - one table drives a tool's parsing, --help and the hidden --list-options.
 *
 * A table's rows name members of a struct by offset, so tables are constant and a group that
 * several tools share is declared once:
 *
 *     static const struct mr_option options[] = {
 *         MR_OPT_FLAG('u', "unique", struct args, unique, "keep the first record of each key"),
 *         MR_OPT_GROUP("Resources", mr_resource_options, struct args, resources),
 *         MR_OPT_END,
 *     };
 *
 * The syntax is GNU's: options may follow operands, and long names may be shortened.
 */
#pragma once

#include "base/error.h"

struct mr_texts { /* borrowed from argv */
    const char **items;
    size_t count, capacity;
};

MR_MUST_CHECK int mr_texts_add(struct mr_texts *texts, const char *text, struct mr_error *err);

struct mr_option;

/* `member` is the one that the row names; `value` is NULL if none was given. The parser puts the
 * option's name in front of an error. */
typedef int mr_option_parser(const struct mr_option *option, void *member, const char *value,
                             struct mr_error *err);

enum mr_option_flags {
    MR_OPTION_OPTIONAL_VALUE = 1, /* only --name=VALUE gives one; the letter takes none */
    MR_OPTION_HIDDEN = 2,         /* left out of --help and --list-options */
    MR_OPTION_GNU = 4,            /* sort(1) has it, so it wins a shortened name against ours */
};

struct mr_option {
    char letter;            /* or 0 */
    const char *name;       /* or NULL */
    const char *value_name; /* NULL if it takes no value; FILE and DIR complete as such */
    const char *help;       /* or a group's title */
    mr_option_parser *parse;
    size_t offset;
    unsigned flags;
    int tag; /* for a parser that serves several rows */
    const struct mr_option *group;
};

static inline bool mr_option_is_row(const struct mr_option *option)
{
    return option->parse || option->group;
}

mr_option_parser mr_option_flag;   /* bool */
mr_option_parser mr_option_text;   /* const char * */
mr_option_parser mr_option_texts;  /* struct mr_texts, one for each use */
mr_option_parser mr_option_pair;   /* the same, each NAME=VALUE */
mr_option_parser mr_option_choice; /* an enum: the value name lists its words, as a|b, from `tag` */
mr_option_parser mr_option_count;  /* uint64_t, at least `tag` */
mr_option_parser mr_option_size;   /* uint64_t bytes, at least 1 */

/* After the help come any further members, such as `.flags = MR_OPTION_GNU, .tag = 1`. */
#define MR_OPT(letter_, name_, parser, type, member, value_name_, ...)                        \
    {                                                                                         \
        .letter = (letter_), .name = (name_), .value_name = (value_name_), .parse = (parser), \
        .offset = offsetof(type, member), .help = __VA_ARGS__                                 \
    }
#define MR_OPT_FLAG(letter, name, type, member, ...) \
    MR_OPT(letter, name, mr_option_flag, type, member, NULL, __VA_ARGS__)
#define MR_OPT_TEXT(letter, name, ...) MR_OPT(letter, name, mr_option_text, __VA_ARGS__)
#define MR_OPT_TEXTS(letter, name, ...) MR_OPT(letter, name, mr_option_texts, __VA_ARGS__)
#define MR_OPT_COUNT(letter, name, ...) MR_OPT(letter, name, mr_option_count, __VA_ARGS__)
#define MR_OPT_SIZE(letter, name, ...) MR_OPT(letter, name, mr_option_size, __VA_ARGS__)
/* A NULL title continues under the heading before it. */
#define MR_OPT_GROUP(title, table, type, member)                            \
    {                                                                       \
        .help = (title), .group = (table), .offset = offsetof(type, member) \
    }
#define MR_OPT_END \
    {              \
        0          \
    }

struct mr_command {
    const char *name;
    const char *usage;   /* the operands: "[FILE]..." */
    const char *summary; /* printed above the options */
    const char *notes;   /* printed below them; may be NULL */
    const struct mr_option *options;
    /* May be NULL. Sees each operand in its place among the options, with the rest of argv after
     * it; `literal` says that "--" came before. Returns how many words it has taken for itself,
     * 0 to leave an operand, or -1. This is for sort's +POS -POS. */
    int (*intercept)(void *args, char *const *words, bool literal, struct mr_error *err);
    /* May be NULL. Runs just before the tool dies, even of a wrong command line. */
    void (*on_failure)(void *args);
};

/* A table and the struct that it fills in. */
struct mr_option_set {
    const struct mr_option *options;
    void *args;
};

/* Fills in `args`, the `common` options of all commands, and `operands`. */
MR_MUST_CHECK int mr_options_parse(const struct mr_command *command, char *const *argv, void *args,
                                   struct mr_option_set common, struct mr_texts *operands,
                                   struct mr_error *err);
