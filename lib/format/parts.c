/* A handle encodes its turn and adds up what each part gets. Only reserving that room in the store
 * is done in the order of turns; the records are copied there afterwards. */
#include "format/parts.h"

#include "base/memory.h"
#include "format/part_files.h"
#include "os/turnstile.h"
#include "record/encoding.h"

#define OUTPUT_BYTES_A_THREAD (8 * MR_MIB)

struct shared {
    struct mr_parts_config config;
    struct mr_sink *file; /* if there is no directory */
    struct mr_part_store *store;
    struct mr_turnstile turnstile;
};

struct held {
    uint32_t part, size;
};

struct handle {
    struct mr_sink sink;
    struct shared *shared;
    bool is_clone, in_turn;
    uint64_t turn;
    struct mr_buffer encoded, held; /* records, and a struct held for each */
    struct mr_part_room *rooms;     /* for every part */
    uint32_t *parts;                /* those whose rooms are not empty */
    size_t part_count;
    struct mr_spiller *spiller;
};

static const struct mr_sink_ops parts_ops;

static struct handle *handle_of(struct mr_sink *sink)
{
    return MR_CONTAINER_OF(sink, struct handle, sink);
}

static void fill_rooms(struct handle *handle)
{
    const uint8_t *from = handle->encoded.data;
    const struct held *held = (const struct held *)(void *)handle->held.data;
    struct mr_part_room *rooms = handle->rooms;
    for (const struct held *end = held + handle->held.size / sizeof *held; held < end; held++) {
        size_t size = held->size;
        struct mr_part_room room = rooms[held->part];
        rooms[held->part] = (struct mr_part_room){room.at + size, room.bytes - size};
        if (room.bytes >= size + MR_SLACK)
            mr_copy_short(room.at, from, size);
        else /* what follows is another thread's */
            memcpy(room.at, from, size);
        from += size;
    }
    handle->encoded.size = handle->held.size = handle->part_count = 0;
}

static int store_held(struct handle *handle, bool ends_turn, struct mr_error *err)
{
    struct shared *shared = handle->shared;
    struct mr_part_generation *generation = NULL;
    if (handle->in_turn && mr_turnstile_wait(&shared->turnstile, handle->turn, err) < 0)
        return -1;
    if (handle->part_count > 0 &&
        !(generation = mr_part_store_reserve(shared->store, handle->parts, handle->part_count,
                                             handle->rooms, err)))
        return -1;
    if (ends_turn)
        mr_turnstile_pass(&shared->turnstile);
    if (!generation)
        return 0;
    fill_rooms(handle);
    return mr_part_store_filled(shared->store, generation, handle->spiller, err);
}

/* For a record that is too long to hold. Returns 1, as a count. */
static ssize_t store_long(struct handle *handle, struct mr_record record, uint32_t part,
                          struct mr_error *err)
{
    if (store_held(handle, false, err) < 0)
        return -1;
    uint8_t key_size[MR_VARINT_MAX_BYTES], value_size[MR_VARINT_MAX_BYTES];
    struct mr_slice pieces[] = {
        {key_size, (size_t)(mr_varint_put(key_size, record.key.size) - key_size)},
        record.key,
        {value_size, (size_t)(mr_varint_put(value_size, record.value.size) - value_size)},
        record.value};
    struct mr_part_room *room = &handle->rooms[part];
    for (size_t i = 0; i < MR_COUNT_OF(pieces); i++)
        room->bytes += pieces[i].size;
    struct mr_part_store *store = handle->shared->store;
    struct mr_part_generation *generation =
        mr_part_store_reserve(store, &part, 1, handle->rooms, err);
    if (!generation)
        return -1;
    for (size_t i = 0; i < MR_COUNT_OF(pieces); i++)
        room->at = mempcpy(room->at, pieces[i].data, pieces[i].size);
    room->bytes = 0;
    return mr_part_store_filled(store, generation, handle->spiller, err) < 0 ? -1 : 1;
}

/* Takes at least one record from the batch, and returns how many. */
static ssize_t take(struct handle *handle, struct mr_batch batch, const uint32_t *part_of,
                    struct mr_error *err)
{
    size_t count = 0, bytes = 0, limit = handle->shared->config.held_bytes / 2;
    for (; count < batch.count; count++) {
        size_t size = batch.records[count].key.size + batch.records[count].value.size;
        if (bytes + size > limit)
            break;
        bytes += size;
    }
    if (count == 0)
        return store_long(handle, batch.records[0], part_of[0], err);
    if (mr_buffer_reserve(&handle->encoded, bytes + count * MR_RECORD_SIZES_BYTES, err) < 0 ||
        mr_buffer_reserve(&handle->held, count * sizeof(struct held), err) < 0)
        return -1;

    uint8_t *to = handle->encoded.data + handle->encoded.size;
    struct held *held = (struct held *)(void *)(handle->held.data + handle->held.size);
    struct mr_part_room *rooms = handle->rooms;
    uint32_t *new_part = handle->parts + handle->part_count;
    for (size_t i = 0; i < count; i++) {
        uint8_t *end = mr_record_put(to, batch.records[i]);
        uint32_t part = *new_part = part_of[i], size = (uint32_t)(end - to);
        new_part += rooms[part].bytes == 0;
        rooms[part].bytes += size;
        held[i] = (struct held){part, size};
        to = end;
    }
    handle->encoded.size = (size_t)(to - handle->encoded.data);
    handle->held.size += count * sizeof *held;
    handle->part_count = (size_t)(new_part - handle->parts);
    return (ssize_t)count;
}

int mr_parts_write(void *parts, const struct mr_batch *batch, const uint32_t *part_of,
                   struct mr_error *err)
{
    struct mr_sink *sink = parts;
    if (sink->ops != &parts_ops) /* a file of one part is a plain output */
        return mr_sink_write(sink, batch, err);
    struct handle *handle = handle_of(sink);
    for (size_t done = 0; done < batch->count;) {
        struct mr_batch rest = {batch->records + done, batch->count - done, .origin = NULL};
        ssize_t count = take(handle, rest, part_of + done, err);
        bool full = handle->encoded.size + handle->held.size >= handle->shared->config.held_bytes;
        if (count < 0 || (full && store_held(handle, false, err) < 0))
            return -1;
        done += (size_t)count;
    }
    return 0;
}

static int parts_write(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    return mr_parts_write(sink, batch, (uint32_t[MR_BATCH_RECORDS]){0}, err);
}

static int parts_begin(struct mr_sink *sink, uint64_t turn, struct mr_error *err)
{
    struct handle *handle = handle_of(sink);
    int result = store_held(handle, false, err);
    handle->in_turn = true;
    handle->turn = turn;
    return result;
}

static int parts_end(struct mr_sink *sink, struct mr_error *err)
{
    int result = store_held(handle_of(sink), true, err);
    handle_of(sink)->in_turn = false;
    return result;
}

static void parts_cancel(struct mr_sink *sink)
{
    mr_turnstile_cancel(&handle_of(sink)->shared->turnstile);
    mr_part_store_cancel(handle_of(sink)->shared->store);
}

static void free_buffers(struct handle *handle)
{
    mr_buffer_free(&handle->encoded);
    mr_buffer_free(&handle->held);
    mr_spiller_free(handle->spiller);
    free(handle->rooms);
    free(handle->parts);
    *handle = (struct handle){handle->sink, handle->shared, .is_clone = handle->is_clone};
}

static int parts_finish(struct mr_sink *sink, struct mr_error *err)
{
    struct handle *handle = handle_of(sink);
    const struct shared *shared = handle->shared;
    const struct mr_parts_config *config = &shared->config;
    if (store_held(handle, false, err) < 0)
        return -1;
    free_buffers(handle);
    if (handle->is_clone)
        return 0;
    return shared->file
               ? mr_part_files_write_indexed(shared->store, &config->output, shared->file, err)
               : mr_part_files_write(shared->store, &config->output, config->directory, err);
}

static void parts_close(struct mr_sink *sink)
{
    struct handle *handle = handle_of(sink);
    if (!handle->is_clone) {
        mr_sink_close(handle->shared->file);
        mr_part_store_free(handle->shared->store);
        free(handle->shared);
    }
    free_buffers(handle);
    free(handle);
}

/* It starts as a clone, which does not own what is shared. */
static struct mr_sink *new_handle(struct shared *shared, struct mr_error *err)
{
    size_t count = shared->config.output.parts;
    struct handle *handle = mr_alloc(1, sizeof *handle, err);
    if (!handle)
        return NULL;
    *handle = (struct handle){{&parts_ops}, shared, .is_clone = true};
    if ((handle->rooms = mr_alloc(count, sizeof *handle->rooms, err)) &&
        (handle->parts = mr_alloc(count + 1, sizeof *handle->parts, err)) &&
        (handle->spiller = mr_spiller_new(err)))
        return &handle->sink;
    parts_close(&handle->sink);
    return NULL;
}

static struct mr_sink *parts_clone(struct mr_sink *sink, struct mr_error *err)
{
    return new_handle(handle_of(sink)->shared, err);
}

static const struct mr_sink_ops parts_ops = {parts_write,           parts_finish, parts_close,
                                             parts_clone,           parts_begin,  parts_end,
                                             .cancel = parts_cancel};

static int start(struct shared *shared, struct mr_error *err)
{
    struct mr_parts_config *config = &shared->config;
    struct mr_output_config *output = &config->output;
    size_t memory = mr_max(output->memory_bytes, 2 * MR_MIB);
    config->held_bytes = mr_max(config->held_bytes, 64 * MR_KIB);
    output->threads = (unsigned)mr_max(output->threads, 1);
    output->memory_bytes = mr_min(memory / 4, output->threads * OUTPUT_BYTES_A_THREAD);
    struct mr_part_store_config store = {output->parts, output->threads,
                                         memory - output->memory_bytes, config->expected_bytes,
                                         .spill = {output->temp, .meter = output->meter}};
    if (!(shared->store = mr_part_store_new(&store, err)))
        return -1;
    return config->directory || (shared->file = mr_output_open(output, err)) ? 0 : -1;
}

struct mr_sink *mr_parts_open(const struct mr_parts_config *config, struct mr_error *err)
{
    struct mr_output_config output = config->output;
    if (!config->directory && output.shape.format != MR_FORMAT_REC) {
        mr_error_set(err, MR_ERR_USAGE,
                     "only a record file can hold parts; use --to rec, or --dir");
        return NULL;
    }
    if (!config->directory && output.parts == 1) {
        output.memory_bytes = mr_min(output.memory_bytes, output.threads * OUTPUT_BYTES_A_THREAD);
        return mr_output_open(&output, err);
    }
    struct shared *shared = mr_alloc(1, sizeof *shared, err);
    if (!shared)
        return NULL;
    *shared = (struct shared){*config, .turnstile = MR_TURNSTILE_INIT};
    struct mr_sink *sink = new_handle(shared, err);
    if (!sink) {
        free(shared);
        return NULL;
    }
    handle_of(sink)->is_clone = false;
    if (start(shared, err) == 0)
        return sink;
    parts_close(sink);
    return NULL;
}
