/* Emitting is the hot path. It fills a batch, and copies only bytes that are not part of the record
 * being mapped. The first failure is latched, so a plugin that ignores a result cannot hide it.
 */
#include "task/plugin.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/simd.h"
#include "plugin/loader.h"
#include "record/emitter.h"

#define COPY_BYTES (64 * MR_KIB)

enum { TALLIES = 16 };

/* A counter kept here until the end, since the meter takes a lock. */
struct tally {
    char *group;
    char *name;
    int64_t amount;
};

struct mr_plugin {
    struct mrkit_task task;
    struct mrkit_plugin code;
    const char *path;
    const struct mr_user_config *config;
    bool needs_cleanup;
    bool failed;

    struct mr_batch input;
    size_t index;           /* of the record being mapped, or of the next value */
    struct mr_slice stable; /* bytes that outlive the batch being filled */
    struct mr_group_reader groups;
    const bool *starts;
    bool group_begun; /* its first value has been given */
    bool input_ended;
    struct mr_slice current_key;
    struct mr_buffer group_key;
    struct mr_buffer *key_code;

    struct mr_sink *output;
    size_t pending;
    struct mr_buffer copies;
    struct mr_record records[MR_BATCH_RECORDS];

    struct tally tallies[TALLIES];
    size_t tally_count;
    struct mr_error error;
};

static const char *const role_names[] = {
    [MRKIT_MAP] = "map",
    [MRKIT_COMBINE] = "combine",
    [MRKIT_REDUCE] = "reduce",
    [MRKIT_PARTITION] = "partition",
    [MRKIT_ENCODE_KEY] = "encode_key",
};

static struct mr_plugin *plugin_of(struct mrkit_task *task)
{
    return MR_CONTAINER_OF(task, struct mr_plugin, task);
}

static struct mrkit_bytes bytes_of(struct mr_slice slice)
{
    return (struct mrkit_bytes){(const char *)slice.data, slice.size};
}

/* For a call that reports into plugin->error. */
static int latch(struct mr_plugin *plugin, int result)
{
    plugin->failed |= result < 0;
    return result;
}

static int fail(struct mrkit_task *task, const char *format, ...) MR_PRINTF(2, 3);
static int fail(struct mrkit_task *task, const char *format, ...)
{
    struct mr_plugin *plugin = plugin_of(task);
    if (plugin->failed)
        return -1;
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    return latch(plugin, mr_fail(&plugin->error, MR_ERR_USER_CODE, "%s: %s", plugin->path, text));
}

static int flush(struct mr_plugin *plugin)
{
    struct mr_batch batch = {.records = plugin->records, .count = plugin->pending};
    plugin->pending = 0;
    plugin->copies.size = 0;
    if (plugin->failed)
        return -1;
    return batch.count ? latch(plugin, mr_sink_write(plugin->output, &batch, &plugin->error)) : 0;
}

static MR_NOINLINE int make_room(struct mr_plugin *plugin, size_t key_size, size_t value_size)
{
    if (key_size > MR_MAX_RECORD_BYTES || value_size > MR_MAX_RECORD_BYTES - key_size)
        return fail(&plugin->task, "it emitted a record longer than 1.5 GiB");
    if (flush(plugin) < 0)
        return -1;
    size_t size = mr_max(key_size + value_size, COPY_BYTES);
    return latch(plugin, mr_buffer_reserve(&plugin->copies, size, &plugin->error));
}

static MR_ALWAYS_INLINE bool is_stable(const struct mr_plugin *plugin, const void *data,
                                       size_t size)
{
    uintptr_t offset = (uintptr_t)data - (uintptr_t)plugin->stable.data;
    return offset < plugin->stable.size && size <= plugin->stable.size - offset;
}

/* The plugin's own bytes have no slack, so only the group's key can be copied in whole vectors. */
static MR_ALWAYS_INLINE struct mr_slice hold(struct mr_plugin *plugin, const uint8_t *data,
                                             size_t size)
{
    if (is_stable(plugin, data, size))
        return (struct mr_slice){data, size};
    uint8_t *copy = plugin->copies.data + plugin->copies.size;
    plugin->copies.size += size;
    if (size > 0 && data == plugin->group_key.data && size <= plugin->group_key.size) {
        mr_copy_short(copy, data, size);
    } else if (size > 3) {
        memcpy(copy, data, size);
    } else if (size > 0) {
        copy[0] = data[0];
        copy[size / 2] = data[size / 2];
        copy[size - 1] = data[size - 1];
    }
    return (struct mr_slice){copy, size};
}

static MR_NOINLINE int emit_any(struct mr_plugin *plugin, const void *key, size_t key_size,
                                const void *value, size_t value_size)
{
    size_t room = plugin->copies.capacity - plugin->copies.size;
    if (MR_UNLIKELY(plugin->pending == MR_BATCH_RECORDS || key_size >= room ||
                    value_size >= room - key_size || plugin->failed) &&
        make_room(plugin, key_size, value_size) < 0)
        return -1;
    struct mr_record *record = &plugin->records[plugin->pending++];
    record->key = hold(plugin, key, key_size);
    record->value = hold(plugin, value, value_size);
    return 0;
}

/* Counting, which emits a piece of the input and "1", calls nothing and copies nothing. */
static int emit(struct mrkit_task *task, const void *key, size_t key_size, const void *value,
                size_t value_size)
{
    struct mr_plugin *plugin = plugin_of(task);
    if (value_size != 1 || *(const char *)value != '1' || !is_stable(plugin, key, key_size) ||
        plugin->pending == MR_BATCH_RECORDS || plugin->failed)
        return emit_any(plugin, key, key_size, value, value_size);
    plugin->records[plugin->pending++] = (struct mr_record){{key, key_size}, MR_ONE_SLICE};
    return 0;
}

static int refuse_emit(struct mrkit_task *task, const void *key, size_t key_size, const void *value,
                       size_t value_size)
{
    (void)key, (void)key_size, (void)value, (void)value_size;
    return fail(task, "it cannot emit while it serves to %s", role_names[task->role]);
}

/* Makes `index` point at a record; false at the end of the input or after a failure. */
static MR_NOINLINE bool refill(struct mr_plugin *plugin)
{
    if (plugin->input_ended || plugin->failed)
        return false;
    ssize_t count = plugin->groups.next(plugin->groups.context, &plugin->input, &plugin->starts,
                                        &plugin->error);
    plugin->index = 0;
    plugin->input.count = count > 0 ? (size_t)count : 0;
    plugin->input_ended = count <= 0;
    plugin->failed = count < 0;
    plugin->current_key = mr_buffer_slice(&plugin->group_key);
    return count > 0;
}

static MR_ALWAYS_INLINE int give_value(struct mr_plugin *plugin, struct mrkit_bytes *value)
{
    if (plugin->starts[plugin->index] && plugin->group_begun)
        return 0;
    const struct mr_record *record = &plugin->input.records[plugin->index++];
    plugin->group_begun = true;
    plugin->current_key = record->key;
    *value = bytes_of(record->value);
    return 1;
}

static MR_NOINLINE int give_value_of_next_batch(struct mr_plugin *plugin, struct mrkit_bytes *value)
{
    return refill(plugin) ? give_value(plugin, value) : 0;
}

/* Its only call is a tail call, so it saves no registers. */
static int next_value(struct mrkit_task *task, struct mrkit_bytes *value)
{
    struct mr_plugin *plugin = plugin_of(task);
    return MR_LIKELY(plugin->index < plugin->input.count) ? give_value(plugin, value)
                                                          : give_value_of_next_batch(plugin, value);
}

static int refuse_next_value(struct mrkit_task *task, struct mrkit_bytes *value)
{
    (void)value;
    fail(task, "next_value is only for combine and reduce");
    return 0;
}

static struct mrkit_bytes current_key(struct mrkit_task *task)
{
    return bytes_of(plugin_of(task)->current_key);
}

static int append_code(struct mrkit_task *task, const void *bytes, size_t size)
{
    struct mr_plugin *plugin = plugin_of(task);
    if (!plugin->key_code || plugin->failed)
        return fail(task, "append_code is only for encode_key");
    return size ? latch(plugin, mr_buffer_append(plugin->key_code, bytes, size, &plugin->error))
                : 0;
}

static int count(struct mrkit_task *task, const char *group, const char *name, int64_t amount)
{
    struct mr_plugin *plugin = plugin_of(task);
    if (plugin->failed)
        return -1;
    for (size_t i = 0; i < plugin->tally_count; i++) {
        struct tally *tally = &plugin->tallies[i];
        if (strcmp(tally->name, name) == 0 && strcmp(tally->group, group) == 0)
            return __builtin_add_overflow(tally->amount, amount, &tally->amount)
                       ? fail(task, "the counter %s overflowed", name)
                       : 0;
    }
    if (plugin->tally_count < TALLIES) {
        struct tally *tally = &plugin->tallies[plugin->tally_count++];
        tally->group = mr_format(&plugin->error, "%s", group);
        tally->name = mr_format(&plugin->error, "%s", name);
        if (!tally->group || !tally->name)
            return latch(plugin, -1);
    }
    return latch(plugin,
                 mr_meter_count_user(plugin->config->meter, group, name, amount, &plugin->error));
}

static void status(struct mrkit_task *task, const char *text)
{
    mr_meter_status(plugin_of(task)->config->meter, text);
}

static const char *setting(struct mrkit_task *task, const char *name)
{
    const struct mr_user_config *config = plugin_of(task)->config;
    size_t size = strlen(name);
    for (size_t i = config->setting_count; i-- > 0;)
        if (strncmp(config->settings[i], name, size) == 0 && config->settings[i][size] == '=')
            return config->settings[i] + size + 1;
    return NULL;
}

static const char *input_file(struct mrkit_task *task)
{
    struct mr_plugin *plugin = plugin_of(task);
    struct mr_source *origin = plugin->input.origin;
    if (plugin->config->input_file || task->role != MRKIT_MAP || !origin || !origin->ops->locate)
        return plugin->config->input_file;
    return origin->ops->locate(origin, 0).file;
}

/* Turns what one of the plugin's functions returned into 0, or -1 with `err` set. */
static int outcome(struct mr_plugin *plugin, const char *function, int result, struct mr_error *err)
{
    if (MR_LIKELY(result == 0 && !plugin->failed))
        return 0;
    fail(&plugin->task, "its %s function returned %d", function, result);
    *err = plugin->error;
    return -1;
}

static int blame(struct mr_plugin *plugin, const struct mr_batch *batch, size_t index, int result,
                 struct mr_error *err)
{
    outcome(plugin, role_names[plugin->task.role], result, err);
    return err->kind == MR_ERR_USER_CODE ? mr_batch_blame(batch, index, err) : -1;
}

static int start(struct mr_plugin *plugin, struct mr_error *err)
{
    const struct mrkit_plugin *code = &plugin->code;
    if (mr_plugin_load(plugin->path, &plugin->code, err) < 0)
        return -1;
    const bool has[] = {
        [MRKIT_MAP] = code->map != NULL,
        [MRKIT_COMBINE] = code->combine != NULL,
        [MRKIT_REDUCE] = code->reduce != NULL,
        [MRKIT_PARTITION] = code->partition != NULL,
        [MRKIT_ENCODE_KEY] = code->encode_key != NULL,
    };
    if (!has[plugin->task.role])
        return mr_fail(err, MR_ERR_USAGE, "%s: the plugin has no %s function", plugin->path,
                       role_names[plugin->task.role]);
    int result = code->setup ? code->setup(&plugin->task) : 0;
    plugin->needs_cleanup = result == 0 && code->cleanup;
    return outcome(plugin, "setup", result, err);
}

struct mr_plugin *mr_plugin_open(const char *path, enum mrkit_role role,
                                 const struct mr_user_config *config, struct mr_sink *output,
                                 struct mr_error *err)
{
    struct mr_plugin *plugin = mr_alloc(1, sizeof *plugin, err);
    if (!plugin)
        return NULL;
    plugin->task = (struct mrkit_task){
        .size = sizeof plugin->task,
        .role = role,
        .emit = output ? emit : refuse_emit,
        .next_value = refuse_next_value,
        .current_key = current_key,
        .append_code = append_code,
        .count = count,
        .status = status,
        .setting = setting,
        .input_file = input_file,
        .fail = fail,
    };
    plugin->path = path;
    plugin->config = config;
    plugin->output = output;
    plugin->current_key = MR_EMPTY_SLICE;
    if (start(plugin, err) == 0)
        return plugin;
    mr_plugin_close(plugin);
    return NULL;
}

bool mr_plugin_is_thread_safe(const struct mr_plugin *plugin)
{
    return plugin->code.flags & MRKIT_THREAD_SAFE;
}

int mr_plugin_map(struct mr_plugin *plugin, const struct mr_batch *batch, struct mr_error *err)
{
    int result = 0;
    size_t i = 0;
    plugin->input = *batch;
    for (; i < batch->count; i++) {
        const struct mr_record *record = &batch->records[i];
        plugin->stable = record->key.size >= record->value.size ? record->key : record->value;
        result = plugin->code.map(&plugin->task, bytes_of(record->key), bytes_of(record->value));
        if (MR_UNLIKELY(result != 0 || plugin->failed))
            break;
    }
    plugin->input = (struct mr_batch){0};
    plugin->stable = MR_EMPTY_SLICE;
    if (i < batch->count)
        return blame(plugin, batch, i, result, err);
    return outcome(plugin, "map", flush(plugin), err);
}

static int reduce_group(struct mr_plugin *plugin, struct mr_error *err)
{
    struct mrkit_task *task = &plugin->task;
    struct mr_slice key = plugin->input.records[plugin->index].key;
    plugin->group_key.size = 0;
    if (mr_buffer_reserve(&plugin->group_key, key.size, err) < 0)
        return -1;
    mr_copy_short(plugin->group_key.data, key.data, key.size);
    plugin->group_key.size = key.size;
    key.data = plugin->group_key.data;
    plugin->current_key = key;
    plugin->group_begun = false;
    int result = task->role == MRKIT_COMBINE ? plugin->code.combine(task, bytes_of(key))
                                             : plugin->code.reduce(task, bytes_of(key));
    if (outcome(plugin, role_names[task->role], result, err) < 0) {
        if (err->kind == MR_ERR_USER_CODE)
            mr_error_prepend(err, "key %s: ", mr_quote(key.data, key.size).text);
        return -1;
    }
    for (struct mrkit_bytes unread; next_value(task, &unread);)
        continue;
    return 0;
}

int mr_plugin_reduce(struct mr_plugin *plugin, struct mr_group_reader groups, struct mr_error *err)
{
    int result = 0;
    plugin->groups = groups;
    plugin->input_ended = false;
    plugin->task.next_value = next_value;
    while (result == 0 && (plugin->index < plugin->input.count || refill(plugin)))
        result = reduce_group(plugin, err);
    plugin->task.next_value = refuse_next_value;
    return result < 0 ? -1 : outcome(plugin, "reduce", flush(plugin), err);
}

int mr_plugin_partition(struct mr_plugin *plugin, const struct mr_batch *batch, uint32_t part_count,
                        uint32_t *parts, struct mr_error *err)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct mr_record *record = &batch->records[i];
        parts[i] = UINT32_MAX;
        int result = plugin->code.partition(&plugin->task, bytes_of(record->key),
                                            bytes_of(record->value), part_count, &parts[i]);
        if (result == 0 && parts[i] >= part_count)
            fail(&plugin->task, "it chose part %u, but the parts are 0 to %u", parts[i],
                 part_count - 1);
        if (result != 0 || plugin->failed)
            return blame(plugin, batch, i, result, err);
    }
    return 0;
}

int mr_plugin_encode_key(struct mr_plugin *plugin, struct mr_slice key, struct mr_buffer *code,
                         struct mr_error *err)
{
    plugin->key_code = code;
    int result = plugin->code.encode_key(&plugin->task, bytes_of(key));
    plugin->key_code = NULL;
    result = outcome(plugin, "encode_key", result, err);
    plugin->failed = false; /* a sort goes on after a misread sample */
    return result;
}

int mr_plugin_finish(struct mr_plugin *plugin, struct mr_error *err)
{
    int result = plugin->needs_cleanup ? plugin->code.cleanup(&plugin->task) : 0;
    plugin->needs_cleanup = false;
    if (outcome(plugin, "cleanup", result ? result : flush(plugin), err) < 0)
        return -1;
    for (size_t i = 0; i < plugin->tally_count; i++) {
        struct tally *tally = &plugin->tallies[i];
        if (mr_meter_count_user(plugin->config->meter, tally->group, tally->name, tally->amount,
                                err) < 0)
            return -1;
        tally->amount = 0;
    }
    return 0;
}

void mr_plugin_close(struct mr_plugin *plugin)
{
    if (!plugin)
        return;
    plugin->failed = true;
    if (plugin->needs_cleanup)
        plugin->code.cleanup(&plugin->task);
    for (size_t i = 0; i < plugin->tally_count; i++) {
        free(plugin->tallies[i].group);
        free(plugin->tallies[i].name);
    }
    mr_buffer_free(&plugin->copies);
    mr_buffer_free(&plugin->group_key);
    free(plugin);
}
