/* Open an input: measure its pieces, and read far enough to know its shape. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "format/input_state.h"

#define DEFAULT_TURN_BYTES MR_MIB
#define SHORT_PIPE_BYTES (32 * MR_KIB)
enum { TYPICAL_COMPRESSION = 4 };

/* Also finds a missing file before any work is done. Returns 1 if all are regular files. */
static int measure(struct mr_input *shared, struct mr_error *err)
{
    if (!(shared->ends = mr_alloc(shared->pieces.count, sizeof *shared->ends, err)))
        return -1;
    uint64_t total = 0;
    bool regular = true;
    for (size_t i = 0; i < shared->pieces.count; i++) {
        struct mr_descriptor *piece = &shared->pieces.items[i];
        struct stat status;
        if ((mr_piece_is_stdin(piece) ? fstat(STDIN_FILENO, &status) : stat(piece->path, &status)) <
            0)
            return mr_fail_errno(err, "%s", piece->path);
        regular &=
            S_ISREG(status.st_mode) && (!mr_piece_is_stdin(piece) || shared->pieces.count == 1);
        if (piece->whole && S_ISREG(status.st_mode))
            piece->length = (uint64_t)status.st_size;
        shared->ends[i] = total += piece->length;
    }
    return regular;
}

static int read_descriptors(struct mr_input *shared, struct mr_error *err)
{
    struct mr_file *file = shared->current;
    int found = mr_descriptors_ahead(file->stream, err);
    if (found <= 0)
        return found;
    struct mr_buffer text = {0};
    int result = mr_file_read(file, &text, SIZE_MAX / 2, err) < 0 ? -1 : 1;
    mr_input_set_current(shared, NULL);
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
    if (!mr_piece_is_stdin(file->piece))
        return 0;
    if (mr_stream_peek(file->stream, SHORT_PIPE_BYTES, &ahead, err) < 0)
        return -1;
    return ahead.size < SHORT_PIPE_BYTES ? (ssize_t)mr_max(ahead.size, 1) : 0;
}

/* A tool that writes what it reads needs the format to fail in, though one input is missing. */
static void detect_from_any_file(const struct mr_input *shared)
{
    for (size_t i = 0; shared->config->detected && i < shared->pieces.count; i++) {
        const struct mr_descriptor *piece = &shared->pieces.items[i];
        struct stat status;
        struct mr_error ignored;
        if (!mr_piece_is_stdin(piece) && stat(piece->path, &status) == 0 &&
            S_ISREG(status.st_mode)) {
            mr_file_close(mr_file_open(piece, NULL, shared->config, NULL, &ignored));
            return;
        }
    }
}

static int start(struct mr_input_handle *handle, bool follow_splits, struct mr_error *err)
{
    struct mr_input *shared = handle->shared;
    const struct mr_input_config *config = shared->config;
    int regular = measure(shared, err);
    if (regular < 0)
        detect_from_any_file(shared);
    if (regular < 0 || mr_input_advance(shared, err) < 0)
        return -1;
    int followed = follow_splits && shared->pieces.count == 1 &&
                           mr_may_hold_splits(shared->pieces.items, config)
                       ? read_descriptors(shared, err)
                       : 0;
    if (followed != 0)
        return followed < 0 ? -1 : start(handle, false, err);
    while (shared->current && shared->current->head && shared->current->head->vacant &&
           shared->next_piece < shared->pieces.count)
        if (mr_input_advance(shared, err) < 0)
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
    struct mr_input *shared = mr_alloc(1, sizeof *shared, err);
    struct mr_input_handle *handle = shared ? mr_alloc(1, sizeof *handle, err) : NULL;
    if (!handle) {
        free(shared);
        mr_descriptors_free(pieces);
        return NULL;
    }
    *shared = (struct mr_input){config, *pieces, .comments = MR_NO_COMMENTS,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .current_lock = PTHREAD_MUTEX_INITIALIZER};
    *pieces = (struct mr_descriptors){0};
    shared->turn_bytes = config->turn_bytes ? config->turn_bytes : DEFAULT_TURN_BYTES;
    handle->source.ops = &mr_input_ops;
    handle->shared = shared;
    handle->probed_fd = -1;
    if (start(handle, config->follow_splits, err) < 0) {
        mr_source_close(&handle->source);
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
