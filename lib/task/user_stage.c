/* The stages in front of a sink that hold a plugin or a combiner's table. Both kinds are cloned in
 * the same way, when the plugin allows it: a new instance in front of a clone of the next sink.
 */
#include "task/user_stage.h"

#include "base/memory.h"
#include "record/stage.h"
#include "task/gather.h"
#include "task/plugin.h"

struct stage {
    struct mr_stage base;
    const char *spec;
    enum mrkit_role role;
    const struct mr_user_config *config;
    struct mr_plugin *plugin; /* NULL for a combiner that is a command */
    struct mr_gather *gather; /* NULL for a mapper */
    struct mr_sink counter;   /* stands in front of the next sink for a combiner */
    uint64_t combined_in;
    uint64_t combined_out;
};

static int count_output(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct stage *stage = MR_CONTAINER_OF(sink, struct stage, counter);
    stage->combined_out += batch->count;
    return mr_sink_write(stage->base.out.sink, batch, err);
}

static int combine(struct stage *stage, struct mr_error *err)
{
    size_t records = mr_gather_record_count(stage->gather);
    if (records == 0)
        return 0;
    stage->combined_in += records;
    struct mr_group_reader groups = mr_gather_groups(stage->gather);
    struct mr_user_config config = *stage->config;
    config.keys_only = false;
    config.quoted_rows = false;
    int result = stage->plugin
                     ? mr_plugin_reduce(stage->plugin, groups, err)
                     : mr_user_reduce(stage->spec, &config, true, groups, &stage->counter, err);
    mr_gather_clear(stage->gather);
    return result;
}

static int gather_batch(struct stage *stage, const struct mr_batch *batch, struct mr_error *err)
{
    for (size_t done = 0; done < batch->count;) {
        ssize_t added =
            mr_gather_add(stage->gather, batch->records + done, batch->count - done, err);
        if (added < 0)
            return -1;
        done += (size_t)added;
        if (done == batch->count)
            break;
        if (mr_gather_record_count(stage->gather) > 0) {
            if (combine(stage, err) < 0)
                return -1;
            continue;
        }
        /* Too large even for the empty table; and a combiner need not run at all. */
        struct mr_batch alone = {.records = batch->records + done++, .count = 1};
        if (mr_sink_write(stage->base.out.sink, &alone, err) < 0)
            return -1;
    }
    return 0;
}

static int write_batch(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct stage *stage = (struct stage *)sink;
    return stage->gather ? gather_batch(stage, batch, err)
                         : mr_plugin_map(stage->plugin, batch, err);
}

static int unload(struct mr_sink *sink, struct mr_error *err)
{
    return combine((struct stage *)sink, err);
}

static int finish(struct mr_sink *sink, struct mr_error *err)
{
    struct stage *stage = (struct stage *)sink;
    if (stage->gather && combine(stage, err) < 0)
        return -1;
    if (stage->plugin && mr_plugin_finish(stage->plugin, err) < 0)
        return -1;
    if (stage->gather) {
        mr_meter_count(stage->config->meter, "combine_input_records", stage->combined_in);
        mr_meter_count(stage->config->meter, "combine_output_records", stage->combined_out);
    }
    return mr_stage_finish(sink, err);
}

static void close_stage(struct mr_sink *sink)
{
    struct stage *stage = (struct stage *)sink;
    mr_plugin_close(stage->plugin);
    mr_gather_free(stage->gather);
    mr_stage_release(&stage->base);
    free(stage);
}

static struct mr_sink *open_clone(struct mr_sink *original, struct mr_sink *next,
                                  struct mr_error *err)
{
    struct stage *stage = (struct stage *)original;
    return mr_user_stage_open(stage->spec, stage->role, stage->config, next, err);
}

static struct mr_sink *clone_stage(struct mr_sink *sink, struct mr_error *err)
{
    return mr_stage_clone(sink, open_clone, err);
}

static int start(struct stage *stage, struct mr_sink *next, struct mr_error *err)
{
    static const struct mr_sink_ops counter_ops = {.write = count_output};
    const struct mr_user_config *config = stage->config;
    bool combining = stage->role == MRKIT_COMBINE;
    const char *path = mr_plugin_path(stage->spec);
    stage->counter.ops = &counter_ops;
    if (path) {
        struct mr_sink *output = combining ? &stage->counter : next;
        stage->plugin = mr_plugin_open(path, stage->role, config, output, err);
        if (!stage->plugin)
            return -1;
    }
    bool shared = path && mr_plugin_is_thread_safe(stage->plugin) && next->ops->clone &&
                  (!combining || config->threads > 1);
    mr_stage_init(&stage->base,
                  (struct mr_sink_ops){write_batch, finish, close_stage,
                                       .clone = shared ? clone_stage : NULL,
                                       .unload = combining ? unload : NULL},
                  next);
    if (combining)
        stage->gather =
            mr_gather_new(config->memory_bytes / (shared ? config->threads : 1), !path, err);
    return combining && !stage->gather ? -1 : 0;
}

struct mr_sink *mr_user_stage_open(const char *spec, enum mrkit_role role,
                                   const struct mr_user_config *config, struct mr_sink *next,
                                   struct mr_error *err)
{
    struct stage *stage = mr_alloc(1, sizeof *stage, err);
    if (!stage)
        return NULL;
    *stage = (struct stage){.spec = spec, .role = role, .config = config};
    if (start(stage, next, err) == 0)
        return &stage->base.sink;
    close_stage(&stage->base.sink);
    return NULL;
}
