#include "job/explain.h"

#include <inttypes.h>

#include "job/task.h"
#include "job/text.h"

void mr_explain_log(FILE *to, const char *path)
{
    struct mr_buffer text = {0};
    char *rest = *mr_path_tail(path, MR_LOG_TAIL_BYTES, &text) ? (char *)text.data : NULL;
    while (rest && *rest) {
        fputs("    | ", to);
        mr_print_plain(to, strsep(&rest, "\n"));
        fputc('\n', to);
    }
    mr_buffer_free(&text);
}

static const struct mr_past_attempt *last_failure(const struct mr_history *history,
                                                  const struct mr_past_task *task)
{
    const struct mr_past_attempt *attempt = mr_history_attempt(history, task->latest);
    while (attempt && attempt->state != MR_STATE_FAILED)
        attempt = mr_history_attempt(history, attempt->earlier);
    return attempt;
}

static void print_line(FILE *to, const char *title, const char *text)
{
    fprintf(to, "  %s: ", title);
    mr_print_plain(to, text);
    fputc('\n', to);
}

void mr_explain_failure(FILE *to, const struct mr_job *job, const struct mr_history *history,
                        struct mr_task_id id)
{
    const struct mr_past_task *task = &history->stages[id.stage].tasks[id.index];
    const struct mr_past_attempt *attempt = last_failure(history, task);
    fprintf(to, "mr-run: %s failed after %zu attempt%s\n", mr_task_name(id).text, task->tries,
            task->tries == 1 ? "" : "s");
    print_line(to, "input", task->input);
    if (attempt) {
        struct mr_path log = mr_log_path(job->directory, id, attempt->label);
        if (*job->launcher && *attempt->host)
            print_line(to, "host", attempt->host);
        struct mr_buffer text = {0};
        /* A tool's own message ends the log, with its lines intact. */
        if (!strstr(mr_path_tail(log.text, MR_LOG_TAIL_BYTES, &text),
                    mr_path("%.20s", attempt->message).text))
            print_line(to, "cause", attempt->message);
        mr_buffer_free(&text);
        print_line(to, "log", log.text);
        mr_explain_log(to, log.text);
    }
    fputs("  to rerun this task alone: ", to);
    mr_print_word(to, mr_path("%s/mr-task", job->tool_directory).text);
    fputs(" rerun ", to);
    mr_print_word(to, job->directory);
    fprintf(to, " %s\n", mr_task_name(id).text);
}

void mr_explain_losses(FILE *to, const struct mr_history *history, const char *kept)
{
    for (struct mr_task_id id = {0}; id.stage < MR_STAGE_COUNT; id.stage++) {
        for (id.index = 0; id.index < history->stages[id.stage].count; id.index++) {
            const struct mr_past_task *task = &history->stages[id.stage].tasks[id.index];
            const struct mr_past_attempt *attempt = last_failure(history, task);
            if (task->state == MR_STATE_TOLERATED) {
                fprintf(to, "mr-run: WARNING: %s failed, and its records are missing\n",
                        mr_task_name(id).text);
                print_line(to, "input", task->input);
                print_line(to, "cause", attempt ? attempt->message : "unknown");
            } else if (task->skipped_records > 0) {
                fprintf(to, "mr-run: WARNING: %s skipped %" PRIu64 " bad record%s\n",
                        mr_task_name(id).text, task->skipped_records,
                        task->skipped_records == 1 ? "" : "s");
                print_line(to, "input", task->input);
                print_line(to, "saved in", mr_skipping_path(kept, id).text);
            }
        }
    }
}
