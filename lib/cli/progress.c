#include "cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/units.h"
#include "os/io.h"
#include "os/threads.h"

enum { TICKS_A_SECOND = 4, TICKS_A_REPORT = 2, BAR_CELLS = 20 };

struct mr_monitor {
    const char *tool;
    struct mr_meter *meter;
    bool bar;
    int report_fd;
    pthread_t thread;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    bool stopping, drawn;
    struct mr_progress reported;
    const char *phase;
    double phase_start;
};

int mr_report_line(int fd, const char *const *fields, size_t count, struct mr_error *err)
{
    char line[8192];
    size_t used = 0;
    for (size_t i = 0; i < count && used < sizeof line; i++) {
        for (const char *at = fields[i]; *at && used + 1 < sizeof line; at++)
            line[used++] = (char)(*at == '\t' || *at == '\n' ? ' ' : *at);
        line[used++] = '\t';
    }
    line[mr_max(used, 1) - 1] = '\n';
    return mr_append_all(fd, line, used, "MRKIT_REPORT", err);
}

static void report(struct mr_monitor *monitor, const struct mr_progress *now)
{
    if (monitor->report_fd < 0 || now->activity == monitor->reported.activity)
        return;
    char done[24], total[24];
    snprintf(done, sizeof done, "%" PRIu64, now->done_bytes);
    snprintf(total, sizeof total, "%" PRIu64, now->total_bytes);
    const char *fields[] = {"progress", monitor->tool, now->phase ? now->phase : "", done, total};
    const char *status[] = {"status", monitor->tool, now->status};
    struct mr_error ignored; /* the next tick tries again */
    if (mr_report_line(monitor->report_fd, fields, MR_COUNT_OF(fields), &ignored) < 0 ||
        (strcmp(now->status, monitor->reported.status) != 0 &&
         mr_report_line(monitor->report_fd, status, MR_COUNT_OF(status), &ignored) < 0))
        return;
    monitor->reported = *now;
}

static void draw(struct mr_monitor *monitor, const struct mr_progress *now, double seconds)
{
    char line[160];
    double rate = (double)now->done_bytes / seconds;
    struct mr_label done = mr_size_label(now->done_bytes), speed = mr_size_label((uint64_t)rate);
    if (now->total_bytes >= now->done_bytes) {
        double fraction = (double)now->done_bytes / (double)now->total_bytes;
        char cells[BAR_CELLS + 1] = {0};
        memset(cells, '#', (size_t)(fraction * BAR_CELLS));
        double left = (double)(now->total_bytes - now->done_bytes) / rate;
        snprintf(line, sizeof line, "%s: %s [%-*s] %3.0f%% %s %s/s, %s left", monitor->tool,
                 monitor->phase, BAR_CELLS, cells, fraction * 100, done.text, speed.text,
                 mr_time_label(left).text);
    } else {
        snprintf(line, sizeof line, "%s: %s %s %s/s", monitor->tool, monitor->phase, done.text,
                 speed.text);
    }
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    fprintf(stderr, "\r%.*s\033[K\r", window.ws_col > 0 ? window.ws_col - 1 : 79, line);
    monitor->drawn = true;
}

static void erase(struct mr_monitor *monitor)
{
    if (monitor->drawn)
        fputs("\r\033[K", stderr);
    monitor->drawn = false;
}

static void tick(struct mr_monitor *monitor, unsigned ticks)
{
    struct mr_progress now = mr_meter_progress(monitor->meter);
    if (ticks % TICKS_A_REPORT == 0)
        report(monitor, &now);

    const char *phase = now.phase ? now.phase : "reading";
    double time = mr_monotonic_seconds();
    if (phase != monitor->phase)
        monitor->phase_start = time - 1.0 / TICKS_A_SECOND;
    monitor->phase = phase;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    bool in_background = foreground > 0 && foreground != getpgrp();
    if (monitor->bar && ticks >= TICKS_A_SECOND && now.done_bytes > 0 && !in_background &&
        mr_meter_screen_for_bar(monitor->meter))
        draw(monitor, &now, time - monitor->phase_start);
}

static void *watch(void *context)
{
    struct mr_monitor *monitor = context;
    pthread_mutex_lock(&monitor->lock);
    for (unsigned ticks = 1; !monitor->stopping; ticks++) {
        double due = mr_monotonic_seconds() + 1.0 / TICKS_A_SECOND;
        struct timespec until = {(time_t)due, (long)((due - (double)(time_t)due) * 1e9)};
        if (pthread_cond_timedwait(&monitor->wake, &monitor->lock, &until) != 0)
            tick(monitor, ticks);
    }
    erase(monitor);
    pthread_mutex_unlock(&monitor->lock);
    return NULL;
}

struct mr_monitor *mr_monitor_start(const char *tool, struct mr_meter *meter, bool bar,
                                    int report_fd, struct mr_error *err)
{
    struct mr_monitor *monitor = mr_alloc(1, sizeof *monitor, err);
    if (!monitor)
        return NULL;
    *monitor =
        (struct mr_monitor){.tool = tool, .meter = meter, .bar = bar, .report_fd = report_fd};
    pthread_mutex_init(&monitor->lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&monitor->wake, &attributes);
    pthread_condattr_destroy(&attributes);
    if (mr_thread_start(&monitor->thread, watch, monitor, err) < 0) {
        free(monitor);
        return NULL;
    }
    return monitor;
}

void mr_monitor_clear(struct mr_monitor *monitor)
{
    if (!monitor)
        return;
    pthread_mutex_lock(&monitor->lock);
    erase(monitor);
    pthread_mutex_unlock(&monitor->lock);
}

void mr_monitor_stop(struct mr_monitor *monitor)
{
    if (!monitor)
        return;
    pthread_mutex_lock(&monitor->lock);
    monitor->stopping = true;
    pthread_cond_signal(&monitor->wake);
    pthread_mutex_unlock(&monitor->lock);
    pthread_join(monitor->thread, NULL);

    struct mr_progress now = mr_meter_progress(monitor->meter);
    report(monitor, &now);
    free(monitor);
}
