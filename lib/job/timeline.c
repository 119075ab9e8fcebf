#include "job/timeline.h"

#include "base/memory.h"
#include "job/text.h"

enum {
    WIDTH = 1000,
    LEFT = 110,
    RIGHT = 24,
    TOP = 22,
    MAX_TICKS = 10,
    LABEL_WIDTH = 40 /* of the narrowest bar that shows its task's number */
};

struct lane {
    const char *host;
    double free_at;
    size_t row;
};

struct chart {
    const struct mr_history *history;
    const struct mr_past_attempt *attempts;
    size_t count;
    struct lane *lanes;
    size_t lane_count;
    size_t *lane_of; /* each attempt */
    size_t row_height;
    double scale; /* pixels a second */
};

static void assign_lanes(struct chart *chart)
{
    for (size_t i = 0; i < chart->count; i++) {
        const struct mr_past_attempt *attempt = &chart->attempts[i];
        size_t lane = 0;
        while (lane < chart->lane_count && (chart->lanes[lane].free_at > attempt->start ||
                                            strcmp(chart->lanes[lane].host, attempt->host) != 0))
            lane++;
        chart->lane_count = mr_max(chart->lane_count, lane + 1);
        chart->lanes[lane] = (struct lane){attempt->host, attempt->end, 0};
        chart->lane_of[i] = lane;
    }
    for (size_t a = 0; a < chart->lane_count; a++) {
        for (size_t b = 0; b < chart->lane_count; b++) {
            int order = strverscmp(chart->lanes[b].host, chart->lanes[a].host);
            chart->lanes[a].row += order < 0 || (order == 0 && b < a);
        }
    }
}

static double tick_seconds(double total)
{
    static const double steps[] = {0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1,   2,    5,
                                   10,   20,   30,   60,  120, 300, 600, 1800, 3600};
    for (size_t i = 0; i < MR_COUNT_OF(steps); i++)
        if (total / steps[i] <= MAX_TICKS)
            return steps[i];
    return 3600 * (double)(long)(total / 3600 / MAX_TICKS + 1);
}

static void print_axis(FILE *to, const struct chart *chart, double seconds, size_t height)
{
    double step = tick_seconds(seconds);
    double unit = 1;
    const char *unit_name = "s";
    if (step >= 60) {
        unit = step >= 3600 ? 3600 : 60;
        unit_name = step >= 3600 ? "h" : "min";
    }
    for (int tick = 0; tick * step <= seconds; tick++) {
        double x = LEFT + tick * step * chart->scale;
        fprintf(to,
                "<path class=grid d='M%.1f %dV%zu'/>"
                "<text x=%.1f y=12 text-anchor=middle>%g %s</text>\n",
                x, TOP - 4, height, x, tick * step / unit, unit_name);
    }
    for (size_t i = 0; i < chart->lane_count; i++) {
        const struct lane *lane = &chart->lanes[i];
        bool first_of_host = true;
        for (size_t k = 0; k < i; k++)
            first_of_host &= strcmp(chart->lanes[k].host, lane->host) != 0;
        if (!first_of_host)
            continue;
        size_t y = TOP + lane->row * chart->row_height;
        fprintf(to, "<path class=grid d='M0 %zuH%d'/><text x=0 y=%zu>", y, WIDTH, y + 16);
        mr_print_html(to, mr_path("%.15s", *lane->host ? lane->host : "not yet known").text);
        fputs("</text>\n", to);
    }
}

static void print_bar(FILE *to, const struct chart *chart, size_t index)
{
    const struct mr_past_attempt *attempt = &chart->attempts[index];
    struct mr_task_name name = mr_task_name(attempt->task);
    double seconds = attempt->end - attempt->start, width = seconds * chart->scale;
    double x = LEFT + (attempt->start - chart->history->start) * chart->scale;
    size_t y = TOP + chart->lanes[chart->lane_of[index]].row * chart->row_height + 2;
    fprintf(to,
            "<a href='#%s'><rect class='%s %s' x=%.1f y=%zu width=%.1f height=%zu rx=2>"
            "<title>%s, attempt ",
            name.text, mr_stage_names[attempt->task.stage], mr_state_names[attempt->state], x, y,
            width > 2 ? width - 1 : 1, chart->row_height - 3, name.text);
    mr_print_html(to, attempt->label);
    fprintf(to, "%s: %s, %.2f s\n", attempt->speculative ? " (speculative)" : "",
            mr_state_names[attempt->state], seconds);
    mr_print_html(to, attempt->message);
    fputs("</title></rect></a>", to);
    if (width >= LABEL_WIDTH && chart->row_height >= 20)
        fprintf(to, "<text class=bar x=%.1f y=%zu>%c%zu%s</text>", x + 5, y + 15, name.text[0],
                attempt->task.index, attempt->speculative ? "*" : "");
    fputc('\n', to);
}

static void print_chart(FILE *to, struct chart *chart)
{
    double seconds = chart->history->end - chart->history->start;
    seconds = seconds > 0.01 ? seconds : 0.01;
    assign_lanes(chart);
    chart->scale = (WIDTH - LEFT - RIGHT) / seconds;
    chart->row_height = chart->lane_count <= 32 ? 24 : 18;
    size_t height = TOP + chart->lane_count * chart->row_height + 2;
    fprintf(to, "<svg viewBox='0 0 %d %zu' role=img aria-label='Timeline of the attempts'>\n",
            WIDTH, height);
    print_axis(to, chart, seconds, height);
    for (size_t i = 0; i < chart->count; i++)
        print_bar(to, chart, i);
    fputs("</svg>\n", to);
}

int mr_timeline_print(FILE *to, const struct mr_history *history, struct mr_error *err)
{
    struct chart chart = {.history = history};
    chart.count = history->attempt_count - history->first_of_run;
    if (chart.count == 0)
        return 0;
    chart.attempts = history->attempts + history->first_of_run;
    chart.lanes = mr_alloc(chart.count, sizeof *chart.lanes, err);
    chart.lane_of = mr_alloc(chart.count, sizeof *chart.lane_of, err);
    int result = chart.lanes && chart.lane_of ? 0 : -1;
    if (result == 0)
        print_chart(to, &chart);
    free(chart.lanes);
    free(chart.lane_of);
    return result;
}
