/* Sort a bucket of long items where they lie, in memory or on disk, and fetch each only to write
 * it. Dealing them again would copy them all, and a sample could hold only a few.
 *
 * Each item gets a tag that orders as its key does: which side of a pivot it is on, how much it
 * shares with the pivot, and the next bytes. Items whose tags tie are tagged again, with a random
 * one of them as the pivot, so no prefix, however long, takes more than one round to pass.
 */
#include "base/memory.h"
#include "base/random.h"
#include "base/simd.h"
#include "os/threads.h"
#include "sort/sorter.h"

#define TURN_BYTES (256 * MR_KIB)
enum { TAG_BYTES = 46, BELOW = 0, EQUAL = 1, ABOVE = 2 };

struct rank { /* compares with memcmp */
    uint8_t side, shared[4], next[TAG_BYTES], kept;
};

struct tag {
    struct rank rank;
    uint32_t offset, size; /* of the item, in its piece */
    uint32_t copies;
    bool repeats; /* its key equals that of the tag before */
    uint64_t number;
    struct mr_piece piece;
};

struct tagging {
    struct mr_sorter *sorter;
    struct tag *tags;
    size_t count;
    struct mr_buffer frame, pivot_frame;
    struct mr_random random;

    pthread_mutex_t lock; /* guards the next, and the sorter's sink_turns */
    size_t written;
};

bool mr_tags_suit(const struct mr_sorter *sorter, const struct mr_bucket *bucket)
{
    return bucket->bytes / bucket->count >= MR_TAGGED_ITEM_BYTES &&
           bucket->count * sizeof(struct tag) <= sorter->plan.workspace_bytes;
}

static struct rank rank_of(struct mr_slice key, struct mr_slice pivot)
{
    size_t shared = mr_common_prefix(key.data, pivot.data, mr_min(key.size, pivot.size));
    int order = mr_compare_fast(mr_slice_from(key, shared), mr_slice_from(pivot, shared));
    struct rank rank = {order < 0   ? BELOW
                        : order > 0 ? ABOVE
                                    : EQUAL,
                        .kept = (uint8_t)mr_min(key.size - shared, TAG_BYTES)};
    mr_store_be32(rank.shared, (uint32_t)(order > 0 ? ~shared : shared));
    memcpy(rank.next, key.data + shared, rank.kept);
    return rank;
}

static int compare_tags(const void *left, const void *right, void *layout)
{
    const struct tag *a = left, *b = right;
    int order = memcmp(&a->rank, &b->rank, sizeof a->rank);
    if (order == 0)
        return (a->number > b->number) - (a->number < b->number);
    return (order < 0) != ((const struct mr_layout *)layout)->descending ? -1 : 1;
}

static int fetch(const struct mr_sorter *sorter, unsigned worker, const struct tag *tag,
                 struct mr_buffer *frame, struct mr_item *item, struct mr_error *err)
{
    struct mr_slice items;
    if (mr_piece_load(tag->piece, sorter->workers[worker].spiller, frame, &items, err) < 0)
        return -1;
    *item = mr_item_at(sorter->layout, items.data + tag->offset);
    return 0;
}

/* The first item is the pivot, so its frame is kept. */
static int tag_all(struct tagging *tagging, struct mr_bucket_cursor cursor, struct mr_error *err)
{
    const struct mr_sorter *sorter = tagging->sorter;
    struct mr_slice pivot = MR_EMPTY_SLICE, items;
    struct mr_piece piece;
    for (size_t tagged = 0;;) {
        struct mr_buffer *frame = tagged ? &tagging->frame : &tagging->pivot_frame;
        int found = mr_store_visit(&cursor, sorter->workers->spiller, frame, &piece, &items, err);
        if (found <= 0)
            return found;
        for (size_t at = 0; at < items.size && tagged < tagging->count; tagged++) {
            struct mr_item item = mr_item_at(sorter->layout, items.data + at);
            struct mr_slice key = mr_item_sort_key(sorter->layout, item);
            pivot = tagged ? pivot : key;
            tagging->tags[tagged] =
                (struct tag){rank_of(key, pivot), (uint32_t)at,     item.size,
                             item.copies,         .number = tagged, .piece = piece};
            at = (size_t)(mr_item_end(item) - items.data);
        }
        mr_meter_pulse(sorter->config->meter);
    }
}

static int tag_again(struct tagging *tagging, struct tag *tags, size_t count, struct mr_error *err)
{
    const struct mr_sorter *sorter = tagging->sorter;
    struct mr_item pivot, item;
    const struct tag *chosen = &tags[mr_random_below(&tagging->random, count)];
    if (fetch(sorter, 0, chosen, &tagging->pivot_frame, &pivot, err) < 0)
        return -1;
    for (struct tag *tag = tags; tag < tags + count; tag++) {
        if (fetch(sorter, 0, tag, &tagging->frame, &item, err) < 0)
            return -1;
        tag->rank = rank_of(mr_item_sort_key(sorter->layout, item),
                            mr_item_sort_key(sorter->layout, pivot));
        mr_meter_pulse(sorter->config->meter);
    }
    return 0;
}

static int sort_tags(struct tagging *tagging, struct tag *tags, size_t count, struct mr_error *err)
{
    qsort_r(tags, count, sizeof *tags, compare_tags, &tagging->sorter->layout);
    for (size_t first = 0, end; first < count; first = end) {
        bool undecided = tags[first].rank.kept == TAG_BYTES;
        for (end = first + 1;
             end < count && memcmp(&tags[end].rank, &tags[first].rank, sizeof tags->rank) == 0;
             end++)
            tags[end].repeats = !undecided;
        if (undecided && end - first > 1 &&
            (tag_again(tagging, tags + first, end - first, err) < 0 ||
             sort_tags(tagging, tags + first, end - first, err) < 0))
            return -1;
    }
    return 0;
}

struct turn {
    uint64_t number;
    size_t first, end;
};

/* Repeats stay in the turn of their first, unless they are all written. */
static bool claim_turn(struct tagging *tagging, struct turn *turn)
{
    struct mr_sorter *sorter = tagging->sorter;
    bool keep_all = sorter->config->repeats == MR_REPEATS_KEEP;
    pthread_mutex_lock(&tagging->lock);
    turn->first = turn->end = tagging->written;
    for (size_t bytes = 0; turn->end < tagging->count && mr_sorter_wants_more(sorter) &&
                           (bytes < TURN_BYTES || (!keep_all && tagging->tags[turn->end].repeats));)
        bytes += tagging->tags[turn->end++].size;
    tagging->written = turn->end;
    if (turn->end > turn->first)
        turn->number = sorter->sink_turns++;
    pthread_mutex_unlock(&tagging->lock);
    return turn->end > turn->first;
}

static int write_turn(struct tagging *tagging, unsigned worker, struct turn turn,
                      struct mr_buffer *frame, struct mr_error *err)
{
    struct mr_sorter *sorter = tagging->sorter;
    struct mr_sink *sink = sorter->workers[worker].sink;
    if (mr_sink_begin(sink, turn.number, err) < 0)
        return -1;
    for (const struct tag *tag = tagging->tags + turn.first, *end = tagging->tags + turn.end;
         tag < end;) {
        struct mr_item item;
        if (fetch(sorter, worker, tag, frame, &item, err) < 0)
            return -1;
        uint64_t repeats = 0;
        do {
            repeats += tag->copies;
            mr_meter_advance(sorter->config->meter, tag->size);
        } while (++tag < end && tag->repeats && sorter->config->repeats != MR_REPEATS_KEEP);
        if (mr_emit_item(sorter, item, repeats, sink, err) < 0)
            return -1;
    }
    return mr_sink_end(sink, err);
}

static int write_turns(void *context, unsigned worker, struct mr_error *err)
{
    struct mr_buffer frame = {0};
    int result = 0;
    for (struct turn turn; result == 0 && claim_turn(context, &turn);)
        result = write_turn(context, worker, turn, &frame, err);
    mr_buffer_free(&frame);
    return result;
}

static void cancel(void *context)
{
    mr_sink_cancel(((struct tagging *)context)->sorter->workers->sink);
}

int mr_tags_write(struct mr_sorter *sorter, struct mr_store *store, size_t bucket,
                  struct mr_error *err)
{
    const struct mr_bucket *whole = &mr_store_buckets(store)->list[bucket];
    struct tagging tagging = {sorter, .count = whole->count, .lock = PTHREAD_MUTEX_INITIALIZER};
    size_t room = 2 * tagging.count * sizeof(struct tag); /* qsort takes as much again */
    int threads = mr_sorter_open_sinks(sorter, whole->count > 1 ? whole->bytes : 0, err),
        result = -1;
    if (threads > 0 && mr_make_room(sorter, store, bucket, room, err) == 0 &&
        (tagging.tags = mr_alloc(tagging.count, sizeof(struct tag), err)) &&
        tag_all(&tagging, (struct mr_bucket_cursor){store, bucket, .run = 0}, err) == 0)
        result = sort_tags(&tagging, tagging.tags, tagging.count, err);
    mr_buffer_free(&tagging.frame);
    mr_buffer_free(&tagging.pivot_frame);
    if (result == 0)
        result = mr_run_workers((unsigned)threads, write_turns, cancel, &tagging, err);
    free(tagging.tags);
    mr_meter_count(sorter->config->meter, "buckets_sorted_by_tags", 1);
    return result;
}
