/* A job's summary for a terminal. */
#include <inttypes.h>

#include "job/explain.h"
#include "job/summary.h"
#include "job/text.h"

void mr_summary_print_counters(FILE *to, const struct mr_summary *summary)
{
    fprintf(to, "Counters: %zu\n", summary->counters.count);
    for (size_t i = 0; i < summary->counters.count; i++) {
        const struct mr_counter *counter = &summary->counters.items[i];
        if (mr_summary_starts_group(summary, i)) {
            fputc('\t', to);
            mr_print_plain(to, counter->group);
            fputc('\n', to);
        }
        fputs("\t\t", to);
        mr_print_plain(to, counter->name);
        fprintf(to, "=%" PRId64 "\n", counter->value);
    }
}

static void print_stages(FILE *to, const struct mr_history *history)
{
    fprintf(to, "\n%-8s %8s %8s %8s %8s %8s %9s\n", "STAGE", "TASKS", "DONE", "RUNNING", "WAITING",
            "FAILED", "PROGRESS");
    for (enum mr_stage stage = 0; stage < MR_STAGE_COUNT; stage++) {
        const size_t *in = history->stages[stage].in_state;
        if (history->stages[stage].count > 0)
            fprintf(to, "%-8s %8zu %8zu %8zu %8zu %8zu %8.0f%%\n", mr_stage_names[stage],
                    history->stages[stage].count, in[MR_STATE_SUCCEEDED], in[MR_STATE_RUNNING],
                    in[MR_STATE_WAITING] + in[MR_STATE_INTERRUPTED],
                    in[MR_STATE_FAILED] + in[MR_STATE_TOLERATED],
                    100 * mr_history_fraction(history, stage));
    }
}

static void print_note(FILE *to, const char *title, const char *text)
{
    if (*text) {
        fprintf(to, "    %s: ", title);
        mr_print_plain(to, text);
        fputc('\n', to);
    }
}

static void print_attempt(FILE *to, const struct mr_history *history,
                          const struct mr_past_attempt *attempt, bool with_log)
{
    fprintf(to, "  %s.%s %s%s, %.2f s%s", mr_task_name(attempt->task).text, attempt->label,
            mr_state_names[attempt->state], attempt->speculative ? " (speculative)" : "",
            attempt->end - attempt->start, *attempt->host ? " on " : "");
    mr_print_plain(to, attempt->host);
    fputc('\n', to);
    print_note(to, "cause", attempt->message);
    print_note(to, "status", attempt->status);
    struct mr_path log = mr_log_path(history->directory, attempt->task, attempt->label);
    if (mr_path_exists(log.text))
        print_note(to, "log", log.text);
    if (with_log)
        mr_explain_log(to, log.text);
}

static void print_tasks(FILE *to, const struct mr_history *history)
{
    fprintf(to, "\n%-14s %-11s %8s %8s  %s\n", "TASK", "STATE", "ATTEMPTS", "SECONDS", "INPUT");
    for (struct mr_task_id id = {0}; id.stage < MR_STAGE_COUNT; id.stage++) {
        for (id.index = 0; id.index < history->stages[id.stage].count; id.index++) {
            const struct mr_past_task *task = &history->stages[id.stage].tasks[id.index];
            fprintf(to, "%-14s %-11s %8zu %8.2f  ", mr_task_name(id).text,
                    task->reused ? "reused" : mr_state_names[task->state], task->tries,
                    task->state == MR_STATE_SUCCEEDED ? task->seconds : 0);
            mr_print_plain(to, task->input);
            fputc('\n', to);
        }
    }
}

void mr_summary_print_text(FILE *to, const struct mr_summary *summary)
{
    const struct mr_history *history = &summary->history;
    fputs("Job: ", to);
    mr_print_plain(to, history->name);
    fprintf(to, "\nState: %s\nTime: %.2f s, in run %zu\n", mr_state_names[history->state],
            summary->seconds, history->runs);
    if (summary->incomplete)
        fputs("Warning: records are missing, from failed tasks or by skipping\n", to);
    print_stages(to, history);
    print_tasks(to, history);

    const char *title = "\nAttempts that have not succeeded:\n";
    for (size_t i = history->first_of_run; i < history->attempt_count; i++) {
        if (history->attempts[i].state != MR_STATE_SUCCEEDED) {
            fputs(title, to);
            title = "";
            print_attempt(to, history, &history->attempts[i], false);
        }
    }
    const struct mr_skew *skew = &summary->skew;
    if (skew->parts > 1 && skew->mean > 0)
        fprintf(to,
                "\nSkew: %" PRId64 " to %" PRId64 " records a part; "
                "part %zu has %.2f times the mean\n",
                skew->least, skew->most, skew->largest_part, (double)skew->most / skew->mean);
    fputc('\n', to);
    mr_summary_print_counters(to, summary);
}

int mr_summary_print_task(FILE *to, const struct mr_summary *summary, const char *name,
                          struct mr_error *err)
{
    const struct mr_history *history = &summary->history;
    struct mr_task_id id;
    if (!mr_task_id_parse(name, &id) || id.index >= history->stages[id.stage].count)
        return mr_fail(err, MR_ERR_USAGE, "the job has no task %s; tasks are named like map-00000",
                       mr_quote(name, strlen(name)).text);
    const struct mr_past_task *task = &history->stages[id.stage].tasks[id.index];
    fprintf(to, "Task: %s\nState: %s\nInput: ", mr_task_name(id).text, mr_state_names[task->state]);
    mr_print_plain(to, task->input);
    fputs("\nAttempts, latest first:\n", to);
    for (const struct mr_past_attempt *attempt = mr_history_attempt(history, task->latest); attempt;
         attempt = mr_history_attempt(history, attempt->earlier))
        print_attempt(to, history, attempt, true);
    fputs("Counters:\n", to);
    for (size_t i = 0; i < task->counters.count; i++) {
        const struct mr_counter *counter = &task->counters.items[i];
        mr_print_plain(to, mr_path("\t%s\t%s\t%s=%" PRId64 "\n", counter->tool, counter->group,
                                   counter->name, counter->value)
                               .text);
    }
    return 0;
}
