/* bag.c - items lie end to end in one frame, each after its size, and full frames are spilled.
 *
 * A few items are sorted in place. Many go through the sort engine, for which the bag is a source.
 */
#include "task/bag.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "base/simd.h"
#include "sort/sort.h"

enum {
    FEW_ITEMS = 4096,
    INSERTED_ITEMS = 16, /* no more than these are sorted by insertion */
    SIZE_BYTES = sizeof(uint32_t),
};

struct mr_bag {
    struct mr_source source;
    struct mr_sink sink;
    struct mr_bag_config config;
    struct mr_spill_file *file;
    struct mr_spiller *spiller;

    struct mr_buffer frame;
    size_t frame_bytes; /* at which it is spilled */
    uint64_t count;
    uint64_t bytes;

    /* While it is drained. */
    uint64_t file_offset;
    size_t frame_offset;
    uint64_t turn;
    bool turn_unread;
    mr_bag_visitor *visit;
    void *context;
    struct mr_record records[MR_BATCH_RECORDS];
    struct mr_slice few[FEW_ITEMS];
};

static int spill_frame(struct mr_bag *bag, struct mr_error *err)
{
    if (!bag->spiller && !(bag->spiller = mr_spiller_new(err)))
        return -1;
    if (!bag->file && !(bag->file = mr_spill_open(bag->config.spill, 0, err)))
        return -1;
    struct mr_slice frame = mr_buffer_slice(&bag->frame);
    bag->frame.size = 0;
    return mr_spill_append(bag->file, bag->spiller, frame, err);
}

static inline int make_room(struct mr_bag *bag, size_t size, struct mr_error *err)
{
    if (bag->frame.size > 0 && bag->frame.size + size > bag->frame_bytes &&
        spill_frame(bag, err) < 0)
        return -1;
    return mr_buffer_reserve(&bag->frame, size, err);
}

/* Returns where the item's bytes go, or NULL. */
static MR_ALWAYS_INLINE uint8_t *new_item(struct mr_bag *bag, size_t size, struct mr_error *err)
{
    if (make_room(bag, SIZE_BYTES + size, err) < 0)
        return NULL;
    uint8_t *at = bag->frame.data + bag->frame.size;
    bag->frame.size += SIZE_BYTES + size;
    bag->count++;
    bag->bytes += size;
    mr_store_le32(at, (uint32_t)size);
    return at + SIZE_BYTES;
}

int mr_bag_add(struct mr_bag *bag, struct mr_slice head, struct mr_slice tail, struct mr_error *err)
{
    uint8_t *item = new_item(bag, head.size + tail.size, err);
    if (!item)
        return -1;
    memcpy(mempcpy(item, head.data, head.size), tail.data, tail.size);
    return 0;
}

int mr_bag_add_values(struct mr_bag *bag, const struct mr_record *records, size_t count,
                      struct mr_error *err)
{
    for (size_t i = 0; i < count; i++) {
        uint8_t *item = new_item(bag, records[i].value.size, err);
        if (!item)
            return -1;
        mr_copy_short(item, records[i].value.data, records[i].value.size);
    }
    return 0;
}

static struct mr_slice take_item(struct mr_bag *bag)
{
    const uint8_t *at = bag->frame.data + bag->frame_offset;
    struct mr_slice item = {at + SIZE_BYTES, mr_load_le32(at)};
    bag->frame_offset += SIZE_BYTES + item.size;
    return item;
}

/* Returns 1 if the frame has items to take, 0 if no frame has, or -1. */
static inline int load_frame(struct mr_bag *bag, struct mr_error *err)
{
    if (bag->frame_offset < bag->frame.size)
        return 1;
    uint64_t start = bag->file_offset;
    if (!bag->file || start == mr_spill_size(bag->file))
        return 0;
    bag->frame.size = 0;
    bag->frame_offset = 0;
    if (mr_spill_read(bag->file, bag->spiller, &bag->file_offset, &bag->frame, err) < 0)
        return -1;
    mr_spill_release(bag->file, start, bag->file_offset);
    return 1;
}

/* A turn is one batch. */
static int claim_turn(struct mr_source *source, uint64_t *turn, struct mr_error *err)
{
    struct mr_bag *bag = MR_CONTAINER_OF(source, struct mr_bag, source);
    *turn = bag->turn++;
    bag->turn_unread = true;
    return load_frame(bag, err);
}

static ssize_t read_turn(struct mr_source *source, struct mr_batch *batch, struct mr_error *err)
{
    (void)err;
    struct mr_bag *bag = MR_CONTAINER_OF(source, struct mr_bag, source);
    size_t count = 0;
    while (bag->turn_unread && count < MR_BATCH_RECORDS && bag->frame_offset < bag->frame.size)
        bag->records[count++] = (struct mr_record){take_item(bag), MR_EMPTY_SLICE};
    bag->turn_unread = false;
    *batch = (struct mr_batch){.records = bag->records, .count = count};
    return (ssize_t)count;
}

static int visit_batch(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct mr_bag *bag = MR_CONTAINER_OF(sink, struct mr_bag, sink);
    for (size_t i = 0; i < batch->count; i++)
        if (bag->visit(bag->context, batch->records[i].key, err) < 0)
            return -1;
    return 0;
}

static int drain_many(struct mr_bag *bag, bool unique, struct mr_error *err)
{
    static const struct mr_source_ops source_ops = {.claim = claim_turn, .read = read_turn};
    static const struct mr_sink_ops sink_ops = {.write = visit_batch};
    bag->source = (struct mr_source){&source_ops, .size_bytes = bag->bytes, .keys_only = true};
    bag->sink.ops = &sink_ops;
    struct mr_sort_config config = {
        .order = &MR_BYTE_ORDER,
        .repeats = unique ? MR_REPEATS_DROP : MR_REPEATS_KEEP,
        .memory_bytes = bag->config.memory_bytes - bag->config.memory_bytes / 4,
        .threads = bag->config.threads,
        .spill = *bag->config.spill,
    };
    return mr_sort(&bag->source, &bag->sink, &config, err);
}

static int compare_items(const void *a, const void *b)
{
    return mr_compare_short(*(const struct mr_slice *)a, *(const struct mr_slice *)b);
}

static int drain_few(struct mr_bag *bag, bool unique, struct mr_error *err)
{
    struct mr_slice *items = bag->few;
    bool inserting = bag->count <= INSERTED_ITEMS;
    for (size_t i = 0; i < bag->count; i++) {
        struct mr_slice item = take_item(bag);
        size_t at = i;
        for (; inserting && at > 0 && mr_compare_short(item, items[at - 1]) < 0; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
    if (!inserting)
        qsort(items, bag->count, sizeof *items, compare_items);
    for (size_t i = 0; i < bag->count; i++) {
        bool repeat = unique && i > 0 && mr_compare_short(items[i - 1], items[i]) == 0;
        if (!repeat && bag->visit(bag->context, items[i], err) < 0)
            return -1;
    }
    return 0;
}

static int drain_as_added(struct mr_bag *bag, struct mr_error *err)
{
    int more;
    while ((more = load_frame(bag, err)) > 0)
        if (bag->visit(bag->context, take_item(bag), err) < 0)
            return -1;
    return more;
}

/* Everything is then either in the frame or in the file. */
static int start_draining(struct mr_bag *bag, mr_bag_visitor *visit, void *context,
                          struct mr_error *err)
{
    bag->visit = visit;
    bag->context = context;
    return bag->file ? spill_frame(bag, err) : 0;
}

static int end_draining(struct mr_bag *bag, int status)
{
    if (bag->file)
        mr_spill_close(bag->file);
    bag->file = NULL;
    bag->count = bag->bytes = bag->file_offset = bag->turn = 0;
    bag->frame.size = bag->frame_offset = 0;
    return status;
}

int mr_bag_drain(struct mr_bag *bag, bool unique, mr_bag_visitor *visit, void *context,
                 struct mr_error *err)
{
    if (start_draining(bag, visit, context, err) < 0)
        return -1;
    bool few = !bag->file && bag->count <= FEW_ITEMS;
    return end_draining(bag, few ? drain_few(bag, unique, err) : drain_many(bag, unique, err));
}

int mr_bag_replay(struct mr_bag *bag, mr_bag_visitor *visit, void *context, struct mr_error *err)
{
    if (start_draining(bag, visit, context, err) < 0)
        return -1;
    return end_draining(bag, drain_as_added(bag, err));
}

int mr_bag_absorb(struct mr_bag *bag, struct mr_bag *later, struct mr_error *err)
{
    int more = start_draining(later, NULL, NULL, err);
    while (more >= 0 && (more = load_frame(later, err)) > 0) {
        later->frame_offset = later->frame.size;
        if ((more = make_room(bag, later->frame.size, err)) == 0)
            more = mr_buffer_append(&bag->frame, later->frame.data, later->frame.size, err);
    }
    bag->count += later->count;
    bag->bytes += later->bytes;
    return end_draining(later, more);
}

struct mr_bag *mr_bag_new(struct mr_bag_config config, struct mr_error *err)
{
    struct mr_bag *bag = mr_alloc(1, sizeof *bag, err);
    if (bag) {
        bag->config = config;
        bag->frame_bytes = mr_clamp(config.memory_bytes / 16, 16 * MR_KIB, 4 * MR_MIB);
    }
    return bag;
}

void mr_bag_free(struct mr_bag *bag)
{
    if (!bag)
        return;
    mr_spill_close(bag->file);
    mr_spiller_free(bag->spiller);
    mr_buffer_free(&bag->frame);
    free(bag);
}
