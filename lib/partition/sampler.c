/* Each record is taken with the same chance. Whenever the sample outgrows its room, that chance
 * falls by a quarter, and so does the sample. The gaps between the records taken are drawn
 * directly, so that the rest cost nothing. That is all that is done in the order of turns. */
#include "partition/sampler.h"

#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/simd.h"
#include "os/turnstile.h"

/* A longer key would push out most of the sample. */
#define MAX_KEY_BYTES (MR_SAMPLE_BYTES / 12)

static const double survival = 0.75;

struct sampler { /* belongs to the turn that is due */
    struct mr_turnstile turnstile;
    struct mr_encoder *encoder;
    struct mr_points *sample;
    struct mr_random random;
    double chance;
    uint64_t gap; /* how many records to pass over next */
};

struct handle {
    struct mr_sink sink;
    struct sampler *sampler;
    bool is_clone, in_turn;
    uint64_t turn;
    struct mr_buffer keys, ends; /* held; where each ends is a uint32_t */
};

static struct handle *handle_of(struct mr_sink *sink)
{
    return MR_CONTAINER_OF(sink, struct handle, sink);
}

static bool survives(void *random)
{
    return mr_random_fraction(random) < survival;
}

static uint64_t draw_gap(struct sampler *sampler)
{
    if (sampler->chance >= 1)
        return 0;
    return (uint64_t)(log1p(-mr_random_fraction(&sampler->random)) / log1p(-sampler->chance));
}

static int take(struct sampler *sampler, struct mr_record record, struct mr_error *err)
{
    struct mr_points *sample = sampler->sample;
    if (record.key.size <= MAX_KEY_BYTES &&
        mr_points_add(sample, sampler->encoder, &(struct mr_batch){&record, 1, .origin = NULL},
                      err) < 0)
        return -1;
    /* Sorting the items may take as much again as they do. */
    while (sample->bytes.size + 2 * sample->items.size > MR_SAMPLE_BYTES) {
        mr_points_filter(sample, survives, &sampler->random);
        sampler->chance *= survival;
    }
    sampler->gap += 1 + draw_gap(sampler);
    return 0;
}

static int hold(struct handle *handle, const struct mr_batch *batch, struct mr_error *err)
{
    size_t bytes = 0, count = batch->count;
    for (size_t i = 0; i < count; i++)
        bytes += batch->records[i].key.size;
    if (mr_buffer_reserve(&handle->keys, bytes, err) < 0 ||
        mr_buffer_reserve(&handle->ends, count * sizeof(uint32_t), err) < 0)
        return -1;
    uint8_t *keys = handle->keys.data, *to = keys + handle->keys.size;
    uint32_t *ends = (uint32_t *)(void *)(handle->ends.data + handle->ends.size);
    const struct mr_record *records = batch->records;
    for (size_t i = 0; i < count; i++) {
        to = mr_copy_fast(to, records[i].key.data, records[i].key.size);
        ends[i] = (uint32_t)(to - keys);
    }
    handle->keys.size += bytes;
    handle->ends.size += count * sizeof *ends;
    return 0;
}

static int sample_held(struct handle *handle, struct mr_error *err)
{
    struct sampler *sampler = handle->sampler;
    const uint32_t *ends = (const uint32_t *)(void *)handle->ends.data;
    size_t count = handle->ends.size / sizeof *ends;
    while (sampler->gap < count) {
        uint32_t start = sampler->gap > 0 ? ends[sampler->gap - 1] : 0;
        struct mr_slice key = {handle->keys.data + start, ends[sampler->gap] - start};
        if (take(sampler, (struct mr_record){key, MR_EMPTY_SLICE}, err) < 0)
            return -1;
    }
    sampler->gap -= count;
    handle->keys.size = handle->ends.size = 0;
    return 0;
}

static int sampler_write(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct handle *handle = handle_of(sink);
    struct sampler *sampler = handle->sampler;
    if (handle->in_turn && !mr_turnstile_is_due(&sampler->turnstile, handle->turn))
        return hold(handle, batch, err);
    if (sample_held(handle, err) < 0)
        return -1;
    while (sampler->gap < batch->count)
        if (take(sampler, batch->records[sampler->gap], err) < 0)
            return mr_batch_blame(batch, sampler->gap, err);
    sampler->gap -= batch->count;
    return 0;
}

static int sampler_begin(struct mr_sink *sink, uint64_t turn, struct mr_error *err)
{
    (void)err;
    handle_of(sink)->in_turn = true;
    handle_of(sink)->turn = turn;
    return 0;
}

static int sampler_end(struct mr_sink *sink, struct mr_error *err)
{
    struct handle *handle = handle_of(sink);
    struct mr_turnstile *turnstile = &handle->sampler->turnstile;
    if (mr_turnstile_wait(turnstile, handle->turn, err) < 0 || sample_held(handle, err) < 0)
        return -1;
    mr_turnstile_pass(turnstile);
    handle->in_turn = false;
    return 0;
}

static void sampler_cancel(struct mr_sink *sink)
{
    mr_turnstile_cancel(&handle_of(sink)->sampler->turnstile);
}

static int sampler_finish(struct mr_sink *sink, struct mr_error *err)
{
    (void)sink, (void)err;
    return 0;
}

static void sampler_close(struct mr_sink *sink)
{
    struct handle *handle = handle_of(sink);
    if (!handle->is_clone) {
        mr_encoder_free(handle->sampler->encoder);
        free(handle->sampler);
    }
    mr_buffer_free(&handle->keys);
    mr_buffer_free(&handle->ends);
    free(handle);
}

static struct mr_sink *sampler_clone(struct mr_sink *sink, struct mr_error *err)
{
    struct handle *clone = mr_alloc(1, sizeof *clone, err);
    if (!clone)
        return NULL;
    *clone = (struct handle){*sink, handle_of(sink)->sampler, .is_clone = true};
    return &clone->sink;
}

struct mr_sink *mr_sampler_open(const struct mr_order *order, struct mr_points *sample,
                                struct mr_error *err)
{
    static const struct mr_sink_ops ops = {sampler_write,           sampler_finish, sampler_close,
                                           sampler_clone,           sampler_begin,  sampler_end,
                                           .cancel = sampler_cancel};
    struct sampler *sampler = mr_alloc(1, sizeof *sampler, err);
    struct handle *handle = sampler ? mr_alloc(1, sizeof *handle, err) : NULL;
    if (!handle) {
        free(sampler);
        return NULL;
    }
    *sampler = (struct sampler){MR_TURNSTILE_INIT, .sample = sample, .chance = 1};
    *handle = (struct handle){{&ops}, sampler, .is_clone = false};
    if (order->coded && !(sampler->encoder = mr_encoder_new(order, err))) {
        sampler_close(&handle->sink);
        return NULL;
    }
    return &handle->sink;
}
