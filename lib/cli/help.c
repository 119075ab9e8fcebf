#include "cli/help.h"

#include <stdio.h>
#include <string.h>

enum { HELP_COLUMN = 30, LINE_WIDTH = 80 };

static void print_wrapped(const char *text, int column)
{
    if (column + 2 > HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    while (*text) {
        int size = (int)strlen(text);
        if (size > LINE_WIDTH - HELP_COLUMN) {
            const char *space = memrchr(text, ' ', LINE_WIDTH - HELP_COLUMN + 1);
            size = space ? (int)(space - text) : size;
        }
        printf("%*s%.*s\n", HELP_COLUMN - column, "", size, text);
        column = 0;
        text += size + (text[size] == ' ');
    }
}

static void print_option(const struct mr_option *option)
{
    int column = option->letter ? printf("  -%c", option->letter) : printf("    ");
    if (option->name)
        column += printf("%c --%s", option->letter ? ',' : ' ', option->name);
    if (option->value_name && option->flags & MR_OPTION_OPTIONAL_VALUE)
        column += printf("[=%s]", option->value_name);
    else if (option->value_name)
        column += printf("%c%s", option->name ? '=' : ' ', option->value_name);
    print_wrapped(option->help, column);
}

static void print_table(const struct mr_option *table)
{
    for (; mr_option_is_row(table); table++) {
        if (table->group && table->help)
            printf("\n%s:\n", table->help);
        if (table->group)
            print_table(table->group);
        else if (!(table->flags & MR_OPTION_HIDDEN))
            print_option(table);
    }
}

void mr_help_print(const struct mr_command *command, const struct mr_option *common)
{
    printf("Usage: %s [OPTION]... %s\n%s\n", command->name, command->usage, command->summary);
    if (!command->options->group || !command->options->help)
        putchar('\n');
    print_table(command->options);
    printf("\nGeneral:\n");
    print_table(common);
    if (command->notes)
        printf("\n%s\n", command->notes);
    printf("\nSee 'man %s' for more.\n", command->name);
}

void mr_help_list(const struct mr_option *options)
{
    for (; mr_option_is_row(options); options++) {
        if (options->group) {
            mr_help_list(options->group);
        } else if (!(options->flags & MR_OPTION_HIDDEN)) {
            bool optional = options->flags & MR_OPTION_OPTIONAL_VALUE;
            printf("%.*s\t%s\t%s%s%s\t%s\n", options->letter != 0, &options->letter,
                   options->name ? options->name : "", optional ? "[" : "",
                   options->value_name ? options->value_name : "", optional ? "]" : "",
                   options->help);
        }
    }
}
