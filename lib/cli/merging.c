#include "cli/merging.h"

#include <sys/stat.h>
#include <unistd.h>

#include "cli/sorted_output.h"
#include "format/pump.h"
#include "format/rec.h"

struct job {
    const struct mr_merging *request;
    struct mr_tool *tool;
    struct mr_input_config input;
    uint64_t total_bytes; /* 0 if unknown */
    struct mr_merge_inputs inputs;

    /* The first input that holds anything. It gives the shape, so it stays open to the end. */
    struct mr_source *model;
    size_t model_index;
    struct mr_order *order;
};

/* Also finds a missing file before any work is done. */
static int survey(struct job *job, struct mr_error *err)
{
    const struct mr_texts *paths = &job->tool->operands;
    bool all_regular = true, has_stdin = false;
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        bool is_stdin = strcmp(path, "-") == 0;
        if (is_stdin && has_stdin)
            return mr_fail(err, MR_ERR_USAGE, "standard input can be merged only once");
        has_stdin |= is_stdin;
        struct stat status;
        if ((is_stdin ? fstat(STDIN_FILENO, &status) : stat(path, &status)) < 0) {
            mr_error_set_errno(err, "%s", path);
            /* This fails too, but first finds the format in which the failure must be passed on. */
            mr_source_close(mr_input_open(paths->items, paths->count, &job->input, err));
            return -1;
        }
        all_regular &= S_ISREG(status.st_mode);
        job->total_bytes += (uint64_t)status.st_size;
        job->inputs.overhead_bytes =
            mr_max(job->inputs.overhead_bytes, mr_stream_decoder_bytes(mr_codec_of_path(path)));
    }
    if (!all_regular)
        job->total_bytes = 0;
    job->inputs.descriptors = all_regular ? 1 : 2; /* a pipe has one more, for cancelling */
    return 0;
}

static int open_model(struct job *job, struct mr_error *err)
{
    const struct mr_merging *request = job->request;
    const struct mr_texts *paths = &job->tool->operands;
    for (;; job->model_index++) {
        job->model = mr_input_open(paths->items + job->model_index, mr_min(paths->count, 1),
                                   &job->input, err);
        if (!job->model)
            return -1;
        if (!mr_input_is_vacant(job->model) || job->model_index + 1 >= paths->count)
            break;
        mr_source_close(job->model);
    }
    job->input.like = job->model;
    job->inputs.count = mr_max(paths->count, 1) - job->model_index;
    const struct mr_shape *shape = mr_input_shape(job->model);
    if (shape->format >= MR_FORMAT_REC)
        job->inputs.overhead_bytes += 2 * MR_REC_BLOCK_BYTES; /* as stored, and expanded */

    bool by_keys_alone = request->stable || request->merge.repeats != MR_REPEATS_KEEP;
    job->order = mr_keys_stream_order(request->keys, shape,
                                      by_keys_alone ? MR_FOR_GROUPING : MR_FOR_SORTING, err);
    return job->order ? 0 : -1;
}

/* The check of the records would find this too, but could not name the cause. */
static int check_same_order(const struct job *job, const struct mr_source *input, const char *path,
                            struct mr_error *err)
{
    const char *own = mr_input_shape(input)->order;
    const char *model = mr_input_shape(job->model)->order;
    if (mr_keys_given(job->request->keys) || !own || !model || strcmp(own, model) == 0)
        return 0;
    return mr_fail(err, MR_ERR_DATA, "%s: is in the order %s, but %s is in the order %s", path,
                   mr_quote(own, strlen(own)).text, job->tool->operands.items[job->model_index],
                   mr_quote(model, strlen(model)).text);
}

static struct mr_source *open_input(void *context, size_t index, size_t turn_bytes,
                                    struct mr_error *err)
{
    struct job *job = context;
    job->input.turn_bytes = turn_bytes;
    if (index == 0) {
        mr_input_set_turn_bytes(job->model, turn_bytes);
        return job->model;
    }
    const char *const *path = job->tool->operands.items + job->model_index + index;
    struct mr_source *input = mr_input_open(path, 1, &job->input, err);
    if (input && check_same_order(job, input, *path, err) < 0) {
        mr_source_close(input);
        return NULL;
    }
    return input;
}

static void close_input(void *context, struct mr_source *input)
{
    if (input != ((struct job *)context)->model)
        mr_source_close(input);
}

static int pump_all(const struct job *job, struct mr_source *merge, struct mr_sink *sink,
                    const struct mr_merge_config *config, unsigned threads, struct mr_error *err)
{
    if (mr_pump(merge, sink, threads, config->memory_bytes, err) < 0 ||
        mr_order_check_fields(job->order, err) < 0)
        return -1;
    return mr_sink_finish(sink, err);
}

static int merge_inputs(struct job *job, struct mr_error *err)
{
    const struct mr_merging *request = job->request;
    struct mr_resources resources = mr_resources_resolve(request->resources, job->total_bytes);
    struct mr_merge_config config = request->merge;
    config.order = job->order;
    config.memory_bytes = resources.memory_bytes;
    config.threads = resources.threads;
    config.spill.temp = &resources.temp;
    config.spill.expected_bytes = job->input.has_part ? 0 : job->total_bytes;
    config.spill.meter = config.meter = job->tool->meter;
    struct mr_merge_shares shares = mr_merge_shares(&config, &job->inputs);
    resources.threads = shares.threads;
    mr_meter_phase(config.meter, "merging", config.spill.expected_bytes);

    struct mr_shape shape = *mr_input_shape(job->model);
    shape.order = config.unchecked ? NULL : mr_order_describe(job->order);
    struct mr_sorted_output output = {
        .formats = request->formats,
        .shape = &shape,
        .order = job->order,
        .counted = config.repeats == MR_REPEATS_COUNT,
        .debug = request->debug ? &request->keys->spec : NULL,
        .resources = &resources,
        .memory_bytes = shares.output_bytes,
    };
    struct mr_sink *sink = mr_sorted_output_open(&output, job->tool, err);
    struct mr_source *merge = sink ? mr_merge_open(&job->inputs, &config, &shares, err) : NULL;
    int result = merge ? pump_all(job, merge, sink, &config, shares.threads, err) : -1;
    mr_source_close(merge);
    mr_sink_close(sink);
    return result;
}

int mr_merge_files(struct mr_tool *tool, const struct mr_merging *request, struct mr_error *err)
{
    if (mr_formats_list_files(request->formats, tool, err) < 0)
        return -1;
    struct job job = {
        .request = request,
        .tool = tool,
        .input = request->formats->input,
        .inputs = {.open = open_input, .close = close_input, .context = &job},
    };
    int result = survey(&job, err) < 0 || open_model(&job, err) < 0 ? -1 : merge_inputs(&job, err);
    mr_order_free(job.order);
    mr_source_close(job.model);
    return result;
}
