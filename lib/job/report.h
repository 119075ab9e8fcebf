/* report.h - read what the tools of an attempt have said about themselves.
 *
 * The file has the lines that cli/tool.h describes, between two of the attempt's own:
 *
 *     host NAME
 *     exit succeeded|failed|hopeless MESSAGE
 */
#pragma once

#include "os/path.h"

struct mr_counter {
    const char *tool, *group, *name;
    int64_t value;
};

struct mr_counters {
    struct mr_counter *items;
    size_t count, capacity;
};
/* The strings are borrowed. */
MR_MUST_CHECK int mr_counters_add(struct mr_counters *counters, struct mr_counter counter,
                                  struct mr_error *err);
/* One of the tools' own counters, or -1. A NULL tool is any. */
int64_t mr_counters_find(const struct mr_counters *counters, const char *tool, const char *name);

struct mr_report { /* a string that was not reported is empty */
    const char *host, *status;
    const char *verdict, *message;
    const char *error_tool, *error_kind, *error; /* the cause, and not what followed from it */
    struct mr_counters counters;
    struct mr_buffer text;
};

/* A missing file is an empty report. The struct starts zeroed, and may be used again. */
MR_MUST_CHECK int mr_report_load(const char *attempt_directory, struct mr_report *report,
                                 struct mr_error *err);
void mr_report_free(struct mr_report *report);

/* How much of its input a running attempt has read, from 0 to 1. */
double mr_report_fraction(const char *attempt_directory);
