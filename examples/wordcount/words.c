/* A word count as a plugin.
 *
 *     cc -O2 -shared -fPIC $(pkg-config --cflags mrkit) -o words.so words.c
 *     mr-run --map plugin:./words.so --combine plugin:./words.so --reduce plugin:./words.so corpus/
 */
#include <stdbool.h>
#include <stdint.h>

#include <mrkit_plugin.h>

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static int map(struct mrkit_task *task, struct mrkit_bytes line, struct mrkit_bytes value)
{
    (void)value;
    for (size_t at = 0; at < line.size; at++) {
        size_t start = at;
        while (at < line.size && !is_space(line.data[at]))
            at++;
        if (at > start && task->emit(task, line.data + start, at - start, "1", 1) < 0)
            return -1;
    }
    return 0;
}

static int add_up(struct mrkit_task *task, struct mrkit_bytes word)
{
    uint64_t total = 0;
    struct mrkit_bytes value;
    int more;
    while ((more = task->next_value(task, &value)) > 0) {
        uint64_t count = 0;
        for (size_t i = 0; i < value.size; i++) {
            if (value.data[i] < '0' || value.data[i] > '9')
                return task->fail(task, "'%.*s' is not a count", (int)value.size, value.data);
            count = count * 10 + (uint64_t)(value.data[i] - '0');
        }
        total += count;
    }
    if (more < 0)
        return -1;
    char digits[20]; /* snprintf would take as long as all the adding */
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + total % 10);
    while ((total /= 10) > 0);
    return task->emit(task, word.data, word.size, digits + first, sizeof digits - first);
}

const struct mrkit_plugin mrkit_plugin = {
    MRKIT_PLUGIN_HEAD, .flags = MRKIT_THREAD_SAFE, .map = map, .combine = add_up, .reduce = add_up,
};
