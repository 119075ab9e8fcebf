/* summary.h - what a job's history adds up to, and the three ways to show it. */
#pragma once

#include "job/history.h"

/* How evenly the records fell to the reduce tasks that have finished. */
struct mr_skew {
    size_t parts, largest_part;
    int64_t least, most;
    double mean;
};

struct mr_summary {
    struct mr_history history;
    struct mr_counters counters; /* Hadoop's standard ones and then the user's, by group */
    struct mr_skew skew;
    double seconds;  /* that the latest run has taken */
    bool incomplete; /* failed tasks were tolerated, or records skipped */
};

/* `directory` is a job directory or a job's output. Free the summary even if this fails. */
MR_MUST_CHECK int mr_summary_load(const char *directory, struct mr_summary *summary,
                                  struct mr_error *err);
void mr_summary_free(struct mr_summary *summary);

/* The records that a reduce task has read; -1 unless it has finished. */
int64_t mr_summary_part_records(const struct mr_summary *summary, size_t part);
/* Whether counter number `index` is the first of its group. */
bool mr_summary_starts_group(const struct mr_summary *summary, size_t index);

void mr_summary_print_counters(FILE *to, const struct mr_summary *summary);
void mr_summary_print_text(FILE *to, const struct mr_summary *summary);
MR_MUST_CHECK int mr_summary_print_task(FILE *to, const struct mr_summary *summary,
                                        const char *name, struct mr_error *err);
void mr_summary_print_json(FILE *to, const struct mr_summary *summary);
MR_MUST_CHECK int mr_summary_print_html(FILE *to, const struct mr_summary *summary,
                                        struct mr_error *err);
