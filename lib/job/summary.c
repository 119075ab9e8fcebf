#include "job/summary.h"

#include <errno.h>
#include <stdlib.h>

#include "base/meter.h"

#define FRAMEWORK "Map-Reduce Framework"
#define ANY_STAGE MR_STAGE_COUNT

/* The sum over a stage's tasks of one tool's counter, or of `preferred` where mr-map has that. */
static const struct standard_counter {
    const char *group, *name;
    enum mr_stage stage;
    const char *tool, *source, *preferred;
} standard_counters[] = {
    {FRAMEWORK, "Map input records", MR_STAGE_MAP, "mr-map", "input_records", NULL},
    {FRAMEWORK, "Map output records", MR_STAGE_MAP, "mr-map", "output_records",
     "combine_input_records"},
    {FRAMEWORK, "Map output bytes", MR_STAGE_MAP, "mr-map", "output_bytes", NULL},
    {FRAMEWORK, "Map output materialized bytes", MR_STAGE_MAP, "mr-task", "stored_bytes", NULL},
    {FRAMEWORK, "Combine input records", MR_STAGE_MAP, "mr-reduce", "input_records",
     "combine_input_records"},
    {FRAMEWORK, "Combine output records", MR_STAGE_MAP, "mr-reduce", "output_records",
     "combine_output_records"},
    {FRAMEWORK, "Reduce input groups", MR_STAGE_REDUCE, "mr-reduce", "groups", NULL},
    {FRAMEWORK, "Reduce shuffle bytes", MR_STAGE_REDUCE, "mr-reduce", "input_bytes", NULL},
    {FRAMEWORK, "Reduce input records", MR_STAGE_REDUCE, "mr-reduce", "input_records", NULL},
    {FRAMEWORK, "Reduce output records", MR_STAGE_REDUCE, "mr-reduce", "output_records", NULL},
    {FRAMEWORK, "Spilled Records", ANY_STAGE, NULL, "spilled_records", NULL},
    {FRAMEWORK, "CPU time spent (ms)", ANY_STAGE, "mr-task", "cpu_ms", NULL},
    {"File Input Format Counters", "Bytes Read", MR_STAGE_MAP, "mr-map", "input_bytes", NULL},
};

struct adder { /* keeps its first error */
    struct mr_counters *counters;
    int result;
    struct mr_error *err;
};

static void add(struct adder *adder, const char *group, const char *name, int64_t value)
{
    if (adder->result == 0)
        adder->result = mr_counters_add(adder->counters,
                                        (struct mr_counter){"", group, name, value}, adder->err);
}

static int64_t total_of(const struct mr_history *history, const struct standard_counter *standard)
{
    int64_t total = 0;
    for (enum mr_stage stage = 0; stage < MR_STAGE_COUNT; stage++) {
        if (standard->stage != stage && standard->stage != ANY_STAGE)
            continue;
        for (size_t i = 0; i < history->stages[stage].count; i++) {
            const struct mr_counters *counters = &history->stages[stage].tasks[i].counters;
            int64_t value = -1;
            if (standard->preferred)
                value = mr_counters_find(counters, "mr-map", standard->preferred);
            if (value <= 0)
                value = mr_counters_find(counters, standard->tool, standard->source);
            total += value > 0 ? value : 0;
        }
    }
    return total;
}

static void add_attempt_counts(struct adder *adder, const struct mr_history *history,
                               enum mr_stage stage, const char *const names[static 3])
{
    int64_t launched = 0, in_state[MR_STATE_COUNT] = {0};
    for (size_t i = history->first_of_run; i < history->attempt_count; i++) {
        if (history->attempts[i].task.stage == stage) {
            launched++;
            in_state[history->attempts[i].state]++;
        }
    }
    add(adder, "Job Counters", names[0], launched);
    add(adder, "Job Counters", names[1], in_state[MR_STATE_FAILED]);
    add(adder, "Job Counters", names[2], in_state[MR_STATE_KILLED]);
}

static void add_standard(struct adder *adder, const struct mr_history *history)
{
    add_attempt_counts(
        adder, history, MR_STAGE_MAP,
        (const char *[]){"Launched map tasks", "Failed map tasks", "Killed map tasks"});
    add_attempt_counts(
        adder, history, MR_STAGE_REDUCE,
        (const char *[]){"Launched reduce tasks", "Failed reduce tasks", "Killed reduce tasks"});

    const struct mr_past_stage *maps = &history->stages[MR_STAGE_MAP];
    const struct mr_past_stage *reduces = &history->stages[MR_STAGE_REDUCE];
    uint64_t skipped = 0;
    for (size_t i = 0; i < maps->count; i++)
        skipped += maps->tasks[i].skipped_records;
    add(adder, FRAMEWORK, "Map skipped records", (int64_t)skipped);
    add(adder, FRAMEWORK, "Merged Map outputs",
        (int64_t)(maps->in_state[MR_STATE_SUCCEEDED] * reduces->in_state[MR_STATE_SUCCEEDED]));
    for (size_t i = 0; i < MR_COUNT_OF(standard_counters); i++)
        add(adder, standard_counters[i].group, standard_counters[i].name,
            total_of(history, &standard_counters[i]));

    struct standard_counter written = {.tool = "mr-task", .source = "stored_bytes"};
    for (enum mr_stage stage = 0; stage < MR_STAGE_COUNT; stage++)
        written.stage = history->stages[stage].count ? stage : written.stage;
    add(adder, "File Output Format Counters", "Bytes Written", total_of(history, &written));
}

static int compare_counters(const void *left, const void *right)
{
    const struct mr_counter *a = left, *b = right;
    int order = strcmp(a->group, b->group);
    return order != 0 ? order : strcmp(a->name, b->name);
}

static void add_users(struct adder *adder, const struct mr_history *history)
{
    struct mr_counters *all = adder->counters;
    size_t first = all->count;
    for (enum mr_stage stage = 0; stage < MR_STAGE_COUNT; stage++) {
        for (size_t i = 0; i < history->stages[stage].count; i++) {
            const struct mr_counters *own = &history->stages[stage].tasks[i].counters;
            for (size_t k = 0; k < own->count; k++)
                if (strcmp(own->items[k].group, MR_TOOL_COUNTERS) != 0)
                    add(adder, own->items[k].group, own->items[k].name, own->items[k].value);
        }
    }
    if (adder->result < 0 || all->count == first)
        return;
    qsort(all->items + first, all->count - first, sizeof *all->items, compare_counters);
    struct mr_counter *last = &all->items[first];
    for (const struct mr_counter *next = last + 1; next < all->items + all->count; next++) {
        if (compare_counters(last, next) == 0)
            last->value = (int64_t)((uint64_t)last->value + (uint64_t)next->value);
        else
            *++last = *next;
    }
    all->count = (size_t)(last + 1 - all->items);
}

int64_t mr_summary_part_records(const struct mr_summary *summary, size_t part)
{
    const struct mr_past_task *task = &summary->history.stages[MR_STAGE_REDUCE].tasks[part];
    int64_t records = mr_counters_find(&task->counters, "mr-reduce", "input_records");
    return records < 0 && task->state == MR_STATE_SUCCEEDED ? 0 : records;
}

static void measure_skew(struct mr_summary *summary)
{
    struct mr_skew *skew = &summary->skew;
    double total = 0;
    for (size_t part = 0; part < summary->history.stages[MR_STAGE_REDUCE].count; part++) {
        int64_t records = mr_summary_part_records(summary, part);
        if (records < 0)
            continue;
        if (skew->parts == 0 || records < skew->least)
            skew->least = records;
        if (skew->parts == 0 || records > skew->most) {
            skew->most = records;
            skew->largest_part = part;
        }
        total += (double)records;
        skew->mean = total / (double)++skew->parts;
    }
}

static bool has_losses(const struct mr_history *history)
{
    for (enum mr_stage stage = 0; stage < MR_STAGE_COUNT; stage++) {
        for (size_t i = 0; i < history->stages[stage].count; i++) {
            const struct mr_past_task *task = &history->stages[stage].tasks[i];
            if (task->state == MR_STATE_TOLERATED || task->skipped_records > 0)
                return true;
        }
    }
    return false;
}

int mr_summary_load(const char *directory, struct mr_summary *summary, struct mr_error *err)
{
    *summary = (struct mr_summary){.history.directory = directory};
    struct mr_history *history = &summary->history;
    bool running = mr_job_is_running(directory);
    if (mr_history_update(history, err) < 0) {
        if (err->code == ENOENT)
            mr_error_prepend(err, "%s is neither a job directory nor a job's output: ", directory);
        return -1;
    }
    if (running && history->state == MR_STATE_RUNNING) {
        history->end = mr_wall_seconds();
        for (size_t i = history->first_of_run; i < history->attempt_count; i++)
            if (history->attempts[i].state == MR_STATE_RUNNING)
                history->attempts[i].end = history->end;
    } else {
        mr_history_settle(history);
    }
    summary->seconds = history->end - history->start;
    summary->incomplete = has_losses(history);
    measure_skew(summary);
    struct adder adder = {&summary->counters, 0, err};
    add_standard(&adder, history);
    add_users(&adder, history);
    return adder.result;
}

bool mr_summary_starts_group(const struct mr_summary *summary, size_t index)
{
    const struct mr_counter *counters = summary->counters.items;
    return index == 0 || strcmp(counters[index - 1].group, counters[index].group) != 0;
}

void mr_summary_free(struct mr_summary *summary)
{
    free(summary->counters.items);
    mr_history_free(&summary->history);
}
