/* user_stage.h - a plugin as mapper, or any user code as combiner. Private to user_code.c. */
#pragma once

#include "plugin/mrkit_plugin.h"
#include "task/user_code.h"

/* The role is MRKIT_MAP or MRKIT_COMBINE. */
struct mr_sink *mr_user_stage_open(const char *spec, enum mrkit_role role,
                                   const struct mr_user_config *config, struct mr_sink *next,
                                   struct mr_error *err);
