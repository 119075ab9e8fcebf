/* A job's summary as JSON. mr-status(1) lists the members. */
#include <inttypes.h>
#include <stdlib.h>

#include "job/summary.h"
#include "job/text.h"

static void print_member(FILE *to, const char *name, const char *text)
{
    fprintf(to, ", \"%s\": ", name);
    mr_print_json(to, text);
}

static void print_stages(FILE *to, const struct mr_history *history)
{
    fputs(",\n\"stages\": [", to);
    for (enum mr_stage stage = 0; stage < MR_STAGE_COUNT; stage++) {
        const struct mr_past_stage *past = &history->stages[stage];
        if (past->count == 0)
            continue;
        fprintf(to, "%s\n {\"name\": \"%s\", \"tasks\": %zu, \"progress\": %.3f", stage ? "," : "",
                mr_stage_names[stage], past->count, mr_history_fraction(history, stage));
        for (enum mr_state state = 0; state < MR_STATE_COUNT; state++)
            if (state != MR_STATE_KILLED)
                fprintf(to, ", \"%s\": %zu", mr_state_names[state], past->in_state[state]);
        fputc('}', to);
    }
    fputc(']', to);
}

static void print_tasks(FILE *to, const struct mr_history *history)
{
    fputs(",\n\"tasks\": [", to);
    for (struct mr_task_id id = {0}; id.stage < MR_STAGE_COUNT; id.stage++) {
        for (id.index = 0; id.index < history->stages[id.stage].count; id.index++) {
            const struct mr_past_task *task = &history->stages[id.stage].tasks[id.index];
            fprintf(to,
                    "%s\n {\"id\": \"%s\", \"state\": \"%s\", \"reused\": %s, \"attempts\": %zu, "
                    "\"skipped_records\": %" PRIu64,
                    id.stage || id.index ? "," : "", mr_task_name(id).text,
                    mr_state_names[task->state], task->reused ? "true" : "false", task->tries,
                    task->skipped_records);
            print_member(to, "input", task->input);
            fputc('}', to);
        }
    }
    fputc(']', to);
}

static void print_attempts(FILE *to, const struct mr_history *history)
{
    fputs(",\n\"attempts\": [", to);
    for (size_t i = 0; i < history->attempt_count; i++) {
        const struct mr_past_attempt *attempt = &history->attempts[i];
        fprintf(to,
                "%s\n {\"task\": \"%s\", \"number\": %lu, \"state\": \"%s\", \"speculative\": %s, "
                "\"start\": %.3f, \"seconds\": %.3f",
                i ? "," : "", mr_task_name(attempt->task).text, strtoul(attempt->label, NULL, 10),
                mr_state_names[attempt->state], attempt->speculative ? "true" : "false",
                attempt->start, attempt->end - attempt->start);
        print_member(to, "host", attempt->host);
        print_member(to, "cause", attempt->message);
        print_member(to, "status", attempt->status);
        struct mr_path log = mr_log_path(history->directory, attempt->task, attempt->label);
        print_member(to, "log", mr_path_exists(log.text) ? log.text : "");
        fputc('}', to);
    }
    fputc(']', to);
}

static void print_skew(FILE *to, const struct mr_summary *summary)
{
    const struct mr_skew *skew = &summary->skew;
    fprintf(to, ",\n\"skew\": {\"largest_over_mean\": %.3f, \"records\": [",
            skew->mean > 0 ? (double)skew->most / skew->mean : 1);
    for (size_t part = 0; part < summary->history.stages[MR_STAGE_REDUCE].count; part++) {
        int64_t records = mr_summary_part_records(summary, part);
        fputs(part ? ", " : "", to);
        if (records < 0)
            fputs("null", to);
        else
            fprintf(to, "%" PRId64, records);
    }
    fputs("]}", to);
}

static void print_counters(FILE *to, const struct mr_summary *summary)
{
    fputs(",\n\"counters\": [", to);
    for (size_t i = 0; i < summary->counters.count; i++) {
        const struct mr_counter *counter = &summary->counters.items[i];
        fprintf(to, "%s\n {\"value\": %" PRId64, i ? "," : "", counter->value);
        print_member(to, "group", counter->group);
        print_member(to, "name", counter->name);
        fputc('}', to);
    }
    fputc(']', to);
}

void mr_summary_print_json(FILE *to, const struct mr_summary *summary)
{
    const struct mr_history *history = &summary->history;
    fprintf(to, "{\"state\": \"%s\", \"start\": %.3f, \"seconds\": %.3f, \"runs\": %zu",
            mr_state_names[history->state], history->start, summary->seconds, history->runs);
    fprintf(to, ", \"incomplete\": %s", summary->incomplete ? "true" : "false");
    print_member(to, "name", history->name);
    print_stages(to, history);
    print_tasks(to, history);
    print_attempts(to, history);
    print_skew(to, summary);
    print_counters(to, summary);
    fputs("}\n", to);
}
