/* Each handle encodes records into chunks and queues them by turn. Whichever thread queues a chunk
 * that is due, and finds nobody writing, writes all that are due, while the others go on. So there
 * is one writer at a time, nobody contends for the file's lock, and pipes need nothing special. */
#include "format/output.h"

#include <pthread.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "format/formats.h"
#include "format/input.h"
#include "format/packer.h"
#include "os/io.h"

#define DEFAULT_MEMORY_BYTES (8 * MR_MIB)
#define MIN_CHUNK_BYTES (32 * MR_KIB)
#define MAX_CHUNK_BYTES MR_MIB
enum { RECORD_OVERHEAD_BYTES = 16 }; /* enough for most formats; the rest grow the chunk */

struct chunk {
    struct chunk *next;
    uint64_t turn;
    bool ends_turn, ends_part;
    struct mr_chunk_of_output content;
};

struct shared {
    struct mr_output_config config;
    struct mr_writer writer;
    struct mr_outfile *file;
    struct mr_packer *packer;
    size_t chunk_bytes, limit_bytes;
    bool wrote_comments; /* belongs to whoever is writing */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct chunk *queue, *spare;
    size_t queued_bytes;
    uint64_t due_turn, turns_ended;
    bool writing, cancelled;
};

struct handle {
    struct mr_sink sink;
    struct shared *shared;
    bool is_clone, in_turn;
    uint64_t turn;
    struct chunk *chunk;
};

static struct handle *handle_of(struct mr_sink *sink)
{
    return MR_CONTAINER_OF(sink, struct handle, sink);
}

static void free_chunks(struct chunk *chunk)
{
    for (struct chunk *next; chunk; chunk = next) {
        next = chunk->next;
        mr_buffer_free(&chunk->content.bytes);
        free(chunk);
    }
}

static size_t chunk_cost(const struct chunk *chunk)
{
    return sizeof *chunk + chunk->content.bytes.capacity;
}

static int write_comments(struct shared *shared, struct mr_error *err)
{
    if (shared->wrote_comments || !shared->config.comments_of)
        return 0;
    shared->wrote_comments = true;
    struct mr_buffer comments = {0};
    int result = mr_input_comments(shared->config.comments_of, &comments, err);
    if (result == 0 && !mr_formats[shared->config.shape.format].binary)
        result = mr_packer_put_frame(shared->packer, mr_buffer_slice(&comments), err);
    mr_buffer_free(&comments);
    return result;
}

/* Holds the lock, except while it writes. */
static int write_due_chunks(struct shared *shared, struct mr_error *err)
{
    int result = 0;
    shared->writing = true;
    while (!shared->cancelled && shared->queue && shared->queue->turn <= shared->due_turn) {
        struct chunk *chunk = shared->queue;
        shared->queue = chunk->next;
        shared->due_turn += chunk->ends_turn;
        pthread_mutex_unlock(&shared->lock);
        struct mr_stopwatch start =
            mr_meter_stopwatch(shared->config.meter, CLOCK_THREAD_CPUTIME_ID);
        if (write_comments(shared, err) < 0 ||
            mr_packer_put(shared->packer, &chunk->content, err) < 0 ||
            (chunk->ends_part && mr_packer_end_part(shared->packer, err) < 0))
            result = -1;
        mr_meter_time(shared->config.meter, "serial_output_us", start);
        size_t cost = chunk_cost(chunk);
        if (chunk->content.bytes.capacity > 2 * shared->chunk_bytes)
            mr_buffer_free(&chunk->content.bytes);
        pthread_mutex_lock(&shared->lock);
        shared->cancelled |= result < 0;
        shared->queued_bytes -= cost;
        chunk->next = shared->spare;
        shared->spare = chunk;
        pthread_cond_broadcast(&shared->changed);
    }
    shared->writing = false;
    pthread_cond_broadcast(&shared->changed);
    return result;
}

static int need_chunk(struct handle *handle, struct mr_error *err)
{
    struct shared *shared = handle->shared;
    if (handle->chunk)
        return 0;
    pthread_mutex_lock(&shared->lock);
    struct chunk *chunk = shared->spare;
    if (chunk)
        shared->spare = chunk->next;
    pthread_mutex_unlock(&shared->lock);
    if (!chunk && !(chunk = mr_alloc(1, sizeof *chunk, err)))
        return -1;
    chunk->next = NULL;
    chunk->ends_part = false;
    chunk->content.bytes.size = chunk->content.records = chunk->content.mark_count = 0;
    handle->chunk = chunk;
    return 0;
}

static int submit(struct handle *handle, bool ends_turn, struct mr_error *err)
{
    struct shared *shared = handle->shared;
    if (!ends_turn && !handle->chunk)
        return 0;
    if (need_chunk(handle, err) < 0)
        return -1;
    struct chunk *chunk = handle->chunk, **link = &shared->queue;
    handle->chunk = NULL;

    pthread_mutex_lock(&shared->lock);
    uint64_t turn = chunk->turn = handle->in_turn ? handle->turn : shared->turns_ended;
    chunk->ends_turn = ends_turn;
    if (ends_turn)
        shared->turns_ended = mr_max(shared->turns_ended, turn + 1);
    while (*link && (*link)->turn <= turn)
        link = &(*link)->next;
    chunk->next = *link;
    *link = chunk;
    shared->queued_bytes += chunk_cost(chunk);

    int result = shared->writing ? 0 : write_due_chunks(shared, err);
    while (!shared->cancelled && shared->queued_bytes > shared->limit_bytes &&
           (shared->writing || turn > shared->due_turn))
        pthread_cond_wait(&shared->changed, &shared->lock);
    if (result == 0 && shared->cancelled)
        result = mr_fail(err, MR_ERR_CANCELLED, "cancelled");
    pthread_mutex_unlock(&shared->lock);
    return result;
}

/* Cuts the batch down to what fits, or to one record, and returns the bytes of its records. */
static size_t trim_to_fit(struct mr_batch *batch, size_t room)
{
    size_t bytes = 0;
    for (size_t i = 0; i < (batch->uniform ? 1 : batch->count); i++)
        bytes += batch->records[i].key.size + batch->records[i].value.size;
    bytes *= batch->uniform ? batch->count : 1;
    while (batch->count > 1 && bytes + batch->count * RECORD_OVERHEAD_BYTES > room) {
        const struct mr_record *last = &batch->records[--batch->count];
        bytes -= last->key.size + last->value.size;
    }
    return bytes;
}

/* Of a uniform batch it encodes one record, and then doubles the bytes. */
static int encode(const struct mr_writer *writer, struct mr_batch batch, size_t bytes,
                  struct mr_buffer *to, size_t *culprit, struct mr_error *err)
{
    size_t copies = batch.uniform ? batch.count : 1, start = to->size;
    batch.count /= copies;
    if (writer->ops->encode(writer, &batch, bytes / copies, to, culprit, err) < 0)
        return -1;
    size_t done = to->size - start, size = done * copies;
    if (mr_buffer_reserve(to, size - done, err) < 0)
        return -1;
    for (; done < size; done *= 2)
        memcpy(to->data + start + done, to->data + start, mr_min(done, size - done));
    to->size = start + size;
    return 0;
}

static int output_write(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct handle *handle = handle_of(sink);
    const struct shared *shared = handle->shared;
    for (size_t done = 0; done < batch->count;) {
        if (need_chunk(handle, err) < 0)
            return -1;
        struct mr_chunk_of_output *content = &handle->chunk->content;
        size_t room = shared->chunk_bytes - mr_min(content->bytes.size, shared->chunk_bytes);
        struct mr_batch some = {batch->records + done, batch->count - done,
                                .uniform = batch->uniform};
        size_t bytes = trim_to_fit(&some, room), culprit = SIZE_MAX;
        if (bytes > MR_MAX_RECORD_BYTES) { /* so it is one record, which nothing could read back */
            mr_error_set(err, MR_ERR_DATA, "a record of %zu bytes is past the limit of %s", bytes,
                         mr_size_label(MR_MAX_RECORD_BYTES).text);
            return mr_batch_blame(batch, done, err);
        }
        if (content->bytes.size > 0 && bytes + some.count * RECORD_OVERHEAD_BYTES > room) {
            if (submit(handle, false, err) < 0)
                return -1;
            continue;
        }
        if (mr_buffer_reserve(&content->bytes, mr_max(room, bytes + RECORD_OVERHEAD_BYTES), err) <
            0)
            return -1;
        if (encode(&shared->writer, some, bytes, &content->bytes, &culprit, err) < 0)
            return culprit < some.count ? mr_batch_blame(batch, done + culprit, err) : -1;
        done += some.count;
        content->records += some.count;
        if (content->mark_count < MR_CHUNK_MARKS &&
            content->bytes.size * MR_CHUNK_MARKS > content->mark_count * shared->chunk_bytes)
            content->marks[content->mark_count++] =
                (struct mr_mark){(uint32_t)content->bytes.size, (uint32_t)content->records};
    }
    return 0;
}

int mr_output_write_piece(struct mr_sink *output, struct mr_slice key, struct mr_slice piece,
                          bool first, bool last, struct mr_error *err)
{
    struct mr_record record = {first ? key : piece, first ? piece : MR_EMPTY_SLICE};
    if (output_write(output, &(struct mr_batch){&record, 1, .origin = NULL}, err) < 0)
        return -1;
    if (!last) { /* take back the end of the line */
        struct mr_chunk_of_output *content = &handle_of(output)->chunk->content;
        content->bytes.size--;
        content->records--;
    }
    return 0;
}

static int output_begin(struct mr_sink *sink, uint64_t turn, struct mr_error *err)
{
    struct handle *handle = handle_of(sink);
    int result = submit(handle, false, err);
    handle->in_turn = true;
    handle->turn = turn;
    return result;
}

static int output_end(struct mr_sink *sink, struct mr_error *err)
{
    int result = submit(handle_of(sink), true, err);
    handle_of(sink)->in_turn = false;
    return result;
}

static void output_cancel(struct mr_sink *sink)
{
    struct shared *shared = handle_of(sink)->shared;
    pthread_mutex_lock(&shared->lock);
    shared->cancelled = true;
    pthread_cond_broadcast(&shared->changed);
    pthread_mutex_unlock(&shared->lock);
}

static int output_finish(struct mr_sink *sink, struct mr_error *err)
{
    struct handle *handle = handle_of(sink);
    struct shared *shared = handle->shared;
    if (submit(handle, false, err) < 0)
        return -1;
    if (handle->is_clone)
        return 0;
    if (shared->cancelled || shared->queue)
        return mr_fail(err, MR_ERR_SYSTEM, "%s: is incomplete", mr_outfile_name(shared->file));
    if (write_comments(shared, err) < 0 || mr_packer_finish(shared->packer, err) < 0)
        return -1;
    struct mr_outfile *file = shared->file;
    shared->file = NULL;
    if (mr_outfile_commit(file, shared->config.durable, err) < 0)
        return -1;
    return shared->writer.ops->commit ? shared->writer.ops->commit(&shared->writer, err) : 0;
}

int mr_output_next_part(struct mr_sink *output, struct mr_error *err)
{
    struct handle *handle = handle_of(output);
    if (need_chunk(handle, err) < 0)
        return -1;
    handle->chunk->ends_part = true;
    return submit(handle, false, err);
}

static void output_close(struct mr_sink *sink)
{
    struct handle *handle = handle_of(sink);
    struct shared *shared = handle->shared;
    free_chunks(handle->chunk);
    if (!handle->is_clone) {
        mr_packer_free(shared->packer);
        if (shared->writer.ops->close)
            shared->writer.ops->close(&shared->writer);
        else
            free(shared->writer.state);
        mr_outfile_abort(shared->file);
        free_chunks(shared->queue);
        free_chunks(shared->spare);
        free(shared);
    }
    free(handle);
}

static struct mr_sink *output_clone(struct mr_sink *sink, struct mr_error *err)
{
    struct handle *clone = mr_alloc(1, sizeof *clone, err);
    if (!clone)
        return NULL;
    *clone = (struct handle){*sink, handle_of(sink)->shared, .is_clone = true};
    return &clone->sink;
}

static const struct mr_sink_ops output_ops = {output_write,           output_finish, output_close,
                                              output_clone,           output_begin,  output_end,
                                              .cancel = output_cancel};

static int start(struct shared *shared, struct mr_error *err)
{
    struct mr_output_config *config = &shared->config;
    shared->file = shared->writer.ops->create ? shared->writer.ops->create(&shared->writer, err)
                                              : mr_outfile_open(config->path, config->temp, err);
    if (!shared->file)
        return -1;
    int fd = mr_outfile_fd(shared->file);
    if ((mr_formats[config->shape.format].binary || config->shape.format == MR_FORMAT_RAW) &&
        isatty(fd)) {
        config->shape.format = MR_FORMAT_KV;
        config->escaped = true;
        config->codec = MR_CODEC_NONE;
    }
    const struct mr_format_row *format = &mr_formats[config->shape.format];
    enum mr_codec named =
        config->path && !config->no_detect ? mr_codec_of_path(config->path) : MR_CODEC_NONE;
    /* The name promises a file that gzip or zstd can read, so their members hold the blocks. */
    bool wrapped = named != MR_CODEC_NONE && config->shape.format == MR_FORMAT_REC;
    if (config->codec == MR_CODEC_NONE || wrapped)
        config->codec = named;
    /* A bare LZ4 block is no file, and a block of ours needs no gzip wrapper. */
    bool by_block = format->binary && !wrapped;
    if (config->codec == (by_block ? MR_CODEC_LZ4_FRAME : MR_CODEC_LZ4))
        config->codec = by_block ? MR_CODEC_LZ4 : MR_CODEC_LZ4_FRAME;
    if (by_block && config->codec == MR_CODEC_GZIP && config->shape.format == MR_FORMAT_REC)
        config->codec = MR_CODEC_ZLIB;
    shared->writer.ops = format->writer;
    shared->writer.codec = by_block ? config->codec : MR_CODEC_NONE;

    size_t memory = config->memory_bytes ? config->memory_bytes : DEFAULT_MEMORY_BYTES;
    size_t for_packer = config->codec == MR_CODEC_NONE ? 0 : memory - memory / 4;
    size_t threads = mr_max(config->threads, 1);
    shared->chunk_bytes =
        mr_clamp((memory - for_packer) / (4 * threads), MIN_CHUNK_BYTES, MAX_CHUNK_BYTES);
    shared->limit_bytes = (memory - for_packer) / 4 * 3;

    struct mr_buffer head = {0};
    int result = format->writer->open ? format->writer->open(&shared->writer, &head, err) : 0;
    if (result == 0 &&
        !(shared->packer = mr_packer_new(&shared->writer, by_block ? MR_CODEC_NONE : config->codec,
                                         shared->file, for_packer, err)))
        result = -1;
    if (result == 0)
        result = mr_packer_put_frame(shared->packer, mr_buffer_slice(&head), err);
    mr_buffer_free(&head);
    mr_pipe_widen(fd);
    return result;
}

struct mr_sink *mr_output_open(const struct mr_output_config *config, struct mr_error *err)
{
    struct shared *shared = mr_alloc(1, sizeof *shared, err);
    struct handle *handle = shared ? mr_alloc(1, sizeof *handle, err) : NULL;
    if (!handle) {
        free(shared);
        return NULL;
    }
    *shared =
        (struct shared){*config,
                        {&shared->config, mr_formats[config->shape.format].writer, .state = NULL},
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER};
    *handle = (struct handle){{&output_ops}, shared, .is_clone = false};
    if (start(shared, err) < 0) {
        output_close(&handle->sink);
        return NULL;
    }
    return &handle->sink;
}
