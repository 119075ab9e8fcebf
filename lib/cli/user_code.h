/* user_code.h - the options of every tool that runs `exec:` or `plugin:` code. */
#pragma once

#include "cli/options.h"
#include "task/user_code.h"

struct mr_user_args {
    struct mr_texts settings;
    struct mr_user_config config;
};
extern const struct mr_option mr_user_options[];

/* What the options say. The command fills in the rest. */
struct mr_user_config mr_user_resolve(const struct mr_user_args *args);
