#include "partition/dealer.h"

#include "base/memory.h"
#include "record/stage.h"

struct dealer {
    struct mr_stage stage;
    const struct mr_partitioner *partitioner;
    const struct mr_order *order;
    struct mr_encoder *encoder;
    mr_dealt *write;
};

static struct dealer *dealer_of(struct mr_sink *sink)
{
    return MR_CONTAINER_OF(sink, struct dealer, stage.sink);
}

static int deal(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct dealer *dealer = dealer_of(sink);
    uint32_t parts[MR_BATCH_RECORDS];
    if (mr_partitioner_assign(dealer->partitioner, dealer->encoder, batch, parts, err) < 0)
        return -1;
    return dealer->write(dealer->stage.out.sink, batch, parts, err);
}

static void close_dealer(struct mr_sink *sink)
{
    struct dealer *dealer = dealer_of(sink);
    mr_stage_release(&dealer->stage);
    mr_encoder_free(dealer->encoder);
    free(dealer);
}

static struct mr_sink *open_like(struct mr_sink *sink, struct mr_sink *next, struct mr_error *err)
{
    const struct dealer *dealer = dealer_of(sink);
    return mr_dealer_open(dealer->partitioner, dealer->order, dealer->write, next, err);
}

static struct mr_sink *clone_dealer(struct mr_sink *sink, struct mr_error *err)
{
    return mr_stage_clone(sink, open_like, err);
}

struct mr_sink *mr_dealer_open(const struct mr_partitioner *partitioner,
                               const struct mr_order *order, mr_dealt *write, struct mr_sink *next,
                               struct mr_error *err)
{
    struct dealer *dealer = mr_alloc(1, sizeof *dealer, err);
    if (!dealer)
        return NULL;
    *dealer = (struct dealer){.partitioner = partitioner, .order = order, .write = write};
    struct mr_sink_ops ops = {deal, mr_stage_finish, close_dealer, .clone = clone_dealer};
    mr_stage_init(&dealer->stage, ops, next);
    if (order->coded && !(dealer->encoder = mr_encoder_new(order, err))) {
        free(dealer);
        return NULL;
    }
    return &dealer->stage.sink;
}
