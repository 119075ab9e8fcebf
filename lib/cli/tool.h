/* tool.h - the start and the end of every command.
 *
 *     struct mr_tool *tool = mr_tool_start(&command, argc, argv, &args);
 *     if (run(tool, &args, &err) < 0)
 *         mr_die(tool, &err);
 *     return mr_tool_finish(tool);
 *
 * Every command gets --stats and --no-progress. Where MRKIT_REPORT names a file, the tool appends
 * lines of tab-separated fields to it, each in one write, for mr-task:
 *
 *     progress TOOL PHASE DONE_BYTES TOTAL_BYTES    twice a second, if there has been any activity
 *     status   TOOL TEXT
 *     counter  TOOL GROUP NAME VALUE                at the end
 *     error    TOOL usage|data|damage|system|user-code MESSAGE
 */
#pragma once

#include "base/meter.h"
#include "cli/options.h"

enum { MR_EXIT_DISORDER = 1, MR_EXIT_TROUBLE = 2 };

struct mr_tool {
    const char *name;
    struct mr_texts operands;
    struct mr_meter *meter;
};

/* Prepares the process and parses the command line; dies if that is wrong. */
struct mr_tool *mr_tool_start(const struct mr_command *command, int argc, char **argv, void *args);
/* Prints the counters if asked, checks stdio's standard output, and returns the exit status. */
int mr_tool_finish(struct mr_tool *tool);
/* Prints "NAME: MESSAGE", cleans up and exits with 2; or ends quietly by SIGPIPE. */
_Noreturn void mr_die(struct mr_tool *tool, const struct mr_error *err);
void mr_warn(struct mr_tool *tool, const char *format, ...) MR_PRINTF(2, 3);
