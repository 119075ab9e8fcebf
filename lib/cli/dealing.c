/* Half of the memory is for the parts, and a quarter for the turns that threads hold or for user
 * code, which has one thread. */
#include "cli/dealing.h"

#include "format/parts.h"
#include "format/pump.h"
#include "os/outdir.h"
#include "partition/dealer.h"
#include "partition/sampler.h"

#define THREAD_BYTES (3584 * MR_KIB)
/* A turn of this size is dealt within the cache. Each part that it reaches costs a step that is not
 * parallel, so it grows with the parts. */
#define TURN_BYTES (128 * MR_KIB)
#define TURN_BYTES_A_PART (MR_KIB / 2)

static unsigned affordable_threads(const struct mr_resources *resources, size_t parts)
{
    size_t a_thread = THREAD_BYTES + 4 * parts * MR_PARTS_BYTES_A_PART;
    return (unsigned)mr_clamp(resources->memory_bytes / a_thread, 1, resources->threads);
}

void mr_dealing_plan(struct mr_format_args *formats, struct mr_resources *resources, size_t parts)
{
    resources->threads = affordable_threads(resources, parts);
    size_t most = resources->memory_bytes / 4 / resources->threads / MR_PARTS_HELD_PER_BYTE;
    formats->input.turn_bytes =
        mr_clamp(parts * TURN_BYTES_A_PART, TURN_BYTES, mr_min(most, 4 * MR_MIB));
    mr_input_set_turn_bytes(formats->unfiltered, formats->input.turn_bytes);
}

static struct mr_sink *open_parts(const struct mr_dealing *dealing, struct mr_format_args *formats,
                                  const struct mr_resources *resources, const struct mr_tool *tool,
                                  const struct mr_outdir *directory, struct mr_error *err)
{
    size_t memory_bytes = resources->memory_bytes / 2;
    if (dealing->points->count > 0)
        memory_bytes -= MR_SAMPLE_BYTES / 2;
    if (!directory)
        formats->default_output = MR_FORMAT_REC;
    const struct mr_source *input = formats->unfiltered;
    mr_formats_plan_output(formats, tool, mr_input_shape(input), true, resources, memory_bytes);
    formats->output.parts = dealing->parts;
    struct mr_parts_config config = {formats->output, directory ? mr_outdir_draft(directory) : NULL,
                                     input->size_bytes,
                                     formats->input.turn_bytes * MR_PARTS_HELD_PER_BYTE};
    struct mr_sink *parts = mr_parts_open(&config, err);
    formats->opened_output = parts != NULL;
    return parts;
}

/* Takes over the dealer. */
static int deal(struct mr_source *records, struct mr_sink *dealer,
                const struct mr_resources *resources, struct mr_error *err)
{
    int result =
        dealer ? mr_pump(records, dealer, resources->threads, resources->memory_bytes, err) : -1;
    if (result == 0)
        result = mr_sink_finish(dealer, err);
    mr_sink_close(dealer);
    return result;
}

static int deal_by_user(const struct mr_dealing *dealing, struct mr_source *records,
                        struct mr_sink *parts, const struct mr_resources *resources,
                        struct mr_meter *meter, struct mr_error *err)
{
    struct mr_user_config user = dealing->user;
    user.keys_only = records->keys_only;
    user.memory_bytes = resources->memory_bytes / 4;
    user.spill.temp = &resources->temp;
    user.spill.meter = user.meter = meter;
    struct mr_part_writer writer = {mr_parts_write, parts};
    return deal(records, mr_user_partitioner_open(dealing->by, &user, dealing->parts, writer, err),
                resources, err);
}

static int deal_by_rule(const struct mr_dealing *dealing, struct mr_source *records,
                        struct mr_sink *parts, const struct mr_resources *resources,
                        struct mr_error *err)
{
    struct mr_partitioner *rule =
        mr_partitioner_new(dealing->by, dealing->order, dealing->parts, err);
    int result = rule ? mr_partitioner_set_points(rule, dealing->points, err) : -1;
    if (result == 0)
        result = deal(records, mr_dealer_open(rule, dealing->order, mr_parts_write, parts, err),
                      resources, err);
    mr_partitioner_free(rule);
    return result;
}

int mr_dealing_run(const struct mr_dealing *dealing, struct mr_source *records,
                   struct mr_format_args *formats, struct mr_resources resources,
                   const struct mr_tool *tool, struct mr_error *err)
{
    struct mr_outdir *directory = NULL;
    if (dealing->directory && !(directory = mr_outdir_open(dealing->directory, err)))
        return -1;
    resources.threads = affordable_threads(&resources, dealing->parts);
    struct mr_sink *parts = open_parts(dealing, formats, &resources, tool, directory, err);
    int result = -1;
    if (parts)
        result = mr_is_user_code(dealing->by)
                     ? deal_by_user(dealing, records, parts, &resources, tool->meter, err)
                     : deal_by_rule(dealing, records, parts, &resources, err);
    if (result == 0 && (result = mr_order_check_fields(dealing->order, err)) == 0) {
        mr_meter_phase(tool->meter, "writing", 0);
        result = mr_sink_finish(parts, err);
    }
    mr_sink_close(parts);
    if (result == 0 && directory)
        return mr_outdir_commit(directory, "part-", err);
    mr_outdir_abort(directory);
    return result;
}
