/* Threads share an output by taking the store's extents as turns. The kernel writes a file on one
 * thread at a time, so a directory has several outputs open, each with its share of the threads. */
#include "format/part_files.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "format/formats.h"
#include "os/directory.h"
#include "os/limits.h"
#include "os/threads.h"

#define MIN_OUTPUT_BYTES MR_MIB
enum { FILES_AN_OUTPUT = 4 }; /* a MapFile's, with room to spare */

struct copy { /* of consecutive parts to one output */
    const struct mr_part_store *store;
    struct mr_sink *output;
    struct mr_meter *meter;
    uint32_t end_part;

    pthread_mutex_t lock; /* guards the rest */
    struct mr_part_cursor cursor;
    uint64_t turns;
};

struct directory {
    const struct mr_part_store *store;
    struct mr_output_config config; /* of one output */
    const char *path;
    _Atomic uint32_t next_part;
};

struct mr_sink *mr_part_file_open(const struct mr_output_config *config, const char *directory,
                                  uint64_t part, struct mr_error *err)
{
    static const char *const suffixes[] = {
        [MR_CODEC_ZLIB] = ".deflate", [MR_CODEC_ZSTD] = ".zst",  [MR_CODEC_LZ4] = ".lz4",
        [MR_CODEC_GZIP] = ".gz",      [MR_CODEC_BZIP2] = ".bz2", [MR_CODEC_LZ4_FRAME] = ".lz4"};
    bool has_suffix = !mr_formats[config->shape.format].binary &&
                      config->codec < MR_COUNT_OF(suffixes) && suffixes[config->codec];
    if (mr_directory_make(directory, err) < 0)
        return NULL;
    struct mr_output_config own = *config;
    char *path = mr_format(err, "%s/part-%05" PRIu64 "%s", directory, part,
                           has_suffix ? suffixes[config->codec] : "");
    own.path = path;
    own.parts = 0;
    struct mr_sink *sink = path ? mr_output_open(&own, err) : NULL;
    free(path);
    return sink;
}

static int claim(struct copy *copy, struct mr_part_extent *extent, uint64_t *turn,
                 struct mr_error *err)
{
    pthread_mutex_lock(&copy->lock);
    int claimed = copy->cursor.part < copy->end_part;
    if (claimed && mr_part_store_next(copy->store, &copy->cursor, extent, err) < 0) {
        copy->cursor.part = copy->end_part;
        claimed = -1;
    }
    *turn = copy->turns++;
    if (claimed > 0 && copy->cursor.part == copy->end_part)
        extent->ends_part = false; /* finishing the output does that */
    pthread_mutex_unlock(&copy->lock);
    return claimed;
}

static int copy_extents(void *context, unsigned worker, struct mr_error *err)
{
    struct copy *copy = context;
    struct mr_sink *sink = worker > 0 ? copy->output->ops->clone(copy->output, err) : copy->output;
    struct mr_spiller *spiller = sink ? mr_spiller_new(err) : NULL;
    struct mr_buffer scratch = {0};
    struct mr_part_extent extent;
    uint64_t turn;
    int result = spiller ? 1 : -1;
    while (result > 0 && (result = claim(copy, &extent, &turn, err)) > 0) {
        if (mr_sink_begin(sink, turn, err) < 0 ||
            mr_part_store_replay(copy->store, extent, spiller, &scratch, sink, err) < 0 ||
            (extent.ends_part && mr_output_next_part(sink, err) < 0) || mr_sink_end(sink, err) < 0)
            result = -1;
        mr_meter_pulse(copy->meter);
    }
    if (worker > 0 && result == 0)
        result = mr_sink_finish(sink, err);
    mr_sink_close(worker > 0 ? sink : NULL);
    mr_spiller_free(spiller);
    mr_buffer_free(&scratch);
    return result;
}

static void cancel_copy(void *context)
{
    mr_sink_cancel(((struct copy *)context)->output);
}

static int copy_parts(const struct mr_part_store *store, const struct mr_output_config *config,
                      uint32_t first_part, uint32_t end_part, struct mr_sink *output,
                      struct mr_error *err)
{
    struct copy copy = {store,
                        output,
                        config->meter,
                        end_part,
                        PTHREAD_MUTEX_INITIALIZER,
                        .cursor = {.part = first_part}};
    if (mr_run_workers(config->threads, copy_extents, cancel_copy, &copy, err) < 0)
        return -1;
    return mr_sink_finish(output, err);
}

/* Each holds an extent, and the same again as output. */
static struct mr_output_config with_affordable_threads(const struct mr_part_store *store,
                                                       struct mr_output_config config)
{
    size_t most = config.memory_bytes / (2 * mr_part_store_extent_bytes(store));
    config.threads = (unsigned)mr_clamp(most, 1, config.threads);
    return config;
}

int mr_part_files_write_indexed(const struct mr_part_store *store,
                                const struct mr_output_config *config, struct mr_sink *file,
                                struct mr_error *err)
{
    struct mr_output_config own = with_affordable_threads(store, *config);
    return copy_parts(store, &own, 0, config->parts, file, err);
}

static int write_files(void *context, unsigned worker, struct mr_error *err)
{
    (void)worker;
    struct directory *directory = context;
    const struct mr_output_config *config = &directory->config;
    int result = 0;
    for (uint32_t part; result == 0 && (part = directory->next_part++) < config->parts;) {
        struct mr_sink *file = mr_part_file_open(config, directory->path, part, err);
        result = file ? copy_parts(directory->store, config, part, part + 1, file, err) : -1;
        mr_sink_close(file);
    }
    return result;
}

static void cancel_files(void *context)
{
    struct directory *directory = context;
    directory->next_part = directory->config.parts;
}

/* With few parts, a thread for each would leave some idle while the last are written. */
static unsigned outputs_at_once(const struct mr_output_config *config)
{
    size_t threads = config->threads;
    size_t count = config->parts >= 4 * threads ? threads : mr_min(config->parts, threads / 2);
    size_t bytes =
        MIN_OUTPUT_BYTES + mr_coder_memory_bytes(config->codec, MR_LEVEL_DEFAULT, MR_MIB);
    count = mr_min(count, config->memory_bytes / bytes);
    return count <= 1 ? 1 : (unsigned)mr_clamp(mr_limit_open_files() / FILES_AN_OUTPUT, 1, count);
}

int mr_part_files_write(const struct mr_part_store *store, const struct mr_output_config *config,
                        const char *directory, struct mr_error *err)
{
    struct directory files = {store, with_affordable_threads(store, *config), directory, 0};
    unsigned outputs = outputs_at_once(&files.config);
    files.config.threads /= outputs;
    files.config.memory_bytes /= outputs;
    return mr_run_workers(outputs, write_files, cancel_files, &files, err);
}
