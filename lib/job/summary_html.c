/* A job's summary as one page, which has no script and loads nothing. */
#include <inttypes.h>
#include <time.h>

#include "job/explain.h"
#include "job/summary.h"
#include "job/text.h"
#include "job/timeline.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
    "style-src 'unsafe-inline'\">\n<style>\n"
    ":root{color-scheme:light dark;--ink:#1c2330;--soft:#5c6675;--line:#dde1e7;--page:#fff;"
    "--panel:#f4f6f9}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e4e8ee;--soft:#9aa4b2;--line:#333b48;"
    "--page:#14181f;--panel:#1d232d}}\n"
    "body{font:14px/1.5 system-ui,sans-serif;color:var(--ink);background:var(--page);"
    "max-width:1000px;margin:2em auto;padding:0 1.2em}\n"
    "h1{font-size:1.6em;margin:0;overflow-wrap:anywhere}h2{font-size:1.1em;margin:2em 0 .5em}\n"
    "p{margin:.4em 0;color:var(--soft)}svg{width:100%;display:block}\n"
    "text{font-size:12px;fill:var(--soft)}text.bar{fill:#fff;pointer-events:none}\n"
    ".grid{stroke:var(--line)}rect{fill:var(--hue)}rect:hover{opacity:.7}\n"
    ".map{--hue:#2f6fc4}.sample,.deal,.merge{--hue:#7a56b8}.reduce{--hue:#0f8577}\n"
    ".tag.succeeded{--hue:#26803f}.tag.running{--hue:#2f6fc4}rect.running{opacity:.6}\n"
    ".failed{--hue:#c8372d}.tolerated,.largest{--hue:#b3660a}\n"
    ".killed,.interrupted,.waiting{--hue:#737d8c}\n"
    ".tag{background:var(--hue);color:#fff;border-radius:1em;padding:.1em .7em;font-size:12px;"
    "font-weight:600;white-space:nowrap;vertical-align:middle}\n"
    ".cards{display:grid;grid-template-columns:repeat(auto-fit,minmax(220px,1fr));gap:1em;"
    "margin-top:1.2em;align-items:start}\n"
    ".cards>div{background:var(--panel);border-radius:6px;padding:.8em 1em}\n"
    ".cards b{font-size:1.4em}.meter{height:6px;background:var(--line);margin-top:.4em}\n"
    ".meter div{height:6px;background:var(--hue)}\n"
    ".groups{columns:2 320px;gap:2.5em}.groups table{break-inside:avoid;margin-bottom:1.2em}\n"
    "table{border-collapse:collapse;width:100%}th{color:var(--soft);font-weight:600}\n"
    "td,th{text-align:left;vertical-align:top;padding:.3em .9em .3em 0;white-space:nowrap;"
    "border-bottom:1px solid var(--line)}\n"
    ".n{text-align:right;font-variant-numeric:tabular-nums}tr:target{background:var(--panel)}\n"
    ".wide{white-space:normal;overflow-wrap:anywhere;width:100%}.scroll{overflow-x:auto}\n"
    "summary{cursor:pointer;color:var(--soft)}\n"
    "pre{background:var(--panel);padding:.6em;margin:.3em 0;white-space:pre-wrap;font-size:12px}\n"
    "</style>\n";

static void print_tag(FILE *to, const char *class, const char *text)
{
    fprintf(to, "<span class='tag %s'>%s</span> ", class, text);
}

static void print_number(FILE *to, int64_t value)
{
    char digits[24];
    int size = snprintf(digits, sizeof digits, "%" PRId64, value);
    for (int i = 0; i < size; i++)
        fprintf(to, "%s%c", i > (value < 0) && (size - i) % 3 == 0 ? "," : "", digits[i]);
}

static void print_heading(FILE *to, const struct mr_summary *summary)
{
    const struct mr_history *history = &summary->history;
    fputs("<title>", to);
    mr_print_html(to, history->name);
    fputs("</title>\n<h1>", to);
    mr_print_html(to, history->name);
    fputc(' ', to);
    print_tag(to, mr_state_names[history->state], mr_state_names[history->state]);
    if (summary->incomplete)
        print_tag(to, "tolerated", "records are missing");
    char date[64] = "";
    struct tm parts;
    if (localtime_r(&(time_t){(time_t)history->start}, &parts))
        (void)strftime(date, sizeof date, "%F %T %Z", &parts);
    fprintf(to, "</h1>\n<p>Run %zu, started %s: %.2f s on %zu slot%s</p>\n<div class=cards>\n",
            history->runs, date, summary->seconds, history->slots, history->slots == 1 ? "" : "s");
    for (enum mr_stage stage = 0; stage < MR_STAGE_COUNT; stage++) {
        const struct mr_past_stage *past = &history->stages[stage];
        if (past->count == 0)
            continue;
        fprintf(to, "<div class=%s><b>%zu of %zu</b> %s tasks done", mr_stage_names[stage],
                past->in_state[MR_STATE_SUCCEEDED], past->count, mr_stage_names[stage]);
        size_t failed = past->in_state[MR_STATE_FAILED] + past->in_state[MR_STATE_TOLERATED];
        if (failed > 0)
            fprintf(to, ", %zu failed", failed);
        fprintf(to, "<div class=meter><div style='width:%.0f%%'></div></div></div>\n",
                100 * mr_history_fraction(history, stage));
    }
    fputs("</div>\n", to);
}

static void print_legend(FILE *to, const struct mr_history *history)
{
    fputs("<p>", to);
    for (enum mr_stage stage = 0; stage < MR_STAGE_COUNT; stage++)
        if (history->stages[stage].count > 0)
            print_tag(to, mr_stage_names[stage], mr_stage_names[stage]);
    print_tag(to, "failed", "failed");
    print_tag(to, "killed", "killed");
    fputs("A row is a slot of a host, and * marks a speculative attempt.</p>\n", to);
}

static void print_skew(FILE *to, const struct mr_summary *summary)
{
    const struct mr_skew *skew = &summary->skew;
    size_t parts = summary->history.stages[MR_STAGE_REDUCE].count;
    if (skew->parts < 2 || skew->most == 0)
        return;
    fputs("<h2>Records in each part</h2>\n<p>From ", to);
    print_number(to, skew->least);
    fputs(" to ", to);
    print_number(to, skew->most);
    fprintf(to, ". Part %zu has %.2f times the mean.</p>\n<svg viewBox='0 0 1000 120'>\n",
            skew->largest_part, (double)skew->most / skew->mean);
    double pitch = 940.0 / (double)parts, scale = 96.0 / (double)skew->most;
    for (size_t part = 0; part < parts; part++) {
        int64_t records = mr_summary_part_records(summary, part);
        double height = records > 0 ? (double)records * scale : 0, x = (double)part * pitch;
        fprintf(to,
                "<rect class=%s x=%.2f y=%.1f width=%.2f height=%.1f>"
                "<title>part %zu: %" PRId64 " records</title></rect>\n",
                part == skew->largest_part ? "largest" : "reduce", x, 102 - height, pitch * 0.85,
                height, part, records > 0 ? records : 0);
        if (part % (parts / 25 + 1) == 0)
            fprintf(to, "<text x=%.1f y=117 text-anchor=middle>%zu</text>\n", x + pitch * 0.425,
                    part);
    }
    double y = 102 - skew->mean * scale;
    fprintf(to,
            "<path d='M0 %.1fH945' stroke=currentColor stroke-dasharray=4 />"
            "<text x=952 y=%.1f>mean</text></svg>\n",
            y, y + 4);
}

static void print_counters(FILE *to, const struct mr_summary *summary)
{
    fputs("<h2>Counters</h2>\n<div class=groups>\n", to);
    for (size_t i = 0; i < summary->counters.count; i++) {
        const struct mr_counter *counter = &summary->counters.items[i];
        if (mr_summary_starts_group(summary, i)) {
            fprintf(to, "%s<table><tr><th class=wide colspan=2>", i ? "</table>" : "");
            mr_print_html(to, counter->group);
        }
        fputs("\n<tr><td class=wide>", to);
        mr_print_html(to, counter->name);
        fputs("<td class=n>", to);
        print_number(to, counter->value);
    }
    fputs("</table></div>\n", to);
}

/* An attempt that succeeded and said nothing needs no more than its task's row. */
static void print_attempt(FILE *to, const struct mr_history *history,
                          const struct mr_past_attempt *attempt, bool open)
{
    struct mr_buffer text = {0};
    struct mr_path path = mr_log_path(history->directory, attempt->task, attempt->label);
    const char *log = mr_path_tail(path.text, MR_LOG_TAIL_BYTES, &text);
    if (*log || *attempt->status || attempt->state != MR_STATE_SUCCEEDED) {
        fprintf(to, "<details%s><summary>", open ? " open" : "");
        mr_print_html(to,
                      mr_path("Attempt %s: %s%s%s%s%s", attempt->label,
                              mr_state_names[attempt->state], *attempt->host ? " on " : "",
                              attempt->host, *attempt->status ? ", saying: " : "", attempt->status)
                          .text);
        fputs("</summary>", to);
        mr_print_html(to, attempt->message);
        fputs("<pre>", to);
        mr_print_html(to, *log ? log : "The log is empty.");
        fputs("</pre></details>", to);
    }
    mr_buffer_free(&text);
}

static void print_task(FILE *to, const struct mr_history *history, struct mr_task_id id)
{
    const struct mr_past_task *task = &history->stages[id.stage].tasks[id.index];
    fprintf(to, "<tr id=%s><td>%s<td>", mr_task_name(id).text, mr_task_name(id).text);
    print_tag(to, mr_state_names[task->state],
              task->reused ? "reused" : mr_state_names[task->state]);
    fprintf(to, "<td class=n>%zu<td class=n>", task->tries);
    if (task->state == MR_STATE_SUCCEEDED)
        fprintf(to, "%.2f", task->seconds);
    fputs("<td class=wide>", to);
    mr_print_html(to, task->input);
    if (task->skipped_records > 0)
        fprintf(to, " <span class='tag tolerated'>%" PRIu64 " skipped</span>",
                task->skipped_records);
    bool open = task->state == MR_STATE_FAILED || task->state == MR_STATE_TOLERATED;
    for (const struct mr_past_attempt *attempt = mr_history_attempt(history, task->latest); attempt;
         attempt = mr_history_attempt(history, attempt->earlier), open = false)
        print_attempt(to, history, attempt, open);
    fputc('\n', to);
}

int mr_summary_print_html(FILE *to, const struct mr_summary *summary, struct mr_error *err)
{
    const struct mr_history *history = &summary->history;
    fputs(head, to);
    print_heading(to, summary);
    fputs("<h2>Attempts</h2>\n", to);
    if (mr_timeline_print(to, history, err) < 0)
        return -1;
    print_legend(to, history);
    print_skew(to, summary);
    print_counters(to, summary);
    fputs("<h2>Tasks</h2>\n<div class=scroll><table><tr><th>Task<th>State<th class=n>Attempts"
          "<th class=n>Seconds<th>Input and logs\n",
          to);
    for (struct mr_task_id id = {0}; id.stage < MR_STAGE_COUNT; id.stage++)
        for (id.index = 0; id.index < history->stages[id.stage].count; id.index++)
            print_task(to, history, id);
    fputs("</table></div>\n</html>\n", to);
    return 0;
}
