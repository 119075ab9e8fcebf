#include "merge/checker.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/simd.h"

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

ssize_t mr_checker_scan(struct mr_checker *checker, const struct mr_batch *batch, bool *starts,
                        struct mr_error *err)
{
    const struct mr_order order = *checker->order;
    if (batch->count == 0)
        return 0;
    if (order.coded && mr_encode(checker->encoder, batch, checker->codes, err) < 0)
        return -1;

    struct mr_slice code = mr_buffer_slice(&checker->last_code);
    struct mr_slice key = mr_buffer_slice(&checker->last_key);
    const int least_rise = checker->strict;
    for (size_t i = 0; i < batch->count; i++) {
        int rise = order.coded ? mr_compare_fast(checker->codes[i], code) : 0;
        if (order.by_key && rise == 0)
            rise = mr_compare_fast(batch->records[i].key, key);
        if (order.descending)
            rise = -rise;
        if (i == 0 && !checker->started)
            rise = 1;
        if (MR_UNLIKELY(rise < least_rise))
            return (ssize_t)i;
        if (starts)
            starts[i] = rise > 0;
        code = checker->codes[i];
        key = batch->records[i].key;
    }
    checker->started = true;
    if (mr_buffer_assign(&checker->last_code, code, err) < 0 ||
        (order.by_key && mr_buffer_assign(&checker->last_key, key, err) < 0))
        return -1;
    return (ssize_t)batch->count;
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
