#include "partition/points.h"

#include <stdlib.h>

static struct mr_point *items_of(const struct mr_points *points)
{
    return (struct mr_point *)(void *)points->items.data;
}

static struct mr_slice string_of(const struct mr_points *points, const struct mr_point *point)
{
    return (struct mr_slice){points->bytes.data + point->at, point->string_size};
}

struct mr_slice mr_points_string(const struct mr_points *points, size_t index)
{
    return string_of(points, &items_of(points)[index]);
}

struct mr_slice mr_points_key(const struct mr_points *points, size_t index)
{
    struct mr_slice string = mr_points_string(points, index);
    if (!points->coded)
        return string;
    return (struct mr_slice){string.data + string.size + 1, items_of(points)[index].key_size};
}

int mr_partition_strings(struct mr_encoder *encoder, const struct mr_batch *batch,
                         struct mr_slice *strings, struct mr_error *err)
{
    if (encoder)
        return mr_encode(encoder, batch, strings, err);
    for (size_t i = 0; i < batch->count; i++)
        strings[i] = batch->records[i].key;
    return 0;
}

int mr_points_add(struct mr_points *points, struct mr_encoder *encoder,
                  const struct mr_batch *batch, struct mr_error *err)
{
    struct mr_slice strings[MR_BATCH_RECORDS];
    if (mr_partition_strings(encoder, batch, strings, err) < 0)
        return -1;
    points->coded = encoder != NULL;
    for (size_t i = 0; i < batch->count; i++, points->count++) {
        struct mr_slice key = encoder ? batch->records[i].key : MR_EMPTY_SLICE;
        struct mr_point point = {points->bytes.size, (uint32_t)strings[i].size, (uint32_t)key.size};
        if (mr_buffer_append(&points->bytes, strings[i].data, point.string_size, err) < 0 ||
            mr_buffer_append(&points->bytes, "", 1, err) < 0 ||
            mr_buffer_append(&points->bytes, key.data, key.size, err) < 0 ||
            mr_buffer_append(&points->items, &point, sizeof point, err) < 0)
            return -1;
    }
    return 0;
}

void mr_points_filter(struct mr_points *points, bool (*keep)(void *context), void *context)
{
    struct mr_point *items = items_of(points);
    size_t kept = 0;
    size_t used = 0;
    for (size_t i = 0; i < points->count; i++) {
        if (!keep(context))
            continue;
        struct mr_point point = items[i];
        size_t size = (size_t)point.string_size + 1 + point.key_size;
        memmove(points->bytes.data + used, points->bytes.data + point.at, size);
        point.at = used;
        items[kept++] = point;
        used += size;
    }
    points->count = kept;
    points->items.size = kept * sizeof *items;
    points->bytes.size = used;
}

struct sorting {
    const struct mr_points *points;
    bool descending;
};

/* Ties go by position, so that the choice does not depend on the C library. */
static int compare_points(const void *left, const void *right, void *context)
{
    const struct sorting *sorting = context;
    const struct mr_point *a = sorting->descending ? right : left;
    const struct mr_point *b = sorting->descending ? left : right;
    int order = mr_slice_compare(string_of(sorting->points, a), string_of(sorting->points, b));
    return order != 0 ? order : (a->at > b->at) - (a->at < b->at);
}

/* The first point after `start` that begins a run of equal ones, and is nearest to `wanted`;
 * the count if the run at `start` is the last. */
static size_t nearest_boundary(const struct mr_points *sample, size_t start, size_t wanted)
{
    struct mr_slice string = mr_points_string(sample, wanted);
    size_t below = wanted;
    while (below > start && mr_slice_equal(mr_points_string(sample, below - 1), string))
        below--;
    size_t above = wanted;
    while (above < sample->count && mr_slice_equal(mr_points_string(sample, above), string))
        above++;
    bool below_is_better = above == sample->count || wanted - below <= above - wanted;
    return below > start && below_is_better ? below : above;
}

/* What is left is shared out anew after each point, so a hot key costs the others no parts. */
int mr_points_choose(struct mr_points *sample, bool descending, size_t part_count,
                     struct mr_error *err)
{
    if (sample->count == 0)
        return 0;
    struct mr_point *items = items_of(sample);
    qsort_r(items, sample->count, sizeof *items, compare_points,
            &(struct sorting){sample, descending});

    struct mr_buffer chosen = {0};
    if (mr_buffer_reserve(&chosen, part_count * sizeof *items, err) < 0)
        return -1;
    size_t next = 0;
    for (size_t left = part_count, start = 0; left > 1; left--, chosen.size += sizeof *items) {
        if (next < sample->count)
            next = nearest_boundary(sample, start, start + (sample->count - start) / left);
        if (next < sample->count)
            start = next;
        memcpy(chosen.data + chosen.size, &items[start], sizeof *items);
    }
    mr_buffer_free(&sample->items);
    sample->items = chosen;
    sample->count = part_count - 1;
    return 0;
}

void mr_points_free(struct mr_points *points)
{
    mr_buffer_free(&points->items);
    mr_buffer_free(&points->bytes);
    points->count = 0;
}
