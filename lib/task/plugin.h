/* plugin.h - one running instance of a user's plugin, and the tool's side of mrkit_plugin.h.
 *
 * Order: open, any calls, finish, close. Threads: one at a time for each instance.
 */
#pragma once

#include "plugin/mrkit_plugin.h"
#include "task/user_code.h"

struct mr_plugin;

/* The FILE of "plugin:FILE", or NULL for any other spec. */
static inline const char *mr_plugin_path(const char *spec)
{
    return strncmp(spec, "plugin:", 7) == 0 ? spec + 7 : NULL;
}

/* Loads the file, checks that it has the role's function, and runs its setup. What it emits goes
 * to `output`, which is NULL in a role that cannot emit. Everything is borrowed. */
struct mr_plugin *mr_plugin_open(const char *path, enum mrkit_role role,
                                 const struct mr_user_config *config, struct mr_sink *output,
                                 struct mr_error *err);
bool mr_plugin_is_thread_safe(const struct mr_plugin *plugin);

/* These pass on all that the plugin emits before they return. */
MR_MUST_CHECK int mr_plugin_map(struct mr_plugin *plugin, const struct mr_batch *batch,
                                struct mr_error *err);
/* Combines instead, if that is its role. */
MR_MUST_CHECK int mr_plugin_reduce(struct mr_plugin *plugin, struct mr_group_reader groups,
                                   struct mr_error *err);
MR_MUST_CHECK int mr_plugin_partition(struct mr_plugin *plugin, const struct mr_batch *batch,
                                      uint32_t part_count, uint32_t *parts, struct mr_error *err);
MR_MUST_CHECK int mr_plugin_encode_key(struct mr_plugin *plugin, struct mr_slice key,
                                       struct mr_buffer *code, struct mr_error *err);

/* Runs its cleanup and hands over its counters. */
MR_MUST_CHECK int mr_plugin_finish(struct mr_plugin *plugin, struct mr_error *err);
/* Runs the cleanup of an unfinished one, without output. Accepts NULL. */
void mr_plugin_close(struct mr_plugin *plugin);
