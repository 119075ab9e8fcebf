#include "job/history.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <time.h>

#include "base/array.h"
#include "job/fields.h"

enum { FIELDS = 8 };

const char *const mr_state_names[MR_STATE_COUNT] = {
    "waiting", "running", "succeeded", "failed", "tolerated", "killed", "interrupted",
};

struct mr_history_text {
    struct mr_history_text *next;
    char lines[];
};

double mr_wall_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void put(struct mr_events *events, const char *text, size_t size)
{
    if (!events->failed && mr_buffer_append(&events->text, text, size, &events->error) < 0)
        events->failed = true;
}

/* The history is for people, so a tab or a newline in a text may as well be a space. */
static void put_field(struct mr_events *events, const char *text)
{
    put(events, "\t", 1);
    while (*text) {
        size_t size = strcspn(text, "\t\n");
        put(events, text, size);
        text += size;
        if (*text) {
            put(events, " ", 1);
            text++;
        }
    }
}

void mr_events_add(struct mr_events *events, const char *kind, const char *types, ...)
{
    va_list args;
    va_start(args, types);
    put(events, kind, strlen(kind));
    for (; *types; types++) {
        char number[32];
        if (*types == 's') {
            put_field(events, va_arg(args, const char *));
        } else if (*types == 'i') {
            put_field(events, mr_task_name(va_arg(args, struct mr_task_id)).text);
        } else {
            if (*types == 't')
                (void)snprintf(number, sizeof number, "%.3f", mr_wall_seconds());
            else
                (void)snprintf(number, sizeof number, "%" PRId64, va_arg(args, int64_t));
            put_field(events, number);
        }
    }
    put(events, "\n", 1);
    va_end(args);
}

int mr_events_write(struct mr_events *events, const struct mr_job *job, struct mr_error *err)
{
    int result = -1;
    if (events->failed)
        *err = events->error;
    else
        result = mr_path_save(mr_path("%s/_logs/history", job->directory).text, O_APPEND,
                              mr_buffer_slice(&events->text), err);
    mr_buffer_free(&events->text);
    events->failed = false;
    return result;
}

int mr_history_finish(const struct mr_job *job, enum mr_state state, struct mr_error *err)
{
    struct mr_events events = {0};
    mr_events_add(&events, "finish", "ts", mr_state_names[state]);
    return mr_events_write(&events, job, err);
}

static enum mr_state parse_state(const char *name)
{
    for (enum mr_state state = 0; state < MR_STATE_COUNT; state++)
        if (strcmp(name, mr_state_names[state]) == 0)
            return state;
    return MR_STATE_FAILED;
}

static void set_state(struct mr_past_stage *stage, struct mr_past_task *task, enum mr_state state)
{
    stage->in_state[task->state]--;
    stage->in_state[state]++;
    task->state = state;
}

void mr_history_settle(struct mr_history *history)
{
    if (history->state == MR_STATE_RUNNING)
        history->state = MR_STATE_INTERRUPTED;
    for (size_t i = history->first_of_run; i < history->attempt_count; i++) {
        struct mr_past_attempt *attempt = &history->attempts[i];
        if (attempt->state == MR_STATE_RUNNING) {
            attempt->state = MR_STATE_INTERRUPTED;
            attempt->end = history->end;
        }
        struct mr_past_stage *stage = &history->stages[attempt->task.stage];
        if (attempt->task.index < stage->count &&
            stage->tasks[attempt->task.index].state == MR_STATE_RUNNING)
            set_state(stage, &stage->tasks[attempt->task.index], MR_STATE_INTERRUPTED);
    }
}

static void begin_run(struct mr_history *history, char *const *fields)
{
    mr_history_settle(history);
    history->start = history->end = strtod(fields[1], NULL);
    history->name = fields[2];
    history->slots = strtoul(fields[3], NULL, 10);
    history->state = MR_STATE_WAITING;
    history->first_of_run = history->attempt_count;
    history->runs++;
    for (enum mr_stage i = 0; i < MR_STAGE_COUNT; i++) {
        history->stages[i].count = 0;
        memset(history->stages[i].in_state, 0, sizeof history->stages[i].in_state);
    }
}

/* A run announces the tasks of each stage in order. Those of earlier runs are still in the array.
 */
static int plan_task(struct mr_past_stage *stage, char *const *fields, struct mr_error *err)
{
    struct mr_past_task *tasks =
        mr_array_grow(stage->tasks, stage->count, &stage->capacity, sizeof *tasks, err);
    if (!tasks)
        return -1;
    stage->tasks = tasks;
    struct mr_past_task *task = &stage->tasks[stage->count++];
    task->reused = strcmp(fields[2], "reused") == 0;
    task->input = fields[3];
    task->state = task->reused ? MR_STATE_SUCCEEDED : MR_STATE_WAITING;
    stage->in_state[task->state]++;
    if (!task->reused)
        task->tries = task->counters.count = task->skipped_records = 0;
    return 0;
}

static int start_attempt(struct mr_history *history, struct mr_task_id id, char *const *fields,
                         struct mr_error *err)
{
    struct mr_past_attempt *attempts =
        mr_array_grow(history->attempts, history->attempt_count, &history->attempt_capacity,
                      sizeof *attempts, err);
    if (!attempts)
        return -1;
    history->attempts = attempts;
    struct mr_past_task *task = &history->stages[id.stage].tasks[id.index];
    history->end = strtod(fields[3], NULL);
    history->attempts[history->attempt_count++] = (struct mr_past_attempt){
        .task = id,
        .label = fields[2],
        .host = "",
        .message = "",
        .status = "",
        .state = MR_STATE_RUNNING,
        .speculative = strcmp(fields[4], "speculative") == 0,
        .start = history->end,
        .end = history->end,
        .earlier = task->latest,
    };
    task->latest = history->attempt_count;
    task->tries++;
    task->counters.count = 0;
    set_state(&history->stages[id.stage], task, MR_STATE_RUNNING);
    history->state = MR_STATE_RUNNING;
    return 0;
}

static void end_attempt(struct mr_history *history, struct mr_task_id id, char *const *fields)
{
    struct mr_past_task *task = &history->stages[id.stage].tasks[id.index];
    struct mr_past_attempt *attempt = mr_history_attempt(history, task->latest);
    while (attempt && strcmp(attempt->label, fields[2]) != 0)
        attempt = mr_history_attempt(history, attempt->earlier);
    if (!attempt)
        return;
    attempt->end = history->end = strtod(fields[3], NULL);
    attempt->state = parse_state(fields[4]);
    attempt->host = fields[5];
    attempt->message = fields[6];
    attempt->status = fields[7];
    if (attempt->state == MR_STATE_SUCCEEDED) {
        task->seconds = attempt->end - attempt->start;
        set_state(&history->stages[id.stage], task, MR_STATE_SUCCEEDED);
    }
}

/* A line that makes no sense is passed over: a full disk may have cut it. */
static int take_event(struct mr_history *history, char *const *fields, struct mr_error *err)
{
    const char *kind = fields[0];
    if (strcmp(kind, "run") == 0)
        begin_run(history, fields);
    if (strcmp(kind, "finish") == 0) {
        history->end = strtod(fields[1], NULL);
        history->state = parse_state(fields[2]);
    }
    struct mr_task_id id;
    if (!mr_task_id_parse(fields[1], &id))
        return 0;
    struct mr_past_stage *stage = &history->stages[id.stage];
    if (strcmp(kind, "task") == 0 && id.index == stage->count)
        return plan_task(stage, fields, err);
    if (id.index >= stage->count)
        return 0;

    struct mr_past_task *task = &stage->tasks[id.index];
    if (strcmp(kind, "start") == 0)
        return start_attempt(history, id, fields, err);
    if (strcmp(kind, "counter") == 0) {
        struct mr_counter counter = {fields[2], fields[3], fields[4], strtoll(fields[5], NULL, 10)};
        return mr_counters_add(&task->counters, counter, err);
    }
    if (strcmp(kind, "end") == 0)
        end_attempt(history, id, fields);
    else if (strcmp(kind, "skip") == 0)
        task->skipped_records = strtoull(fields[2], NULL, 10);
    else if (strcmp(kind, "give-up") == 0)
        set_state(stage, task, parse_state(fields[2]));
    return 0;
}

static int take_lines(struct mr_history *history, const struct mr_buffer *fresh,
                      struct mr_error *err)
{
    const uint8_t *last = memrchr(fresh->data, '\n', fresh->size);
    if (!last)
        return 0;
    size_t size = (size_t)(last + 1 - fresh->data);
    struct mr_history_text *text = mr_alloc(1, sizeof *text + size + 1, err);
    if (!text)
        return -1;
    text->next = history->texts;
    history->texts = text;
    history->read_bytes += size;
    char *cursor = memcpy(text->lines, fresh->data, size), *fields[FIELDS];
    while (mr_next_fields(&cursor, fields, FIELDS))
        if (take_event(history, fields, err) < 0)
            return -1;
    return 0;
}

int mr_history_update(struct mr_history *history, struct mr_error *err)
{
    struct mr_buffer fresh = {0};
    struct mr_path path = mr_path("%s/_logs/history", history->directory);
    int result = mr_path_load(path.text, history->read_bytes, &fresh, err);
    if (result == 0)
        result = take_lines(history, &fresh, err);
    mr_buffer_free(&fresh);
    if (result == 0 && history->runs == 0)
        return mr_fail(err, MR_ERR_DAMAGE, "%s: this is not a job's history", path.text);
    return result;
}

void mr_history_free(struct mr_history *history)
{
    for (struct mr_history_text *text = history->texts, *next; text; text = next) {
        next = text->next;
        free(text);
    }
    for (enum mr_stage stage = 0; stage < MR_STAGE_COUNT; stage++) {
        for (size_t i = 0; i < history->stages[stage].capacity; i++)
            free(history->stages[stage].tasks[i].counters.items);
        free(history->stages[stage].tasks);
    }
    free(history->attempts);
}

double mr_history_fraction(const struct mr_history *history, enum mr_stage stage)
{
    const struct mr_past_stage *past = &history->stages[stage];
    double done = (double)(past->in_state[MR_STATE_SUCCEEDED] + past->in_state[MR_STATE_TOLERATED]);
    for (size_t i = history->first_of_run; i < history->attempt_count; i++) {
        const struct mr_past_attempt *attempt = &history->attempts[i];
        if (attempt->task.stage == stage && attempt->state == MR_STATE_RUNNING &&
            !attempt->speculative)
            done +=
                0.9 * mr_report_fraction(
                          mr_attempt_path(history->directory, attempt->task, attempt->label).text);
    }
    return past->count ? done / (double)past->count : 0;
}
