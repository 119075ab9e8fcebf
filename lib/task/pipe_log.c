#include "task/pipe_log.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/io.h"

#define LONGEST_LINE_BYTES (64 * MR_KIB)

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t size = strlen(text); size > 0 && isspace((unsigned char)text[size - 1]);)
        text[--size] = '\0';
    return text;
}

static char *after_prefix(char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* GROUP,NAME,AMOUNT: 1, 0 if it is malformed, or -1. */
static int report_counter(const struct mr_user_config *config, char *text, struct mr_error *err)
{
    const char *group = strsep(&text, ",");
    const char *name = strsep(&text, ",");
    if (!text || (config->hadoop && isspace((unsigned char)*text)))
        return 0;
    char *end;
    errno = 0;
    long long amount = strtoll(text, &end, 10);
    if (end == text || *end != '\0' || errno != 0)
        return 0;
    return mr_meter_count_user(config->meter, group, name, amount, err) < 0 ? -1 : 1;
}

/* 1 if the line was for us, 0 if it belongs in the log, or -1. */
static int report(const struct mr_user_config *config, struct mr_slice line, struct mr_error *err)
{
    const char *prefix = config->reporter_prefix ? config->reporter_prefix : "reporter:";
    size_t skip = strlen(prefix);
    if (line.size < skip || memcmp(line.data, prefix, skip) != 0)
        return 0;
    char copy[4096];
    size_t size = mr_min(line.size - skip, sizeof copy - 1);
    memcpy(copy, line.data + skip, size);
    copy[size] = '\0';

    int result = 0;
    char *status = after_prefix(copy, "status:");
    char *counter = after_prefix(copy, "counter:");
    if (status) {
        mr_meter_status(config->meter, trim(status));
        result = 1;
    } else if (counter && size == line.size - skip) {
        result = report_counter(config, trim(counter), err);
    }
    return result == 0 && config->hadoop ? 1 : result;
}

static void pass_on(struct mr_pipe_log *log, const uint8_t *text, size_t size)
{
    struct mr_error ignored; /* a log that cannot be written is no reason to lose the job */
    if (size == 0)
        return;
    if (mr_write_all(STDERR_FILENO, text, size, "standard error", &ignored) < 0)
        mr_meter_count(log->config->meter, "lost_log_bytes", size);

    size_t added = mr_min(size, sizeof log->tail);
    size_t kept = mr_min(log->tail_size, sizeof log->tail - added);
    log->tail_cut |= kept + added < log->tail_size + size;
    memmove(log->tail, log->tail + log->tail_size - kept, kept);
    memcpy(log->tail + kept, text + size - added, added);
    log->tail_size = kept + added;
}

int mr_pipe_log_digest(struct mr_pipe_log *log, bool end, struct mr_error *err)
{
    struct mr_buffer *text = &log->text;
    if (text->size == 0)
        return 0;
    if (end && text->data[text->size - 1] != '\n' && mr_buffer_append(text, "\n", 1, err) < 0)
        return -1;
    size_t unsent = 0;
    size_t at = 0;
    for (const uint8_t *newline; (newline = memchr(text->data + at, '\n', text->size - at));) {
        struct mr_slice line = {text->data + at, (size_t)(newline - text->data) - at};
        int taken = log->mid_line ? 0 : report(log->config, line, err);
        if (taken < 0)
            return -1;
        log->mid_line = false;
        if (taken) {
            pass_on(log, text->data + unsent, at - unsent);
            unsent = at + line.size + 1;
        }
        at += line.size + 1;
    }
    if (text->size - at > LONGEST_LINE_BYTES) {
        log->mid_line = true;
        at = text->size;
    }
    pass_on(log, text->data + unsent, at - unsent);
    text->size -= at;
    memmove(text->data, text->data + at, text->size);
    return 0;
}

void mr_pipe_log_explain(const struct mr_pipe_log *log, struct mr_error *err)
{
    const char *line = log->tail;
    const char *end = log->tail + log->tail_size;
    const char *first_end = memchr(line, '\n', log->tail_size);
    if (log->tail_cut && first_end && first_end + 1 < end)
        line = first_end + 1;
    if (line < end)
        mr_error_append(err, "\nthe end of its standard error:");
    while (line < end) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        int size = (int)((newline ? newline : end) - line);
        mr_error_append(err, "\n  %.*s", size, line);
        line += size + 1;
    }
}
