#include "partition/dealer.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "base/simd.h"

struct shared {
    const struct mr_partitioner *partitioner;
    const struct mr_order *order;
    mr_dealt *write;
    void *context;

    pthread_mutex_t lock; /* held to change the rest */
    pthread_cond_t changed;
    _Atomic uint64_t due_turn;
    bool cancelled;
};

struct held { /* the key and the value follow */
    uint32_t part, key_size, value_size;
};

struct dealer {
    struct mr_sink base;
    struct shared *shared;
    bool is_original, in_turn;
    uint64_t turn;
    struct mr_encoder *encoder;
    struct mr_buffer held;
};

static struct dealer *dealer_of(struct mr_sink *sink)
{
    return MR_CONTAINER_OF(sink, struct dealer, base);
}

static int hold(struct mr_buffer *held, const struct mr_batch *batch, const uint32_t *parts,
                struct mr_error *err)
{
    for (size_t i = 0; i < batch->count; i++) {
        struct mr_slice key = batch->records[i].key, value = batch->records[i].value;
        struct held head = {parts[i], (uint32_t)key.size, (uint32_t)value.size};
        if (mr_buffer_reserve(held, sizeof head + key.size + value.size, err) < 0)
            return -1;
        uint8_t *to = mempcpy(held->data + held->size, &head, sizeof head);
        to = mr_copy_fast(to, key.data, key.size);
        if (value.size > 0)
            to = mr_copy_fast(to, value.data, value.size);
        held->size = (size_t)(to - held->data);
    }
    return 0;
}

static int write_held(struct dealer *dealer, struct mr_error *err)
{
    struct mr_record records[MR_BATCH_RECORDS];
    uint32_t parts[MR_BATCH_RECORDS];
    struct mr_slice rest = mr_buffer_slice(&dealer->held);
    dealer->held.size = 0;
    while (rest.size > 0) {
        size_t count = 0;
        for (; count < MR_BATCH_RECORDS && rest.size > 0; count++) {
            struct held head;
            memcpy(&head, rest.data, sizeof head);
            const uint8_t *key = rest.data + sizeof head;
            records[count] =
                (struct mr_record){{key, head.key_size}, {key + head.key_size, head.value_size}};
            parts[count] = head.part;
            rest = mr_slice_from(rest, sizeof head + head.key_size + head.value_size);
        }
        struct mr_batch batch = {records, count, NULL};
        if (dealer->shared->write(dealer->shared->context, &batch, parts, err) < 0)
            return -1;
    }
    return 0;
}

static int deal(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct dealer *dealer = dealer_of(sink);
    struct shared *shared = dealer->shared;
    uint32_t parts[MR_BATCH_RECORDS];
    if (mr_partitioner_assign(shared->partitioner, dealer->encoder, batch, parts, err) < 0)
        return -1;
    if (dealer->in_turn && dealer->turn != shared->due_turn)
        return hold(&dealer->held, batch, parts, err);
    return write_held(dealer, err) < 0 ? -1 : shared->write(shared->context, batch, parts, err);
}

static int begin(struct mr_sink *sink, uint64_t turn, struct mr_error *err)
{
    (void)err;
    dealer_of(sink)->in_turn = true;
    dealer_of(sink)->turn = turn;
    return 0;
}

static int end(struct mr_sink *sink, struct mr_error *err)
{
    struct dealer *dealer = dealer_of(sink);
    struct shared *shared = dealer->shared;
    pthread_mutex_lock(&shared->lock);
    while (dealer->turn != shared->due_turn && !shared->cancelled)
        pthread_cond_wait(&shared->changed, &shared->lock);
    bool cancelled = shared->cancelled;
    pthread_mutex_unlock(&shared->lock);
    if (cancelled)
        return mr_fail(err, MR_ERR_CANCELLED, "partitioning was cancelled");
    if (write_held(dealer, err) < 0)
        return -1;

    dealer->in_turn = false;
    pthread_mutex_lock(&shared->lock);
    shared->due_turn++;
    pthread_cond_broadcast(&shared->changed);
    pthread_mutex_unlock(&shared->lock);
    return 0;
}

static void cancel(struct mr_sink *sink)
{
    struct shared *shared = dealer_of(sink)->shared;
    pthread_mutex_lock(&shared->lock);
    shared->cancelled = true;
    pthread_cond_broadcast(&shared->changed);
    pthread_mutex_unlock(&shared->lock);
}

static int finish(struct mr_sink *sink, struct mr_error *err)
{
    return write_held(dealer_of(sink), err);
}

static void close_dealer(struct mr_sink *sink)
{
    struct dealer *dealer = dealer_of(sink);
    if (dealer->is_original)
        free(dealer->shared);
    mr_encoder_free(dealer->encoder);
    mr_buffer_free(&dealer->held);
    free(dealer);
}

static struct mr_sink *clone_dealer(struct mr_sink *sink, struct mr_error *err);

static struct mr_sink *new_dealer(struct shared *shared, struct mr_error *err)
{
    static const struct mr_sink_ops ops = {deal,  finish, close_dealer,    clone_dealer,
                                           begin, end,    .cancel = cancel};
    struct dealer *dealer = mr_alloc(1, sizeof *dealer, err);
    if (!dealer)
        return NULL;
    *dealer = (struct dealer){.base = {&ops}, .shared = shared};
    if (shared->order->coded && !(dealer->encoder = mr_encoder_new(shared->order, err))) {
        free(dealer);
        return NULL;
    }
    return &dealer->base;
}

static struct mr_sink *clone_dealer(struct mr_sink *sink, struct mr_error *err)
{
    return new_dealer(dealer_of(sink)->shared, err);
}

struct mr_sink *mr_dealer_open(const struct mr_partitioner *partitioner,
                               const struct mr_order *order, mr_dealt *write, void *context,
                               struct mr_error *err)
{
    struct shared *shared = mr_alloc(1, sizeof *shared, err);
    struct mr_sink *sink = NULL;
    if (shared) {
        *shared = (struct shared){partitioner,
                                  order,
                                  write,
                                  context,
                                  PTHREAD_MUTEX_INITIALIZER,
                                  .changed = PTHREAD_COND_INITIALIZER};
        sink = new_dealer(shared, err);
    }
    if (sink)
        dealer_of(sink)->is_original = true;
    else
        free(shared);
    return sink;
}
