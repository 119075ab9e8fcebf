/* help.h - print a command's option table. */
#pragma once

#include "cli/options.h"

/* For people. `common` holds the options that every command has. */
void mr_help_print(const struct mr_command *command, const struct mr_option *common);
/* For completions and tests: letter, long name, value name and help, separated by tabs.
 * An optional value's name is in brackets. */
void mr_help_list(const struct mr_option *options);
