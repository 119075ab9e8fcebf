#include "job/report.h"

#include <errno.h>

#include "base/array.h"
#include "base/meter.h"
#include "job/fields.h"

enum { FIELDS = 5 };

int mr_counters_add(struct mr_counters *counters, struct mr_counter counter, struct mr_error *err)
{
    struct mr_counter *items =
        mr_array_grow(counters->items, counters->count, &counters->capacity, sizeof *items, err);
    if (!items)
        return -1;
    counters->items = items;
    counters->items[counters->count++] = counter;
    return 0;
}

int64_t mr_counters_find(const struct mr_counters *counters, const char *tool, const char *name)
{
    int64_t total = -1;
    for (size_t i = 0; i < counters->count; i++) {
        const struct mr_counter *counter = &counters->items[i];
        if (strcmp(counter->name, name) == 0 && strcmp(counter->group, MR_TOOL_COUNTERS) == 0 &&
            (!tool || strcmp(counter->tool, tool) == 0))
            total = (total < 0 ? 0 : total) + counter->value;
    }
    return total;
}

static int take_line(struct mr_report *report, char *const *fields, struct mr_error *err)
{
    if (strcmp(fields[0], "counter") == 0) {
        struct mr_counter counter = {fields[1], fields[2], fields[3], strtoll(fields[4], NULL, 10)};
        return mr_counters_add(&report->counters, counter, err);
    }
    if (strcmp(fields[0], "host") == 0) {
        report->host = fields[1];
    } else if (strcmp(fields[0], "status") == 0) {
        report->status = fields[2];
    } else if (strcmp(fields[0], "exit") == 0) {
        report->verdict = fields[1];
        report->message = fields[2];
    } else if (strcmp(fields[0], "error") == 0 &&
               (!*report->error ||
                (strcmp(report->error_kind, "damage") == 0 &&
                 (strcmp(fields[2], "damage") != 0 || strcmp(fields[1], "mr-map") == 0)))) {
        /* A tool that fails leaves a cut stream, which the next may be quicker to report. */
        report->error_tool = fields[1];
        report->error_kind = fields[2];
        report->error = fields[3];
    }
    return 0;
}

int mr_report_load(const char *attempt_directory, struct mr_report *report, struct mr_error *err)
{
    report->host = report->status = report->verdict = report->message = "";
    report->error_tool = report->error_kind = report->error = "";
    report->counters.count = 0;
    if (mr_path_load(mr_path("%s/report", attempt_directory).text, 0, &report->text, err) < 0)
        return err->code == ENOENT ? 0 : -1;
    char *cursor = (char *)report->text.data, *fields[FIELDS];
    while (mr_next_fields(&cursor, fields, FIELDS))
        if (take_line(report, fields, err) < 0)
            return -1;
    return 0;
}

void mr_report_free(struct mr_report *report)
{
    free(report->counters.items);
    mr_buffer_free(&report->text);
}

double mr_report_fraction(const char *attempt_directory)
{
    struct mr_buffer text = {0};
    double fraction = 0;
    if (*mr_path_tail(mr_path("%s/report", attempt_directory).text, 4 * MR_KIB, &text)) {
        char *cursor = (char *)text.data, *fields[FIELDS];
        while (mr_next_fields(&cursor, fields, FIELDS)) {
            double done = strtod(fields[3], NULL), total = strtod(fields[4], NULL);
            if (strcmp(fields[0], "progress") == 0 && total > 0 && done / total > fraction)
                fraction = done / total;
        }
    }
    mr_buffer_free(&text);
    return fraction < 1 ? fraction : 1;
}
