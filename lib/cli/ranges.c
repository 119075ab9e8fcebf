#include "cli/ranges.h"

#include "format/pump.h"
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
        result = mr_sink_write(file, &(struct mr_batch){&point, 1, .origin = NULL}, err);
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

/* A source, for one thread, that shows another's records to the sampler. */
struct tee {
    struct mr_source source, *input;
    struct mr_sink *sampler;
};

static int tee_claim(struct mr_source *source, uint64_t *turn, struct mr_error *err)
{
    struct mr_source *input = MR_CONTAINER_OF(source, struct tee, source)->input;
    return input->ops->claim(input, turn, err);
}

static ssize_t tee_read(struct mr_source *source, struct mr_batch *batch, struct mr_error *err)
{
    struct tee *tee = MR_CONTAINER_OF(source, struct tee, source);
    ssize_t count = tee->input->ops->read(tee->input, batch, err);
    return count > 0 && mr_sink_write(tee->sampler, batch, err) < 0 ? -1 : count;
}

static int sample_and_spool(struct mr_ranges *ranges, struct mr_source *input,
                            struct mr_meter *meter, struct mr_error *err)
{
    static const struct mr_source_ops ops = {.claim = tee_claim, .read = tee_read};
    struct tee tee = {{&ops, input->size_bytes, .keys_only = input->keys_only},
                      input,
                      mr_sampler_open(ranges->order, &ranges->points, err)};
    ranges->spool_config = (struct mr_spill_config){&ranges->resources->temp, .meter = meter};
    ranges->spool = tee.sampler ? mr_spill_open(&ranges->spool_config, 0, err) : NULL;
    struct mr_merged_run run = {.file = ranges->spool};
    if (run.file && mr_merged_run_write(&run, &tee.source, 1, SPOOL_FRAME_BYTES, err) == 0)
        ranges->again = mr_merged_run_open(&run, err);
    mr_sink_close(tee.sampler);
    return ranges->again ? 0 : -1;
}

static int sample(struct mr_ranges *ranges, struct mr_source *input, unsigned threads,
                  struct mr_error *err)
{
    mr_points_free(&ranges->points);
    struct mr_sink *sampler = mr_sampler_open(ranges->order, &ranges->points, err);
    int result =
        sampler ? mr_pump(input, sampler, threads, ranges->resources->memory_bytes, err) : -1;
    mr_sink_close(sampler);
    return result;
}

static int sample_and_reopen(struct mr_ranges *ranges, struct mr_format_args *formats,
                             const struct mr_texts *paths, struct mr_error *err)
{
    int result = sample(ranges, formats->unfiltered, ranges->resources->threads, err);
    if (result < 0 && err->kind != MR_ERR_DATA)
        return -1;
    formats->input.meter = NULL; /* the input has been counted */
    if (!(ranges->again = mr_input_open(paths->items, paths->count, &formats->input, err)))
        return -1;
    if (result < 0) /* on one thread, the message says where a bad key is */
        (void)sample(ranges, ranges->again, 1, err);
    return result;
}

int mr_ranges_sample(struct mr_ranges *ranges, struct mr_format_args *formats,
                     const struct mr_tool *tool, size_t part_count, bool needed_again,
                     struct mr_error *err)
{
    struct mr_source *input = formats->unfiltered;
    int result = can_reopen(input, &tool->operands)
                     ? sample_and_reopen(ranges, formats, &tool->operands, err)
                 : needed_again ? sample_and_spool(ranges, input, tool->meter, err)
                                : sample(ranges, input, 1, err);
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
