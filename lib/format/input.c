/* Claims are made under one lock, file after file. A file stays open while any handle reads a turn
 * of it, and the file that gave the shape stays open to the end. */
#include "format/input.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "format/comments.h"
#include "format/reader.h"
#include "os/io.h"

#define DEFAULT_TURN_BYTES MR_MIB
#define SHORT_PIPE_BYTES (32 * MR_KIB)
enum { PROBE_BYTES = 1024, MAX_PROBE_BYTES = 16 * 1024, TYPICAL_COMPRESSION = 4 };

struct shared {
    const struct mr_input_config *config;
    struct mr_descriptors pieces;
    uint64_t *ends; /* of each piece, were they put end to end */
    struct mr_file *first;
    struct mr_shape shape;
    size_t turn_bytes;
    struct mr_comments comments;
    atomic_bool cancelled;

    pthread_mutex_t lock; /* guards the rest, and the files' `users` */
    size_t next_piece;
    uint64_t turns, stored_read;
    bool failed, read_stdin;
    pthread_mutex_t current_lock; /* held as well to change `current`, for cancelling */
    struct mr_file *current;
};

struct handle {
    struct mr_source source;
    struct shared *shared;
    bool is_clone;
    uint64_t number, records;   /* of the turn */
    const uint8_t *first_start; /* of its first record */
    uint64_t first_batch_row;
    size_t probed_piece;
    int probed_fd;
    struct mr_turn turn;
};

static struct handle *handle_of(struct mr_source *source)
{
    return MR_CONTAINER_OF(source, struct handle, source);
}

static const struct handle *view_of(const struct mr_source *source)
{
    return (const struct handle *)source;
}

static void release(struct mr_file *file)
{
    if (file && --file->users == 0)
        mr_file_close(file);
}

static void set_current(struct shared *shared, struct mr_file *file)
{
    pthread_mutex_lock(&shared->current_lock);
    struct mr_file *old = shared->current;
    shared->current = file;
    pthread_mutex_unlock(&shared->current_lock);
    release(old);
    shared->stored_read = 0;
    if (file) {
        file->users++;
        shared->stored_read = file->piece->offset;
    }
}

static bool is_stdin(const struct mr_descriptor *piece)
{
    return piece->whole && strcmp(piece->path, "-") == 0;
}

static int open_next(struct shared *shared, struct mr_error *err)
{
    /* Standard input is used up by its first mention, even where it is a file that pread reads. */
    shared->read_stdin |= shared->current && is_stdin(shared->current->piece);
    set_current(shared, NULL);
    while (shared->read_stdin && shared->next_piece < shared->pieces.count &&
           is_stdin(&shared->pieces.items[shared->next_piece]))
        shared->next_piece++;
    if (shared->next_piece == shared->pieces.count)
        return 0;
    const struct mr_source *like = shared->config->like;
    const struct mr_file *first = like ? view_of(like)->shared->first : shared->first;
    struct mr_file *file =
        mr_file_open(&shared->pieces.items[shared->next_piece++], shared->config, first, err);
    if (!file)
        return -1;
    set_current(shared, file);
    if (first && shared->config->comment_prefix &&
        shared->config->late_comments == MR_COMMENTS_COLLECT &&
        mr_comments_take_top(&shared->comments, file, first, shared->turns, err) < 0)
        return -1;
    return 1;
}

static void count_progress(struct shared *shared, const struct mr_file *file)
{
    uint64_t read = file->fd >= 0 ? file->offset : mr_stream_info(file->stream).stored_read;
    read = mr_max(read, shared->stored_read);
    mr_meter_advance(shared->config->meter, read - shared->stored_read);
    mr_meter_count(shared->config->meter, "input_bytes", read - shared->stored_read);
    shared->stored_read = read;
}

static int claim_locked(struct shared *shared, struct mr_turn *turn, struct mr_error *err)
{
    while (shared->current) {
        struct mr_file *file = shared->current;
        if (shared->cancelled)
            return mr_fail(err, MR_ERR_CANCELLED, "cancelled");
        int claimed = file->ops->claim(file, turn, err);
        count_progress(shared, file);
        if (claimed > 0) {
            turn->file = file;
            file->users++;
        }
        if (claimed != 0)
            return claimed;
        if (open_next(shared, err) < 0)
            return -1;
    }
    return 0;
}

static int input_claim(struct mr_source *source, uint64_t *number, struct mr_error *err)
{
    struct handle *handle = handle_of(source);
    struct shared *shared = handle->shared;
    struct mr_turn *turn = &handle->turn;
    turn->turn_bytes = shared->turn_bytes;
    if (turn->bytes.capacity > 4 * turn->turn_bytes + MR_MIB / 4)
        mr_buffer_free(&turn->bytes); /* a long record grew it */
    turn->bytes.size = turn->tail = turn->start = turn->end = turn->block_records = 0;
    turn->rest = turn->block = MR_EMPTY_SLICE;

    pthread_mutex_lock(&shared->lock);
    release(turn->file);
    turn->file = NULL;
    double start = mr_monotonic_seconds();
    int claimed = shared->failed ? mr_fail(err, MR_ERR_CANCELLED, "cancelled")
                                 : claim_locked(shared, turn, err);
    mr_meter_time(shared->config->meter, "serial_input_us", start);
    shared->failed = claimed < 0;
    if (claimed > 0)
        *number = handle->number = shared->turns++;
    pthread_mutex_unlock(&shared->lock);
    if (claimed == 0)
        mr_buffer_free(&turn->bytes);
    if (claimed > 0 && turn->end > 0 && turn->file->ops->load &&
        turn->file->ops->load(turn, err) < 0)
        return -1;
    return claimed;
}

static ssize_t input_read(struct mr_source *source, struct mr_batch *batch, struct mr_error *err)
{
    struct handle *handle = handle_of(source);
    struct shared *shared = handle->shared;
    const struct mr_input_config *config = shared->config;
    ssize_t count;
    while ((count = handle->turn.file->ops->read(&handle->turn, err)) > 0) {
        if (config->comment_prefix && config->late_comments != MR_COMMENTS_KEEP &&
            handle->turn.file->shape.format <= MR_FORMAT_TSV)
            count = mr_comments_take(&shared->comments, &handle->turn, handle->number,
                                     (size_t)count, err);
        if (count != 0)
            break;
    }
    if (count > 0) {
        *batch = (struct mr_batch){handle->turn.records, (size_t)count, source};
        if (handle->records == 0) {
            handle->first_start = mr_turn_record_start(&handle->turn, 0);
            handle->first_batch_row = handle->turn.batch_row;
        }
        handle->records += (size_t)count;
    } else {
        mr_meter_count(config->meter, "input_records", handle->records);
        handle->records = 0;
    }
    return count;
}

static uint64_t input_offset(struct mr_source *source, size_t index)
{
    const struct mr_turn *turn = &handle_of(source)->turn;
    uintptr_t start = (uintptr_t)mr_turn_record_start(turn, index) - (uintptr_t)turn->bytes.data;
    return turn->offset + (start <= turn->bytes.size ? start : 0);
}

static struct mr_position input_locate(struct mr_source *source, size_t index)
{
    struct handle *handle = handle_of(source);
    struct mr_turn *turn = &handle->turn;
    if (index == MR_FIRST_OF_TURN) {
        index = 0;
        turn->has_starts = true;
        turn->starts[0] = handle->first_start;
        turn->batch_row = handle->first_batch_row;
    }
    return (struct mr_position){turn->file->name, turn->file->ops->row(turn, index),
                                input_offset(source, index)};
}

static void input_cancel(struct mr_source *source)
{
    struct shared *shared = handle_of(source)->shared;
    shared->cancelled = true;
    pthread_mutex_lock(&shared->current_lock);
    if (shared->current)
        mr_stream_cancel(shared->current->stream);
    pthread_mutex_unlock(&shared->current_lock);
}

static int probed_fd(struct handle *handle, size_t piece, struct mr_error *err)
{
    const struct shared *shared = handle->shared;
    const char *path = shared->pieces.items[piece].path;
    if (shared->first->piece == &shared->pieces.items[piece])
        return shared->first->fd;
    if (handle->probed_fd >= 0 && handle->probed_piece == piece)
        return handle->probed_fd;
    if (handle->probed_fd >= 0)
        close(handle->probed_fd);
    handle->probed_piece = piece;
    handle->probed_fd = open(path, O_RDONLY | O_CLOEXEC);
    return handle->probed_fd >= 0 ? handle->probed_fd : mr_fail_errno(err, "%s", path);
}

static ssize_t probe_text(struct mr_turn *turn, int fd, const char *name, uint64_t end,
                          struct mr_error *err)
{
    turn->rest = MR_EMPTY_SLICE;
    for (size_t size = PROBE_BYTES; turn->rest.size == 0 && size <= MAX_PROBE_BYTES; size *= 4) {
        size_t wanted = mr_min(size, end - turn->offset);
        ssize_t got = mr_pread_full(fd, turn->bytes.data, wanted, turn->offset, name, err);
        if (got < 0)
            return -1;
        turn->bytes.size = (size_t)got;
        turn->file->ops->probe(turn);
    }
    return turn->file->ops->read(turn, err);
}

static ssize_t input_probe(struct mr_source *source, double fraction, struct mr_batch *batch,
                           struct mr_error *err)
{
    struct handle *handle = handle_of(source);
    const struct shared *shared = handle->shared;
    size_t low = 0, high = shared->pieces.count - 1;
    uint64_t at = (uint64_t)(fraction * (double)shared->ends[high]);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (shared->ends[middle] <= at)
            low = middle + 1;
        else
            high = middle;
    }
    const struct mr_descriptor *piece = &shared->pieces.items[low];
    int fd = probed_fd(handle, low, err);
    struct mr_turn *turn = &handle->turn;
    if (fd < 0 || mr_buffer_reserve(&turn->bytes, MAX_PROBE_BYTES, err) < 0)
        return -1;

    turn->file = shared->first;
    turn->offset = piece->offset + at - (low > 0 ? shared->ends[low - 1] : 0);
    ssize_t count = (turn->file->ops->probe ? probe_text : turn->file->ops->probe_blocks)(
        turn, fd, piece->path, turn->offset + shared->ends[low] - at, err);
    if (count < 0 && (err->kind == MR_ERR_DATA || err->kind == MR_ERR_DAMAGE))
        count = 0;
    turn->file = NULL;
    turn->bytes.size = 0;
    *batch = (struct mr_batch){turn->records, count > 0 ? (size_t)count : 0, NULL};
    return count;
}

static void input_close(struct mr_source *source)
{
    struct handle *handle = handle_of(source);
    struct shared *shared = handle->shared;
    pthread_mutex_lock(&shared->lock);
    release(handle->turn.file);
    pthread_mutex_unlock(&shared->lock);
    mr_meter_count(shared->config->meter, "input_records", handle->records);
    mr_buffer_free(&handle->turn.bytes);
    mr_buffer_free(&handle->turn.scratch);
    mr_coder_free(handle->turn.coder);
    if (handle->turn.state)
        handle->turn.free_state(handle->turn.state);
    if (handle->probed_fd >= 0)
        close(handle->probed_fd);
    if (!handle->is_clone) {
        release(shared->current);
        release(shared->first);
        mr_comments_free(&shared->comments);
        mr_descriptors_free(&shared->pieces);
        free(shared->ends);
        free(shared);
    }
    free(handle);
}

static struct mr_source *input_clone(struct mr_source *source, struct mr_error *err)
{
    struct handle *clone = mr_alloc(1, sizeof *clone, err);
    if (!clone)
        return NULL;
    clone->source = (struct mr_source){source->ops, source->size_bytes, source->can_probe,
                                       source->keys_only, .probes_blocks = source->probes_blocks};
    clone->shared = handle_of(source)->shared;
    clone->is_clone = true;
    clone->probed_fd = -1;
    return &clone->source;
}

static const struct mr_source_ops input_ops = {input_claim, input_read,   input_close,
                                               input_clone, input_cancel, input_locate,
                                               input_probe, input_offset};

/* Also finds a missing file before any work is done. Returns 1 if all are regular files. */
static int measure(struct shared *shared, struct mr_error *err)
{
    if (!(shared->ends = mr_alloc(shared->pieces.count, sizeof *shared->ends, err)))
        return -1;
    uint64_t total = 0;
    bool regular = true;
    for (size_t i = 0; i < shared->pieces.count; i++) {
        struct mr_descriptor *piece = &shared->pieces.items[i];
        struct stat status;
        if ((is_stdin(piece) ? fstat(STDIN_FILENO, &status) : stat(piece->path, &status)) < 0)
            return mr_fail_errno(err, "%s", piece->path);
        regular &= S_ISREG(status.st_mode) && (!is_stdin(piece) || shared->pieces.count == 1);
        if (piece->whole && S_ISREG(status.st_mode))
            piece->length = (uint64_t)status.st_size;
        shared->ends[i] = total += piece->length;
    }
    return regular;
}

static int read_descriptors(struct shared *shared, struct mr_error *err)
{
    struct mr_file *file = shared->current;
    int found = mr_descriptors_ahead(file->stream, err);
    if (found <= 0)
        return found;
    struct mr_buffer text = {0};
    int result = mr_file_read(file, &text, SIZE_MAX / 2, err) < 0 ? -1 : 1;
    set_current(shared, NULL);
    mr_descriptors_free(&shared->pieces);
    free(shared->ends);
    shared->ends = NULL;
    shared->next_piece = 0;
    if (result > 0 && mr_descriptors_parse(&shared->pieces, mr_buffer_slice(&text), err) < 0)
        result = -1;
    mr_buffer_free(&text);
    return result;
}

/* The size of standard input, if it ends within a first look; else 0. */
static ssize_t size_if_short(struct mr_file *file, struct mr_error *err)
{
    struct mr_slice ahead;
    if (!is_stdin(file->piece))
        return 0;
    if (mr_stream_peek(file->stream, SHORT_PIPE_BYTES, &ahead, err) < 0)
        return -1;
    return ahead.size < SHORT_PIPE_BYTES ? (ssize_t)mr_max(ahead.size, 1) : 0;
}

/* A tool that writes what it reads needs the format to fail in, though one input is missing. */
static void detect_from_any_file(const struct shared *shared)
{
    for (size_t i = 0; shared->config->detected && i < shared->pieces.count; i++) {
        const struct mr_descriptor *piece = &shared->pieces.items[i];
        struct stat status;
        struct mr_error ignored;
        if (!is_stdin(piece) && stat(piece->path, &status) == 0 && S_ISREG(status.st_mode)) {
            mr_file_close(mr_file_open(piece, shared->config, NULL, &ignored));
            return;
        }
    }
}

static int start(struct handle *handle, bool follow_splits, struct mr_error *err)
{
    struct shared *shared = handle->shared;
    const struct mr_input_config *config = shared->config;
    int regular = measure(shared, err);
    if (regular < 0)
        detect_from_any_file(shared);
    if (regular < 0 || open_next(shared, err) < 0)
        return -1;
    int followed = follow_splits && shared->pieces.count == 1 &&
                           mr_may_hold_splits(shared->pieces.items, config)
                       ? read_descriptors(shared, err)
                       : 0;
    if (followed != 0)
        return followed < 0 ? -1 : start(handle, false, err);
    while (shared->current && shared->current->head && shared->current->head->vacant &&
           shared->next_piece < shared->pieces.count)
        if (open_next(shared, err) < 0)
            return -1;

    struct mr_file *first = shared->first = shared->current;
    shared->shape.format = config->format ? config->format : config->text_as;
    shared->shape.format = shared->shape.format ? shared->shape.format : MR_FORMAT_LINES;
    if (first) {
        first->users++;
        shared->shape = first->shape;
        uint64_t total = regular ? shared->ends[shared->pieces.count - 1] : 0;
        bool compressed = mr_stream_info(first->stream).codec != MR_CODEC_NONE;
        handle->source.size_bytes = compressed ? total * TYPICAL_COMPRESSION : total;
        if (first->expansion > 1)
            handle->source.size_bytes = (uint64_t)((double)total * first->expansion);
        handle->source.probes_blocks = first->ops->probe_blocks && !config->has_part;
        handle->source.can_probe =
            total > 0 && first->fd >= 0 && (first->ops->probe || handle->source.probes_blocks);
        ssize_t size = !regular && shared->pieces.count == 1 ? size_if_short(first, err) : 0;
        if (size < 0)
            return -1;
        handle->source.size_bytes += (size_t)size;
    }
    handle->source.keys_only = !mr_format_has_values(shared->shape.format);
    return 0;
}

struct mr_source *mr_input_open_pieces(struct mr_descriptors *pieces,
                                       const struct mr_input_config *config, struct mr_error *err)
{
    struct shared *shared = mr_alloc(1, sizeof *shared, err);
    struct handle *handle = shared ? mr_alloc(1, sizeof *handle, err) : NULL;
    if (!handle) {
        free(shared);
        mr_descriptors_free(pieces);
        return NULL;
    }
    *shared = (struct shared){config, *pieces, .comments = MR_NO_COMMENTS,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .current_lock = PTHREAD_MUTEX_INITIALIZER};
    *pieces = (struct mr_descriptors){0};
    shared->turn_bytes = config->turn_bytes ? config->turn_bytes : DEFAULT_TURN_BYTES;
    handle->source.ops = &input_ops;
    handle->shared = shared;
    handle->probed_fd = -1;
    if (start(handle, config->follow_splits, err) < 0) {
        input_close(&handle->source);
        return NULL;
    }
    return &handle->source;
}

struct mr_source *mr_input_open(const char *const *paths, size_t count,
                                const struct mr_input_config *config, struct mr_error *err)
{
    struct mr_descriptors pieces = {mr_alloc(count, sizeof *pieces.items, err), 0, count};
    if (!pieces.items)
        return NULL;
    for (; pieces.count < count; pieces.count++) {
        struct mr_descriptor *piece = &pieces.items[pieces.count];
        piece->whole = true;
        if (!(piece->path = mr_format(err, "%s", paths[pieces.count]))) {
            mr_descriptors_free(&pieces);
            return NULL;
        }
    }
    return mr_input_open_pieces(&pieces, config, err);
}

const struct mr_shape *mr_input_shape(const struct mr_source *input)
{
    return &view_of(input)->shared->shape;
}

bool mr_input_is_vacant(const struct mr_source *input)
{
    const struct mr_file *first = view_of(input)->shared->first;
    return !first || (first->head && first->head->vacant);
}

const struct mr_descriptors *mr_input_pieces(const struct mr_source *input)
{
    return &view_of(input)->shared->pieces;
}

int mr_input_comments(const struct mr_source *input, struct mr_buffer *to, struct mr_error *err)
{
    return mr_comments_join(&view_of(input)->shared->comments, to, err);
}

void mr_input_set_turn_bytes(struct mr_source *input, size_t turn_bytes)
{
    handle_of(input)->shared->turn_bytes = turn_bytes;
}
