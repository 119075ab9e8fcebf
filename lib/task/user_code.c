#include "task/user_code.h"

#include "base/memory.h"
#include "plugin/loader.h"
#include "task/exec.h"
#include "task/plugin.h"
#include "task/user_stage.h"

static const char *command_of(const char *spec)
{
    return strncmp(spec, "exec:", 5) == 0 ? spec + 5 : NULL;
}

bool mr_is_user_code(const char *spec)
{
    return command_of(spec) || mr_plugin_path(spec);
}

bool mr_user_code_is_threaded(const char *spec)
{
    const char *path = mr_plugin_path(spec);
    struct mrkit_plugin code;
    struct mr_error ignored; /* the task that needs it will say why it cannot be loaded */
    return path && mr_plugin_load(path, &code, &ignored) == 0 && code.flags & MRKIT_THREAD_SAFE;
}

struct mr_sink *mr_user_mapper_open(const char *spec, const struct mr_user_config *config,
                                    struct mr_sink *next, struct mr_error *err)
{
    if (command_of(spec))
        return mr_exec_open(command_of(spec), config, next, err);
    return mr_user_stage_open(spec, MRKIT_MAP, config, next, err);
}

struct mr_sink *mr_user_combiner_open(const char *spec, const struct mr_user_config *config,
                                      struct mr_sink *next, struct mr_error *err)
{
    return mr_user_stage_open(spec, MRKIT_COMBINE, config, next, err);
}

static int discard(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    (void)sink, (void)batch, (void)err;
    return 0;
}

static int reduce_by_command(const char *command, const struct mr_user_config *config,
                             struct mr_group_reader groups, struct mr_sink *sink,
                             struct mr_error *err)
{
    struct mr_sink nowhere = {&(const struct mr_sink_ops){.write = discard}};
    struct mr_batch batch;
    const bool *starts;
    ssize_t count = groups.next(groups.context, &batch, &starts, err);
    if (count < 0)
        return -1;
    struct mr_sink *stage =
        mr_exec_open(command, config, count == 0 && config->hadoop ? &nowhere : sink, err);
    if (!stage)
        return -1;
    while (count > 0)
        count = mr_sink_write(stage, &batch, err) < 0
                    ? -1
                    : groups.next(groups.context, &batch, &starts, err);
    int result = count < 0 ? -1 : mr_sink_finish(stage, err);
    mr_sink_close(stage);
    return result;
}

int mr_user_reduce(const char *spec, const struct mr_user_config *config, bool combining,
                   struct mr_group_reader groups, struct mr_sink *sink, struct mr_error *err)
{
    if (command_of(spec))
        return reduce_by_command(command_of(spec), config, groups, sink, err);
    struct mr_plugin *plugin = mr_plugin_open(
        mr_plugin_path(spec), combining ? MRKIT_COMBINE : MRKIT_REDUCE, config, sink, err);
    if (!plugin)
        return -1;
    int result = mr_plugin_reduce(plugin, groups, err) < 0 ? -1 : mr_plugin_finish(plugin, err);
    mr_plugin_close(plugin);
    return result;
}

struct partitioner {
    struct mr_sink sink;
    struct mr_plugin *plugin;
    uint32_t part_count;
    struct mr_part_writer writer;
};

static int partition(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct partitioner *p = (struct partitioner *)sink;
    uint32_t parts[MR_BATCH_RECORDS];
    if (mr_plugin_partition(p->plugin, batch, p->part_count, parts, err) < 0)
        return -1;
    return p->writer.write(p->writer.context, batch, parts, err);
}

static int finish_partitioner(struct mr_sink *sink, struct mr_error *err)
{
    return mr_plugin_finish(((struct partitioner *)sink)->plugin, err);
}

static void close_partitioner(struct mr_sink *sink)
{
    mr_plugin_close(((struct partitioner *)sink)->plugin);
    free(sink);
}

struct mr_sink *mr_user_partitioner_open(const char *spec, const struct mr_user_config *config,
                                         uint32_t part_count, struct mr_part_writer writer,
                                         struct mr_error *err)
{
    static const struct mr_sink_ops ops = {
        .write = partition, .finish = finish_partitioner, .close = close_partitioner};
    if (command_of(spec))
        return mr_exec_partitioner_open(command_of(spec), config, part_count, writer, err);
    struct partitioner *p = mr_alloc(1, sizeof *p, err);
    if (!p)
        return NULL;
    *p = (struct partitioner){.sink = {&ops}, .part_count = part_count, .writer = writer};
    p->plugin = mr_plugin_open(mr_plugin_path(spec), MRKIT_PARTITION, config, NULL, err);
    if (p->plugin)
        return &p->sink;
    free(p);
    return NULL;
}

struct key_coder {
    struct mr_key_coder public;
    struct mr_user_config config;
    const char *path;
};

static void *open_coder(const struct mr_key_coder *public, struct mr_error *err)
{
    const struct key_coder *coder = (const struct key_coder *)public;
    return mr_plugin_open(coder->path, MRKIT_ENCODE_KEY, &coder->config, NULL, err);
}

static int encode_key(void *plugin, struct mr_slice key, struct mr_buffer *code,
                      struct mr_error *err)
{
    return mr_plugin_encode_key(plugin, key, code, err);
}

static void close_coder(void *plugin)
{
    mr_plugin_close(plugin);
}

struct mr_key_coder *mr_user_key_coder_new(const char *path, const struct mr_user_config *config,
                                           struct mr_error *err)
{
    struct key_coder *coder = mr_alloc(1, sizeof *coder, err);
    if (!coder)
        return NULL;
    coder->path = mr_plugin_path(path) ? mr_plugin_path(path) : path;
    if (config)
        coder->config = *config;
    /* Tasks may reach the same file by different paths. */
    const char *slash = strrchr(coder->path, '/');
    coder->public =
        (struct mr_key_coder){slash ? slash + 1 : coder->path, open_coder, encode_key, close_coder};
    return &coder->public;
}
