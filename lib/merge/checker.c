#include "merge/checker.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/simd.h"
#include "record/source.h"

struct mr_checker {
    const struct mr_order *order;
    struct mr_encoder *encoder; /* NULL if the order has no codes */
    bool strict;
    bool started;
    struct mr_buffer last_code, last_key;
    struct mr_slice codes[MR_BATCH_RECORDS];
};

struct mr_checker *mr_checker_new(const struct mr_order *order, bool strict, struct mr_error *err)
{
    struct mr_checker *checker = mr_alloc(1, sizeof *checker, err);
    if (!checker)
        return NULL;
    checker->order = order;
    checker->strict = strict;
    for (size_t i = 0; i < MR_BATCH_RECORDS; i++)
        checker->codes[i] = MR_EMPTY_SLICE;
    if (order->coded && !(checker->encoder = mr_encoder_new(order, err))) {
        free(checker);
        return NULL;
    }
    return checker;
}

void mr_checker_free(struct mr_checker *checker)
{
    if (!checker)
        return;
    mr_encoder_free(checker->encoder);
    mr_buffer_free(&checker->last_code);
    mr_buffer_free(&checker->last_key);
    free(checker);
}

/* Returns how many records are in order. */
static MR_ALWAYS_INLINE size_t scan(const struct mr_checker *checker, const struct mr_batch *batch,
                                    bool coded, bool by_key, bool *starts)
{
    const struct mr_record *records = batch->records;
    const int least_rise = checker->strict, sign = checker->order->descending ? -1 : 1;
    size_t i = !checker->started, count = batch->count;
    struct mr_slice code = i ? checker->codes[0] : mr_buffer_slice(&checker->last_code);
    struct mr_slice key = i ? records[0].key : mr_buffer_slice(&checker->last_key);
    for (starts[0] = true; i < count; i++) {
        int rise = coded ? mr_compare_short(checker->codes[i], code) : 0;
        if (by_key && rise == 0)
            rise = mr_compare_short(records[i].key, key);
        if (MR_UNLIKELY(rise * sign < least_rise))
            break;
        starts[i] = rise != 0;
        code = checker->codes[i];
        key = records[i].key;
    }
    return i;
}

ssize_t mr_checker_scan(struct mr_checker *checker, const struct mr_batch *batch, bool *starts,
                        struct mr_error *err)
{
    const struct mr_order *order = checker->order;
    if (batch->count == 0)
        return 0;
    if (order->coded && mr_encode(checker->encoder, batch, checker->codes, err) < 0)
        return -1;
    bool unwanted[MR_BATCH_RECORDS];
    starts = starts ? starts : unwanted;
    size_t ordered = order->coded ? scan(checker, batch, true, order->by_key, starts)
                                  : scan(checker, batch, false, true, starts);
    size_t last = batch->count - 1;
    checker->started = true;
    if (mr_buffer_assign(&checker->last_code, checker->codes[last], err) < 0 ||
        (order->by_key && mr_buffer_assign(&checker->last_key, batch->records[last].key, err) < 0))
        return -1;
    return (ssize_t)ordered;
}

const struct mr_slice *mr_checker_codes(const struct mr_checker *checker)
{
    return checker->codes;
}

int mr_fail_disorder(const struct mr_batch *batch, size_t index, struct mr_error *err)
{
    struct mr_slice key = batch->records[index].key;
    mr_error_set(err, MR_ERR_DATA,
                 "not sorted: %s belongs before the record above it; sort the input with mr-sort "
                 "and the same ordering options",
                 mr_quote(key.data, key.size).text);
    return mr_batch_blame(batch, index, err);
}

int mr_fail_disorder_of_turn(struct mr_source *source, struct mr_slice key, struct mr_error *err)
{
    mr_fail_disorder(
        &(struct mr_batch){&(struct mr_record){key, MR_EMPTY_SLICE}, 1, .origin = NULL}, 0, err);
    return mr_batch_blame(&(struct mr_batch){.origin = source}, MR_FIRST_OF_TURN, err);
}
