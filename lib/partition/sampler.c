/* Each record is taken with the same chance. Whenever the sample outgrows its room, that chance
 * falls by a quarter, and so does the sample. The gaps between the records taken are drawn
 * directly, so that the rest cost nothing. */
#include "partition/sampler.h"

#include <math.h>

#include "base/memory.h"
#include "base/random.h"

/* A longer key would push out most of the sample. */
#define MAX_KEY_BYTES (MR_SAMPLE_BYTES / 12)

static const double survival = 0.75;

struct sampler {
    struct mr_source base;
    struct mr_source *input;
    struct mr_encoder *encoder;
    struct mr_points *sample;
    struct mr_random random;
    double chance;
    uint64_t gap; /* how many records to pass over next */
};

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

static int take(struct sampler *sampler, const struct mr_batch *batch, size_t index,
                struct mr_error *err)
{
    struct mr_points *sample = sampler->sample;
    struct mr_batch one = {&batch->records[index], 1, NULL};
    if (one.records->key.size > MAX_KEY_BYTES)
        return 0;
    if (mr_points_add(sample, sampler->encoder, &one, err) < 0)
        return mr_batch_blame(batch, index, err);
    /* Sorting the items may take as much again as they do. */
    while (sample->bytes.size + 2 * sample->items.size > MR_SAMPLE_BYTES) {
        mr_points_filter(sample, survives, &sampler->random);
        sampler->chance *= survival;
    }
    return 0;
}

static int claim(struct mr_source *source, uint64_t *turn, struct mr_error *err)
{
    struct mr_source *input = MR_CONTAINER_OF(source, struct sampler, base)->input;
    return input->ops->claim(input, turn, err);
}

static ssize_t read_batch(struct mr_source *source, struct mr_batch *batch, struct mr_error *err)
{
    struct sampler *sampler = MR_CONTAINER_OF(source, struct sampler, base);
    ssize_t count = sampler->input->ops->read(sampler->input, batch, err);
    if (count <= 0)
        return count;
    for (; sampler->gap < batch->count; sampler->gap += 1 + draw_gap(sampler))
        if (take(sampler, batch, sampler->gap, err) < 0)
            return -1;
    sampler->gap -= batch->count;
    return count;
}

static void close_sampler(struct mr_source *source)
{
    struct sampler *sampler = MR_CONTAINER_OF(source, struct sampler, base);
    mr_encoder_free(sampler->encoder);
    free(sampler);
}

struct mr_source *mr_sampler_open(struct mr_source *input, const struct mr_order *order,
                                  struct mr_points *sample, struct mr_error *err)
{
    static const struct mr_source_ops ops = {
        .claim = claim, .read = read_batch, .close = close_sampler};
    struct sampler *sampler = mr_alloc(1, sizeof *sampler, err);
    if (!sampler)
        return NULL;
    *sampler = (struct sampler){
        .base = {&ops, input->size_bytes, .keys_only = input->keys_only},
        .input = input,
        .sample = sample,
        .chance = 1,
    };
    if (order->coded && !(sampler->encoder = mr_encoder_new(order, err))) {
        free(sampler);
        return NULL;
    }
    return &sampler->base;
}
