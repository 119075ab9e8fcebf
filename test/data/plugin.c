/* A plugin with every function. Settings switch its faults on. */
#include <mrkit_plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct state {
    const char *poison;
    const char *mode;
    long lines;
};

static int is(struct mrkit_bytes bytes, const char *text)
{
    return text && strlen(text) == bytes.size && memcmp(bytes.data, text, bytes.size) == 0;
}

static int in_mode(const struct mrkit_task *task, const char *mode)
{
    return strcmp(((const struct state *)task->state)->mode, mode) == 0;
}

static int emit_number(struct mrkit_task *task, struct mrkit_bytes key, long number)
{
    char text[24];
    int size = snprintf(text, sizeof text, "%ld", number);
    return task->emit(task, key.data, key.size, text, (size_t)size);
}

static int setup(struct mrkit_task *task)
{
    const char *mode = task->setting(task, "mode");
    if (mode && strcmp(mode, "bad-setup") == 0)
        return 7;
    struct state *state = malloc(sizeof *state);
    if (!state)
        return task->fail(task, "out of memory");
    *state = (struct state){task->setting(task, "poison"), mode ? mode : "", 0};
    task->state = state;
    task->status(task, "ready");
    return 0;
}

static int map(struct mrkit_task *task, struct mrkit_bytes line, struct mrkit_bytes value)
{
    struct state *state = task->state;
    (void)value;
    state->lines++;
    if (is(line, state->poison))
        task->fail(task, "poisoned by %s", state->poison); /* and carries on */
    if (in_mode(task, "files"))
        return task->emit(task, line.data, line.size, task->input_file(task),
                          strlen(task->input_file(task)));
    for (size_t at = 0, start = 0; at <= line.size; at++) {
        if (at < line.size && line.data[at] != ' ')
            continue;
        if (at > start && task->emit(task, line.data + start, at - start, "1", 1) != 0)
            return -1;
        start = at + 1;
    }
    return task->count(task, "test", "lines", 1);
}

static int sum(struct mrkit_task *task, struct mrkit_bytes key)
{
    long total = 0;
    struct mrkit_bytes value;
    while (task->next_value(task, &value)) {
        long number = 0;
        for (size_t i = 0; i < value.size; i++)
            number = 10 * number + (value.data[i] - '0');
        total += number;
    }
    return emit_number(task, key, total);
}

static int reduce(struct mrkit_task *task, struct mrkit_bytes key)
{
    struct mrkit_bytes value;
    if (is(key, ((struct state *)task->state)->poison))
        return 3;
    if (in_mode(task, "keys"))
        return task->emit(task, key.data, key.size, NULL, 0);
    if (!in_mode(task, "second"))
        return sum(task, key);
    for (int taken = 0; taken < 2; taken++)
        if (!task->next_value(task, &value))
            return 0;
    key = task->current_key(task);
    return task->emit(task, key.data, key.size, value.data, value.size);
}

static int partition(struct mrkit_task *task, struct mrkit_bytes key, struct mrkit_bytes value,
                     uint32_t part_count, uint32_t *part)
{
    (void)value;
    *part = in_mode(task, "wild") ? part_count : (uint32_t)(key.size % part_count);
    return 0;
}

/* By the key spelt backwards. */
static int encode_key(struct mrkit_task *task, struct mrkit_bytes key)
{
    while (key.size > 0)
        if (task->append_code(task, &key.data[--key.size], 1) != 0)
            return -1;
    return 0;
}

static int cleanup(struct mrkit_task *task)
{
    struct state *state = task->state;
    int result = in_mode(task, "total")
                     ? emit_number(task, (struct mrkit_bytes){"(lines)", 7}, state->lines)
                     : 0;
    free(state);
    return result;
}

#ifndef FLAGS
#define FLAGS 0
#endif

const struct mrkit_plugin mrkit_plugin = {
    MRKIT_PLUGIN_HEAD,  .flags = FLAGS,   .setup = setup,         .map = map,
    .combine = sum,     .reduce = reduce, .partition = partition, .encode_key = encode_key,
    .cleanup = cleanup,
};
