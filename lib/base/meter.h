/* meter.h - what a running tool tells about itself: its phase, progress, counters and status.
 *
 * Any thread may call any function. All accept a NULL meter and then do nothing. Count once a
 * block or at the end, not once a record.
 */
#pragma once

#include "base/clock.h"
#include "base/error.h"

struct mr_meter;

/* The group of the tools' own counters. Users' code names its own groups. */
#define MR_TOOL_COUNTERS "mrkit"

struct mr_meter *mr_meter_new(struct mr_error *err);
void mr_meter_free(struct mr_meter *meter);

/* Starts a phase. `name` is a literal; a total of 0 means that it is unknown. */
void mr_meter_phase(struct mr_meter *meter, const char *name, uint64_t total_bytes);
void mr_meter_advance(struct mr_meter *meter, uint64_t bytes);
/* Shows that work goes on although the phase has not advanced. */
void mr_meter_pulse(struct mr_meter *meter);
void mr_meter_status(struct mr_meter *meter, const char *text);

/* A progress bar may have the terminal only until output goes there. The first says whether it
 * still may; the second, whether a bar has to be erased. */
bool mr_meter_screen_for_bar(struct mr_meter *meter);
bool mr_meter_screen_for_output(struct mr_meter *meter);

/* Adds to one of the tools' own counters, of which there is a small fixed number. */
void mr_meter_count(struct mr_meter *meter, const char *name, uint64_t amount);
/* Stopwatches add microseconds to such a counter. They run only after mr_meter_start_clocks. */
struct mr_stopwatch {
    clockid_t clock;
    double start;
};
void mr_meter_start_clocks(struct mr_meter *meter);
struct mr_stopwatch mr_meter_stopwatch(struct mr_meter *meter, clockid_t clock);
void mr_meter_time(struct mr_meter *meter, const char *name, struct mr_stopwatch stopwatch);

/* Adds to a user's counter. Fails past MR_MAX_USER_COUNTERS different ones. */
enum { MR_MAX_USER_COUNTERS = 10000 };
MR_MUST_CHECK int mr_meter_count_user(struct mr_meter *meter, const char *group, const char *name,
                                      int64_t amount, struct mr_error *err);

struct mr_progress {
    const char *phase; /* NULL before the first */
    uint64_t done_bytes;
    uint64_t total_bytes;
    uint64_t activity; /* changes whenever anything is reported */
    char status[256];
};
struct mr_progress mr_meter_progress(struct mr_meter *meter);

/* Visits the tools' counters, then the user's, each in order of first use. */
typedef void mr_counter_visitor(void *context, const char *group, const char *name, int64_t value);
void mr_meter_visit(struct mr_meter *meter, mr_counter_visitor *visit, void *context);
