/* While there are too many inputs, neighbours are merged into a run that takes their place, which
 * keeps the merge stable. The last such group is no larger than it must be, so that as little as
 * possible is written twice. */
#include "merge/merge.h"

#include "base/memory.h"
#include "merge/feed.h"
#include "merge/merger.h"
#include "merge/runs.h"
#include "os/limits.h"

#define MIN_CHUNK_BYTES (16 * MR_KIB)
#define MAX_CHUNK_BYTES (256 * MR_KIB)
#define MAX_TURN_BYTES (32 * MR_KIB)
/* What the chunks of one piece should add up to: it is read, merged and written while in cache.
 * Half as much measured a tenth slower, and twice as much no faster. */
#define PIECE_BYTES (2 * MR_MIB)
/* For an input's reader, batch and encoder. */
#define INPUT_STATE_BYTES (24 * MR_KIB)

enum { MAX_SPILL_FILES = 4 };

struct strand { /* a run, or else an input */
    struct mr_merged_run run;
    size_t input;
};

struct pass {
    struct mr_merger_input *sources;
    size_t count;
    struct mr_source *merger;
};

struct merge {
    struct mr_source base;
    const struct mr_merge_inputs *inputs;
    const struct mr_merge_config *config;
    const struct mr_merge_shares *shares;
    struct mr_spill_file *files[MAX_SPILL_FILES];
    size_t run_count;
    struct pass pass;
    uint64_t records_left;
};

/* An input costs a turn's worth of reading, two chunks ahead, and two in each thread's piece. */
static size_t chunks_per_input(size_t threads)
{
    return 3 + 2 * threads;
}

struct mr_merge_shares mr_merge_shares(const struct mr_merge_config *config,
                                       const struct mr_merge_inputs *inputs)
{
    size_t threads = config->has_limit ? 1 : mr_max(config->threads, 1);
    size_t for_inputs = config->memory_bytes / 4 * 3;
    size_t fixed = INPUT_STATE_BYTES + inputs->overhead_bytes;

    size_t least = fixed + chunks_per_input(mr_min(threads, 2)) * MIN_CHUNK_BYTES;
    size_t fan_in = mr_min(mr_min(inputs->count, MR_MAX_FAN_IN), for_inputs / least);
    if (config->batch_size > 0)
        fan_in = mr_min(fan_in, config->batch_size);
    if (fan_in > 2 && inputs->descriptors > 0)
        fan_in = mr_min(fan_in, mr_limit_open_files() / inputs->descriptors);
    fan_in = mr_max(fan_in, 2);

    size_t for_chunks = for_inputs / fan_in - mr_min(fixed, for_inputs / fan_in);
    while (threads > 1 && chunks_per_input(threads) * MIN_CHUNK_BYTES > for_chunks)
        threads--;
    size_t chunk_bytes = mr_min(for_chunks / chunks_per_input(threads), PIECE_BYTES / fan_in);
    chunk_bytes = mr_clamp(chunk_bytes, MIN_CHUNK_BYTES, MAX_CHUNK_BYTES);
    return (struct mr_merge_shares){
        .threads = (unsigned)threads,
        .output_bytes = mr_min(config->memory_bytes / 4, threads * 4 * fan_in * chunk_bytes),
        .fan_in = fan_in,
        .turn_bytes = mr_min(chunk_bytes, MAX_TURN_BYTES),
        .chunk_bytes = chunk_bytes,
    };
}

static void close_pass(struct merge *merge)
{
    struct pass *pass = &merge->pass;
    mr_source_close(pass->merger);
    pass->merger = NULL;
    while (pass->count > 0) {
        struct mr_merger_input input = pass->sources[--pass->count];
        if (input.is_run)
            mr_source_close(input.source);
        else
            merge->inputs->close(merge->inputs->context, input.source);
    }
}

static int open_pass(struct merge *merge, const struct strand *strands, size_t count,
                     struct mr_error *err)
{
    const struct mr_merge_inputs *inputs = merge->inputs;
    struct pass *pass = &merge->pass;
    for (const struct strand *strand = strands; strand < strands + count; strand++) {
        struct mr_source *source = strand->run.file ? mr_merged_run_open(&strand->run, err)
                                                    : inputs->open(inputs->context, strand->input,
                                                                   merge->shares->turn_bytes, err);
        if (!source)
            return -1;
        pass->sources[pass->count++] = (struct mr_merger_input){source, strand->run.file != NULL};
    }
    pass->merger =
        mr_merger_open(pass->sources, count, merge->config, merge->shares->chunk_bytes, err);
    return pass->merger ? 0 : -1;
}

static int merge_into_run(struct merge *merge, const struct strand *strands, size_t count,
                          struct mr_merged_run *run, struct mr_error *err)
{
    const struct mr_merge_config *config = merge->config;
    const struct mr_temp_dirs *temp = config->spill.temp;
    size_t index = merge->run_count++ % mr_clamp(temp ? temp->count : 1, 1, MAX_SPILL_FILES);
    if (!merge->files[index] && !(merge->files[index] = mr_spill_open(&config->spill, index, err)))
        return -1;
    run->file = merge->files[index];
    if (open_pass(merge, strands, count, err) < 0 ||
        mr_merged_run_write(run, merge->pass.merger, merge->shares->threads,
                            merge->shares->turn_bytes, err) < 0)
        return -1;
    close_pass(merge);
    mr_meter_count(config->meter, "spilled_records", run->records);
    return 0;
}

/* Goes over the strands once, or until they are few enough. */
static int sweep(struct merge *merge, struct strand *strands, size_t *count, struct mr_error *err)
{
    const size_t fan_in = merge->shares->fan_in;
    size_t kept = 0;
    for (size_t next = 0, group; next < *count; next += group) {
        size_t left = *count - next;
        size_t excess = kept + left - mr_min(kept + left, fan_in);
        group = mr_min(mr_min(fan_in, left), excess + 1);
        struct strand merged = strands[next];
        if (group > 1 && merge_into_run(merge, strands + next, group, &merged.run, err) < 0)
            return -1;
        strands[kept++] = merged;
    }
    *count = kept;
    return 0;
}

static int open_last_pass(struct merge *merge, struct mr_error *err)
{
    size_t count = merge->inputs->count;
    struct strand *strands = mr_alloc(count, sizeof *strands, err);
    if (!strands)
        return -1;
    for (size_t i = 0; i < count; i++)
        strands[i].input = i;
    int result = 0;
    uint64_t passes = 1;
    for (; result == 0 && count > merge->shares->fan_in; passes++)
        result = sweep(merge, strands, &count, err);
    if (result == 0)
        result = open_pass(merge, strands, count, err);
    mr_meter_count(merge->config->meter, "merge_passes", passes);
    free(strands);
    return result;
}

static struct merge *merge_of(struct mr_source *source)
{
    return MR_CONTAINER_OF(source, struct merge, base);
}

static int claim(struct mr_source *source, uint64_t *turn, struct mr_error *err)
{
    struct merge *merge = merge_of(source);
    struct mr_source *merger = merge->pass.merger;
    return merge->records_left > 0 ? merger->ops->claim(merger, turn, err) : 0;
}

static ssize_t read_batch(struct mr_source *source, struct mr_batch *batch, struct mr_error *err)
{
    struct merge *merge = merge_of(source);
    if (merge->pass.merger->ops->read(merge->pass.merger, batch, err) < 0)
        return -1;
    batch->count = mr_min(batch->count, merge->records_left);
    merge->records_left -= batch->count;
    return (ssize_t)batch->count;
}

static struct mr_source *clone_merger(struct mr_source *source, struct mr_error *err)
{
    struct mr_source *merger = merge_of(source)->pass.merger;
    return merger->ops->clone(merger, err);
}

static void cancel(struct mr_source *source)
{
    mr_source_cancel(merge_of(source)->pass.merger);
}

static void close_merge(struct mr_source *source)
{
    struct merge *merge = merge_of(source);
    close_pass(merge);
    for (size_t i = 0; i < MAX_SPILL_FILES; i++)
        mr_spill_close(merge->files[i]);
    free(merge->pass.sources);
    free(merge);
}

struct mr_source *mr_merge_open(const struct mr_merge_inputs *inputs,
                                const struct mr_merge_config *config,
                                const struct mr_merge_shares *shares, struct mr_error *err)
{
    static const struct mr_source_ops limited = {claim, read_batch, close_merge, .cancel = cancel};
    static const struct mr_source_ops whole = {claim, read_batch, close_merge,
                                               .clone = clone_merger, .cancel = cancel};
    struct merge *merge = mr_alloc(1, sizeof *merge, err);
    if (!merge)
        return NULL;
    *merge = (struct merge){
        .base.ops = config->has_limit ? &limited : &whole,
        .inputs = inputs,
        .config = config,
        .shares = shares,
        .pass.sources = mr_alloc(shares->fan_in, sizeof *merge->pass.sources, err),
        .records_left = config->has_limit ? config->limit : UINT64_MAX,
    };
    if (!merge->pass.sources || open_last_pass(merge, err) < 0) {
        close_merge(&merge->base);
        return NULL;
    }
    merge->base.size_bytes = merge->pass.merger->size_bytes;
    merge->base.keys_only = merge->pass.merger->keys_only;
    return &merge->base;
}
