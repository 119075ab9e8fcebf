#include "partition/dealer.h"

#include "base/memory.h"

struct dealer {
    struct mr_sink base;
    const struct mr_partitioner *partitioner;
    const struct mr_order *order;
    struct mr_encoder *encoder;
    mr_dealt *write;
    struct mr_sink *next;
    bool is_clone;
};

static struct dealer *dealer_of(struct mr_sink *sink)
{
    return MR_CONTAINER_OF(sink, struct dealer, base);
}

static int deal(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct dealer *dealer = dealer_of(sink);
    uint32_t parts[MR_BATCH_RECORDS];
    if (mr_partitioner_assign(dealer->partitioner, dealer->encoder, batch, parts, err) < 0)
        return -1;
    return dealer->write(dealer->next, batch, parts, err);
}

static int begin(struct mr_sink *sink, uint64_t turn, struct mr_error *err)
{
    return mr_sink_begin(dealer_of(sink)->next, turn, err);
}

static int end(struct mr_sink *sink, struct mr_error *err)
{
    return mr_sink_end(dealer_of(sink)->next, err);
}

static void cancel(struct mr_sink *sink)
{
    mr_sink_cancel(dealer_of(sink)->next);
}

static int finish(struct mr_sink *sink, struct mr_error *err)
{
    return dealer_of(sink)->is_clone ? mr_sink_finish(dealer_of(sink)->next, err) : 0;
}

static void close_dealer(struct mr_sink *sink)
{
    struct dealer *dealer = dealer_of(sink);
    if (dealer->is_clone)
        mr_sink_close(dealer->next);
    mr_encoder_free(dealer->encoder);
    free(dealer);
}

static struct mr_sink *clone_dealer(struct mr_sink *sink, struct mr_error *err)
{
    const struct dealer *dealer = dealer_of(sink);
    struct mr_sink *next = dealer->next->ops->clone(dealer->next, err);
    struct mr_sink *clone =
        next ? mr_dealer_open(dealer->partitioner, dealer->order, dealer->write, next, err) : NULL;
    if (clone)
        dealer_of(clone)->is_clone = true;
    else
        mr_sink_close(next);
    return clone;
}

struct mr_sink *mr_dealer_open(const struct mr_partitioner *partitioner,
                               const struct mr_order *order, mr_dealt *write, struct mr_sink *next,
                               struct mr_error *err)
{
    static const struct mr_sink_ops ops = {deal,  finish, close_dealer,    clone_dealer,
                                           begin, end,    .cancel = cancel};
    struct dealer *dealer = mr_alloc(1, sizeof *dealer, err);
    if (!dealer)
        return NULL;
    *dealer = (struct dealer){{&ops}, partitioner, order, .write = write, .next = next};
    if (order->coded && !(dealer->encoder = mr_encoder_new(order, err))) {
        free(dealer);
        return NULL;
    }
    return &dealer->base;
}
