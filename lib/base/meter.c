#include "base/meter.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"

enum { MAX_TOOL_COUNTERS = 64, USER_CHAINS = 256 };

struct user_counter {
    struct user_counter *next_in_chain, *next_in_order;
    uint64_t value;
    const char *name;
    char group[];
};

enum screen { SCREEN_FREE, SCREEN_BAR, SCREEN_OUTPUT };

struct mr_meter {
    bool has_clocks; /* set before any thread starts */
    atomic_int screen;
    atomic_uint_fast64_t done_bytes, activity;

    pthread_mutex_t lock; /* guards the rest */
    struct mr_progress progress;
    struct {
        const char *name;
        uint64_t value;
    } counters[MAX_TOOL_COUNTERS];
    struct user_counter *chains[USER_CHAINS], *first_user, **after_last_user;
    size_t user_count;
};

struct mr_meter *mr_meter_new(struct mr_error *err)
{
    struct mr_meter *meter = mr_alloc(1, sizeof *meter, err);
    if (meter) {
        pthread_mutex_init(&meter->lock, NULL);
        meter->after_last_user = &meter->first_user;
    }
    return meter;
}

void mr_meter_free(struct mr_meter *meter)
{
    if (!meter)
        return;
    for (struct user_counter *counter = meter->first_user, *next; counter; counter = next) {
        next = counter->next_in_order;
        free(counter);
    }
    pthread_mutex_destroy(&meter->lock);
    free(meter);
}

void mr_meter_pulse(struct mr_meter *meter)
{
    if (meter)
        atomic_fetch_add_explicit(&meter->activity, 1, memory_order_relaxed);
}

void mr_meter_advance(struct mr_meter *meter, uint64_t bytes)
{
    if (meter)
        atomic_fetch_add_explicit(&meter->done_bytes, bytes, memory_order_relaxed);
    mr_meter_pulse(meter);
}

bool mr_meter_screen_for_bar(struct mr_meter *meter)
{
    int was = SCREEN_FREE;
    return meter &&
           (atomic_compare_exchange_strong(&meter->screen, &was, SCREEN_BAR) || was == SCREEN_BAR);
}

bool mr_meter_screen_for_output(struct mr_meter *meter)
{
    return meter && atomic_exchange(&meter->screen, SCREEN_OUTPUT) == SCREEN_BAR;
}

/* Returns false for a NULL meter. */
static bool begin_report(struct mr_meter *meter)
{
    mr_meter_pulse(meter);
    if (meter)
        pthread_mutex_lock(&meter->lock);
    return meter != NULL;
}

void mr_meter_phase(struct mr_meter *meter, const char *name, uint64_t total_bytes)
{
    if (!begin_report(meter))
        return;
    meter->progress.phase = name;
    meter->progress.total_bytes = total_bytes;
    meter->done_bytes = 0;
    pthread_mutex_unlock(&meter->lock);
}

void mr_meter_status(struct mr_meter *meter, const char *text)
{
    if (!begin_report(meter))
        return;
    snprintf(meter->progress.status, sizeof meter->progress.status, "%s", text);
    pthread_mutex_unlock(&meter->lock);
}

void mr_meter_start_clocks(struct mr_meter *meter)
{
    meter->has_clocks = true;
}

struct mr_stopwatch mr_meter_stopwatch(struct mr_meter *meter, clockid_t clock)
{
    return (struct mr_stopwatch){clock, meter && meter->has_clocks ? mr_clock_seconds(clock) : 0};
}

void mr_meter_time(struct mr_meter *meter, const char *name, struct mr_stopwatch stopwatch)
{
    if (meter && meter->has_clocks)
        mr_meter_count(
            meter, name,
            (uint64_t)((mr_clock_seconds(stopwatch.clock) - stopwatch.start) * 1e6 + 0.5));
}

void mr_meter_count(struct mr_meter *meter, const char *name, uint64_t amount)
{
    if (!begin_report(meter))
        return;
    size_t i = 0;
    while (meter->counters[i].name && strcmp(meter->counters[i].name, name) != 0)
        i++;
    assert(i + 1 < MAX_TOOL_COUNTERS);
    meter->counters[i].name = name;
    meter->counters[i].value += amount;
    pthread_mutex_unlock(&meter->lock);
}

static struct user_counter *user_counter(struct mr_meter *meter, const char *group,
                                         const char *name, struct mr_error *err)
{
    size_t group_size = strlen(group) + 1, name_size = strlen(name) + 1;
    uint64_t hash = mr_hash(name, name_size, mr_hash(group, group_size, 0));
    struct user_counter **chain = &meter->chains[hash % USER_CHAINS];
    for (struct user_counter *counter = *chain; counter; counter = counter->next_in_chain)
        if (strcmp(counter->name, name) == 0 && strcmp(counter->group, group) == 0)
            return counter;

    if (meter->user_count == MR_MAX_USER_COUNTERS) {
        mr_error_set(err, MR_ERR_DATA, "counter %s is past the limit of %d different counters",
                     mr_quote(name, name_size - 1).text, MR_MAX_USER_COUNTERS);
        return NULL;
    }
    struct user_counter *counter = mr_alloc(1, sizeof *counter + group_size + name_size, err);
    if (!counter)
        return NULL;
    memcpy(counter->group, group, group_size);
    counter->name = memcpy(counter->group + group_size, name, name_size);
    counter->next_in_chain = *chain;
    *chain = *meter->after_last_user = counter;
    meter->after_last_user = &counter->next_in_order;
    meter->user_count++;
    return counter;
}

int mr_meter_count_user(struct mr_meter *meter, const char *group, const char *name, int64_t amount,
                        struct mr_error *err)
{
    if (!begin_report(meter))
        return 0;
    struct user_counter *counter = user_counter(meter, group, name, err);
    if (counter)
        counter->value += (uint64_t)amount;
    pthread_mutex_unlock(&meter->lock);
    return counter ? 0 : -1;
}

struct mr_progress mr_meter_progress(struct mr_meter *meter)
{
    if (!meter)
        return (struct mr_progress){0};
    pthread_mutex_lock(&meter->lock);
    struct mr_progress progress = meter->progress;
    progress.done_bytes = meter->done_bytes;
    progress.activity = meter->activity;
    pthread_mutex_unlock(&meter->lock);
    return progress;
}

void mr_meter_visit(struct mr_meter *meter, mr_counter_visitor *visit, void *context)
{
    if (!meter)
        return;
    pthread_mutex_lock(&meter->lock);
    for (size_t i = 0; meter->counters[i].name; i++)
        visit(context, MR_TOOL_COUNTERS, meter->counters[i].name,
              (int64_t)meter->counters[i].value);
    for (const struct user_counter *user = meter->first_user; user; user = user->next_in_order)
        visit(context, user->group, user->name, (int64_t)user->value);
    pthread_mutex_unlock(&meter->lock);
}
