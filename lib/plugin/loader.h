/* loader.h - find a plugin's descriptor in its shared object. */
#pragma once

#include "base/error.h"
#include "plugin/mrkit_plugin.h"

/* Functions that an older plugin does not know of come back NULL. `path` is a file name, never
 * searched for. The object stays loaded, since it may have left threads or exit handlers. */
MR_MUST_CHECK int mr_plugin_load(const char *path, struct mrkit_plugin *plugin,
                                 struct mr_error *err);
