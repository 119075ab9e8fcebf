/* What is decompressed early waits in each stream's own look-ahead, so that whoever takes the
 * stream reads it as any other. */
#include "format/read_ahead.h"

#include <pthread.h>

#include "base/memory.h"
#include "format/reader.h"
#include "os/limits.h"

#define STEP_BYTES (256 * MR_KIB)
#define MOST_STEP_COST (STEP_BYTES + mr_stream_decoder_bytes(MR_CODEC_LZ4_FRAME))
enum { MOST_FILES = 64 };

struct slot {
    struct mr_stream *stream;
    size_t shown_bytes, cost_bytes;
    bool busy, done;
};

struct mr_read_ahead {
    const struct mr_descriptors *pieces;
    const struct mr_input_config *config;
    size_t memory_bytes, most_files;

    pthread_mutex_t lock; /* guards the rest, except a slot that is busy */
    pthread_cond_t stepped;
    size_t first;      /* the piece that will be taken next */
    size_t cost_bytes; /* of all slots, and of the stream last taken */
    size_t taken_cost_bytes;
    struct slot slots[MOST_FILES]; /* a ring, by piece */
};

struct mr_read_ahead *mr_read_ahead_new(const struct mr_descriptors *pieces, size_t first,
                                        const struct mr_input_config *config, struct mr_error *err)
{
    struct mr_read_ahead *ahead = mr_alloc(1, sizeof *ahead, err);
    if (!ahead)
        return NULL;
    *ahead = (struct mr_read_ahead){
        .pieces = pieces,
        .config = config,
        .memory_bytes = mr_stream_memory_bytes(config->read_ahead_bytes),
        .most_files = mr_min(mr_limit_open_files() / 16, MOST_FILES - 1), /* one is being taken */
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .stepped = PTHREAD_COND_INITIALIZER,
        .first = first,
    };
    return ahead;
}

void mr_read_ahead_free(struct mr_read_ahead *ahead)
{
    for (size_t i = 0; ahead && i < MOST_FILES; i++)
        mr_stream_close(ahead->slots[i].stream);
    free(ahead);
}

bool mr_read_ahead_suits(const struct mr_stream *stream)
{
    enum mr_codec codec = mr_stream_info(stream).codec;
    return codec != MR_CODEC_NONE && codec != MR_CODEC_BZIP2;
}

/* What is read of a pipe could not be read again. Only a regular file has been given a length. */
static bool can_reopen(const struct mr_descriptor *piece)
{
    return piece->whole && piece->length > 0 && !mr_piece_is_stdin(piece);
}

/* Returns false if the stream is of no use. */
static bool extend(struct slot *slot, const struct mr_descriptor *piece,
                   const struct mr_input_config *config)
{
    struct mr_error ignored;
    struct mr_slice shown;
    size_t wanted = slot->shown_bytes + STEP_BYTES;
    if ((!slot->stream && !(slot->stream = mr_piece_open_stream(piece, config, &ignored))) ||
        !mr_read_ahead_suits(slot->stream) ||
        mr_stream_peek(slot->stream, wanted, &shown, &ignored) < 0)
        return false;
    slot->shown_bytes = shown.size;
    slot->done = shown.size < wanted;
    return true;
}

/* zstd's window may hold all that has been made. */
static size_t cost_of(const struct slot *slot)
{
    if (!slot->stream)
        return 0;
    enum mr_codec codec = mr_stream_info(slot->stream).codec;
    return slot->shown_bytes * (codec == MR_CODEC_ZSTD ? 2 : 1) + mr_stream_decoder_bytes(codec);
}

/* Holds the lock. No file gets all the memory, since it keeps its share while it is read. */
static struct slot *choose_slot(struct mr_read_ahead *ahead, size_t *piece)
{
    size_t end = mr_min(ahead->first + ahead->most_files, ahead->pieces->count);
    if (ahead->cost_bytes + MOST_STEP_COST > ahead->memory_bytes)
        return NULL;
    for (*piece = ahead->first; *piece < end; ++*piece) {
        struct slot *slot = &ahead->slots[*piece % MOST_FILES];
        if (!slot->busy && !slot->done && slot->cost_bytes < ahead->memory_bytes / 2 &&
            can_reopen(&ahead->pieces->items[*piece]))
            return slot;
    }
    return NULL;
}

bool mr_read_ahead_step(struct mr_read_ahead *ahead)
{
    size_t piece;
    pthread_mutex_lock(&ahead->lock);
    struct slot *slot = choose_slot(ahead, &piece);
    if (slot) {
        struct slot own = *slot;
        slot->busy = true;
        ahead->cost_bytes += MOST_STEP_COST;
        pthread_mutex_unlock(&ahead->lock);
        if (!extend(&own, &ahead->pieces->items[piece], ahead->config)) {
            mr_stream_close(own.stream);
            own = (struct slot){.done = true};
        }
        own.cost_bytes = cost_of(&own);
        pthread_mutex_lock(&ahead->lock);
        ahead->cost_bytes += own.cost_bytes - slot->cost_bytes - MOST_STEP_COST;
        *slot = own;
        pthread_cond_broadcast(&ahead->stepped);
    }
    pthread_mutex_unlock(&ahead->lock);
    return slot != NULL;
}

struct mr_stream *mr_read_ahead_take(struct mr_read_ahead *ahead, size_t piece)
{
    struct slot *slot = &ahead->slots[piece % MOST_FILES];
    pthread_mutex_lock(&ahead->lock);
    ahead->first = piece + 1;
    while (slot->busy)
        pthread_cond_wait(&ahead->stepped, &ahead->lock);
    struct mr_stream *stream = slot->stream;
    ahead->cost_bytes -= ahead->taken_cost_bytes;
    ahead->taken_cost_bytes = slot->cost_bytes;
    *slot = (struct slot){0};
    pthread_mutex_unlock(&ahead->lock);
    return stream;
}
