#include "cli/ranges.h"

#include "merge/checker.h"
#include "merge/runs.h"
#include "partition/sampler.h"

#define SPOOL_FRAME_BYTES (256 * MR_KIB)

static int add_points(struct mr_ranges *ranges, struct mr_source *file, const char *path,
                      struct mr_checker *checker, struct mr_encoder *encoder, struct mr_error *err)
{
    const char *saved = mr_input_shape(file)->order;
    const char *wanted = mr_order_describe(ranges->order);
    if (saved && strcmp(saved, wanted) != 0)
        return mr_fail(err, MR_ERR_USAGE, "%s: the points are for the order %s, not %s", path,
                       mr_quote(saved, strlen(saved)).text, mr_quote(wanted, strlen(wanted)).text);
    struct mr_batch batch;
    for (ssize_t count; (count = mr_source_next(file, &batch, err)) != 0;) {
        ssize_t in_order = count < 0 ? -1 : mr_checker_scan(checker, &batch, NULL, err);
        if (in_order < 0)
            return -1;
        if (in_order < count)
            return mr_fail_disorder(&batch, (size_t)in_order, err);
        if (mr_points_add(&ranges->points, encoder, &batch, err) < 0)
            return -1;
        if (ranges->points.count >= MR_MAX_PARTS)
            return mr_fail(err, MR_ERR_DATA, "%s: makes more than %d parts", path, MR_MAX_PARTS);
    }
    return 0;
}

int mr_ranges_load(struct mr_ranges *ranges, const char *path, struct mr_error *err)
{
    const struct mr_input_config config = {0};
    struct mr_source *file = mr_input_open(&path, 1, &config, err);
    struct mr_checker *checker = file ? mr_checker_new(ranges->order, false, err) : NULL;
    struct mr_encoder *encoder = NULL;
    int result = -1;
    if (checker && (!ranges->order->coded || (encoder = mr_encoder_new(ranges->order, err))))
        result = add_points(ranges, file, path, checker, encoder, err);
    mr_encoder_free(encoder);
    mr_checker_free(checker);
    mr_source_close(file);
    return result;
}

int mr_ranges_save(const struct mr_ranges *ranges, const char *path, struct mr_error *err)
{
    const struct mr_output_config config = {
        .path = path,
        .shape = {.format = MR_FORMAT_REC, .order = mr_order_describe(ranges->order)},
        .temp = &ranges->resources->temp,
    };
    struct mr_sink *file = mr_output_open(&config, err);
    int result = file ? 0 : -1;
    for (size_t i = 0; result == 0 && i < ranges->points.count; i++) {
        struct mr_record point = {mr_points_key(&ranges->points, i), MR_EMPTY_SLICE};
        result = mr_sink_write(file, &(struct mr_batch){&point, 1, NULL}, err);
    }
    if (result == 0)
        result = mr_sink_finish(file, err);
    mr_sink_close(file);
    return result;
}

static bool can_reopen(const struct mr_source *input, const struct mr_texts *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        if (strcmp(paths->items[i], "-") == 0)
            return false;
    return input->size_bytes > 0; /* known only of regular files */
}

static int read_to_end(struct mr_source *source, struct mr_error *err)
{
    struct mr_batch batch;
    ssize_t count;
    while ((count = mr_source_next(source, &batch, err)) > 0)
        continue;
    return (int)count;
}

static struct mr_source *read_and_spool(struct mr_ranges *ranges, struct mr_source *sampler,
                                        struct mr_meter *meter, struct mr_error *err)
{
    ranges->spool_config = (struct mr_spill_config){&ranges->resources->temp, .meter = meter};
    struct mr_merged_run run = {.file = mr_spill_open(&ranges->spool_config, 0, err)};
    ranges->spool = run.file;
    if (!run.file || mr_merged_run_write(&run, sampler, 1, SPOOL_FRAME_BYTES, err) < 0)
        return NULL;
    return mr_merged_run_open(&run, err);
}

static struct mr_source *read_and_reopen(struct mr_source *sampler, struct mr_input_config *config,
                                         const struct mr_texts *paths, struct mr_error *err)
{
    if (read_to_end(sampler, err) < 0)
        return NULL;
    config->meter = NULL; /* the input has been counted */
    return mr_input_open(paths->items, paths->count, config, err);
}

int mr_ranges_sample(struct mr_ranges *ranges, struct mr_format_args *formats,
                     const struct mr_tool *tool, size_t part_count, bool needed_again,
                     struct mr_error *err)
{
    struct mr_source *input = formats->unfiltered;
    struct mr_source *sampler = mr_sampler_open(input, ranges->order, &ranges->points, err);
    if (!sampler)
        return -1;
    int result;
    if (needed_again) {
        ranges->again = can_reopen(input, &tool->operands)
                            ? read_and_reopen(sampler, &formats->input, &tool->operands, err)
                            : read_and_spool(ranges, sampler, tool->meter, err);
        result = ranges->again ? 0 : -1;
    } else {
        result = read_to_end(sampler, err);
    }
    mr_source_close(sampler);
    if (result < 0)
        return -1;
    return mr_points_choose(&ranges->points, ranges->order->descending, part_count, err);
}

void mr_ranges_free(struct mr_ranges *ranges)
{
    mr_source_close(ranges->again);
    mr_spill_close(ranges->spool);
    mr_points_free(&ranges->points);
}
