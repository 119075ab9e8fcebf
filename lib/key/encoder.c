#include "key/encoder.h"

#include "base/memory.h"
#include "key/pick.h"

struct mr_encoder *mr_encoder_new(const struct mr_order *order, struct mr_error *err)
{
    struct mr_encoder *encoder = mr_alloc(1, sizeof *encoder, err);
    if (!encoder || !order->coded)
        return encoder;
    encoder->plan = order->plan;
    const struct mr_key_coder *coder = order->plan->coder;
    if (mr_buffer_reserve(&encoder->codes, 4 * MR_KIB, err) < 0 ||
        (coder && !(encoder->coder = coder->open(coder, err)))) {
        mr_encoder_free(encoder);
        return NULL;
    }
    return encoder;
}

void mr_encoder_free(struct mr_encoder *encoder)
{
    if (!encoder)
        return;
    if (encoder->coder)
        encoder->plan->coder->close(encoder->coder);
    mr_buffer_free(&encoder->codes);
    mr_buffer_free(&encoder->unquoted);
    mr_buffer_free(&encoder->filtered);
    mr_buffer_free(&encoder->rewritten);
    free(encoder);
}

static int filter(const struct mr_rules *rules, unsigned modifiers, struct mr_slice text,
                  struct mr_buffer *result, struct mr_error *err)
{
    result->size = 0;
    if (mr_buffer_reserve(result, text.size, err) < 0)
        return -1;
    const bool *kept = modifiers & MR_KEY_DICTIONARY ? rules->in_dictionary : rules->printable;
    bool fold = modifiers & MR_KEY_FOLD, keep_all = !(modifiers & MR_KEY_ANY_FILTER);
    uint8_t *to = result->data;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        *to = fold ? rules->upper[byte] : byte;
        to += kept[byte] | keep_all;
    }
    result->size = (size_t)(to - result->data);
    return 0;
}

int mr_encoder_rewrite(struct mr_encoder *encoder, const struct mr_key *key, struct mr_slice *text,
                       struct mr_error *err)
{
    const struct mr_order_plan *plan = encoder->plan;
    struct mr_buffer *filtered = &encoder->filtered, *rewritten = &encoder->rewritten;
    if ((key->filtered ? filter(&plan->rules, key->modifiers, *text, filtered, err)
                       : mr_buffer_assign(filtered, *text, err)) < 0)
        return -1;
    *text = mr_buffer_slice(filtered);
    if (!plan->coder && !key->collated)
        return 0;
    rewritten->size = 0;
    if ((plan->coder ? plan->coder->encode(encoder->coder, *text, rewritten, err)
                     : mr_rules_collate(&plan->rules, filtered, rewritten, err)) < 0)
        return -1;
    *text = mr_buffer_slice(rewritten);
    return 0;
}

static void look_for_needed_field(struct mr_order_plan *plan, const struct mr_batch *batch)
{
    for (size_t i = 0; i < batch->count && !plan->saw_field; i++) {
        struct mr_slice row = batch->records[i].key;
        struct mr_field_cursor cursor = mr_cursor_start(row, plan->separator, plan->splitting);
        if (mr_field_end(&cursor, plan->needed_field - 1, plan->splitting) < row.size)
            plan->saw_field = true;
        else if (!plan->saw_record)
            plan->saw_record = true;
    }
}

int mr_encode(struct mr_encoder *encoder, const struct mr_batch *batch, struct mr_slice *codes,
              struct mr_error *err)
{
    if (!encoder->plan) {
        for (size_t i = 0; i < batch->count; i++)
            codes[i] = MR_EMPTY_SLICE;
        return 0;
    }
    if (encoder->plan->needed_field > 0)
        look_for_needed_field(encoder->plan, batch);
    return MR_SIMD_CALL(mr_encode_batch)(encoder, batch, codes, err);
}
