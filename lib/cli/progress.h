/* progress.h - show a meter while a tool runs: as a bar on the terminal, and in mr-task's report.
 */
#pragma once

#include "base/meter.h"

struct mr_monitor;

/* `report_fd` is -1 for no report. */
struct mr_monitor *mr_monitor_start(const char *tool, struct mr_meter *meter, bool bar,
                                    int report_fd, struct mr_error *err);
/* Takes the bar off the screen, so that a message can be printed. Both accept NULL. */
void mr_monitor_clear(struct mr_monitor *monitor);
void mr_monitor_stop(struct mr_monitor *monitor);

/* Appends a line of the report that tool.h describes. Tabs and newlines in fields become spaces. */
MR_MUST_CHECK int mr_report_line(int fd, const char *const *fields, size_t count,
                                 struct mr_error *err);
