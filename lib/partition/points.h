/* points.h - a list of keys with their codes: split points, or the sample that they come from. */
#pragma once

#include "base/buffer.h"
#include "key/order.h"

struct mr_point {
    size_t at; /* of its string, which a NUL follows, and then the key if that is not the same */
    uint32_t string_size, key_size;
};

struct mr_points { /* a zeroed struct is empty */
    bool coded;
    size_t count;
    struct mr_buffer items; /* of struct mr_point */
    struct mr_buffer bytes;
};

/* What partitioning looks at: the keys' codes, or the keys themselves if `encoder` is NULL. */
MR_MUST_CHECK int mr_partition_strings(struct mr_encoder *encoder, const struct mr_batch *batch,
                                       struct mr_slice *strings, struct mr_error *err);

/* Adds the keys of a batch. */
MR_MUST_CHECK int mr_points_add(struct mr_points *points, struct mr_encoder *encoder,
                                const struct mr_batch *batch, struct mr_error *err);
/* Keeps the points for which `keep` is true, in their order. */
void mr_points_filter(struct mr_points *points, bool (*keep)(void *context), void *context);
/* Sorts a sample and replaces it by the points that divide it most evenly: one fewer than there are
 * parts, or none if it is empty. */
MR_MUST_CHECK int mr_points_choose(struct mr_points *sample, bool descending, size_t part_count,
                                   struct mr_error *err);
void mr_points_free(struct mr_points *points);

/* Both have slack. */
struct mr_slice mr_points_string(const struct mr_points *points, size_t index);
struct mr_slice mr_points_key(const struct mr_points *points, size_t index);
