/* Claims are made under one lock, file after file. A file stays open while any handle reads a turn
 * of it, and the file that gave the shape stays open to the end. */
#include <unistd.h>

#include "base/memory.h"
#include "format/input_state.h"

static const struct mr_input_handle *view_of(const struct mr_source *source)
{
    return (const struct mr_input_handle *)source;
}

static void release(struct mr_file *file)
{
    if (file && --file->users == 0)
        mr_file_close(file);
}

void mr_input_set_current(struct mr_input *shared, struct mr_file *file)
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

static int start_reading_ahead(struct mr_input *shared, struct mr_error *err)
{
    if (shared->ahead || shared->config->threads <= 1 ||
        shared->next_piece == shared->pieces.count || !mr_read_ahead_suits(shared->current->stream))
        return 0;
    shared->ahead = mr_read_ahead_new(&shared->pieces, shared->next_piece, shared->config, err);
    return shared->ahead ? 0 : -1;
}

int mr_input_advance(struct mr_input *shared, struct mr_error *err)
{
    /* Standard input is used up by its first mention, even where it is a file that pread reads. */
    shared->read_stdin |= shared->current && mr_piece_is_stdin(shared->current->piece);
    mr_input_set_current(shared, NULL);
    while (shared->read_stdin && shared->next_piece < shared->pieces.count &&
           mr_piece_is_stdin(&shared->pieces.items[shared->next_piece]))
        shared->next_piece++;
    if (shared->next_piece == shared->pieces.count)
        return 0;
    const struct mr_source *like = shared->config->like;
    const struct mr_file *first = like ? view_of(like)->shared->first : shared->first;
    size_t piece = shared->next_piece++;
    struct mr_stream *begun = shared->ahead ? mr_read_ahead_take(shared->ahead, piece) : NULL;
    struct mr_file *file =
        mr_file_open(&shared->pieces.items[piece], begun, shared->config, first, err);
    if (!file)
        return -1;
    mr_input_set_current(shared, file);
    if (start_reading_ahead(shared, err) < 0)
        return -1;
    if (first && shared->config->comment_prefix &&
        shared->config->late_comments == MR_COMMENTS_COLLECT &&
        mr_comments_take_top(&shared->comments, file, first, shared->turns, err) < 0)
        return -1;
    return 1;
}

static void count_progress(struct mr_input *shared, const struct mr_file *file)
{
    uint64_t read = file->fd >= 0 ? file->offset : mr_stream_info(file->stream).stored_read;
    read = mr_max(read, shared->stored_read);
    mr_meter_advance(shared->config->meter, read - shared->stored_read);
    mr_meter_count(shared->config->meter, "input_bytes", read - shared->stored_read);
    shared->stored_read = read;
}

static int claim_locked(struct mr_input *shared, struct mr_turn *turn, struct mr_error *err)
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
        if (mr_input_advance(shared, err) < 0)
            return -1;
    }
    return 0;
}

static void lock_and_work_meanwhile(struct mr_input *shared)
{
    while (pthread_mutex_trylock(&shared->lock) != 0) {
        if (!shared->ahead || shared->cancelled || !mr_read_ahead_step(shared->ahead)) {
            pthread_mutex_lock(&shared->lock);
            return;
        }
    }
}

static int input_claim(struct mr_source *source, uint64_t *number, struct mr_error *err)
{
    struct mr_input_handle *handle = mr_input_handle_of(source);
    struct mr_input *shared = handle->shared;
    struct mr_turn *turn = &handle->turn;
    turn->turn_bytes = shared->turn_bytes;
    if (turn->bytes.capacity > 4 * turn->turn_bytes + MR_MIB / 4)
        mr_buffer_free(&turn->bytes); /* a long record grew it */
    turn->bytes.size = turn->tail = turn->start = turn->end = turn->block_records = 0;
    turn->rest = turn->block = MR_EMPTY_SLICE;

    lock_and_work_meanwhile(shared);
    release(turn->file);
    turn->file = NULL;
    struct mr_stopwatch start = mr_meter_stopwatch(shared->config->meter, CLOCK_THREAD_CPUTIME_ID);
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
    struct mr_input_handle *handle = mr_input_handle_of(source);
    struct mr_input *shared = handle->shared;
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
        *batch = (struct mr_batch){handle->turn.records, (size_t)count, .origin = source};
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
    const struct mr_turn *turn = &mr_input_handle_of(source)->turn;
    uintptr_t start = (uintptr_t)mr_turn_record_start(turn, index) - (uintptr_t)turn->bytes.data;
    return turn->offset + (start <= turn->bytes.size ? start : 0);
}

static struct mr_position input_locate(struct mr_source *source, size_t index)
{
    struct mr_input_handle *handle = mr_input_handle_of(source);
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
    struct mr_input *shared = mr_input_handle_of(source)->shared;
    shared->cancelled = true;
    pthread_mutex_lock(&shared->current_lock);
    if (shared->current)
        mr_stream_cancel(shared->current->stream);
    pthread_mutex_unlock(&shared->current_lock);
}

static void input_close(struct mr_source *source)
{
    struct mr_input_handle *handle = mr_input_handle_of(source);
    struct mr_input *shared = handle->shared;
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
        mr_read_ahead_free(shared->ahead);
        mr_comments_free(&shared->comments);
        mr_descriptors_free(&shared->pieces);
        free(shared->ends);
        free(shared);
    }
    free(handle);
}

static struct mr_source *input_clone(struct mr_source *source, struct mr_error *err)
{
    struct mr_input_handle *clone = mr_alloc(1, sizeof *clone, err);
    if (!clone)
        return NULL;
    clone->source = (struct mr_source){source->ops, source->size_bytes, source->can_probe,
                                       source->keys_only, .probes_blocks = source->probes_blocks};
    clone->shared = mr_input_handle_of(source)->shared;
    clone->is_clone = true;
    clone->probed_fd = -1;
    return &clone->source;
}

const struct mr_source_ops mr_input_ops = {input_claim,    input_read,   input_close,
                                           input_clone,    input_cancel, input_locate,
                                           mr_input_probe, input_offset};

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
    mr_input_handle_of(input)->shared->turn_bytes = turn_bytes;
}
