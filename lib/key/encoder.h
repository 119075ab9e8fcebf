/* encoder.h - an encoder's state, shared by its hot loop and its slow paths. Private. */
#pragma once

#include "base/cpu.h"
#include "key/plan.h"

struct mr_encoder {
    struct mr_order_plan *plan;
    void *coder; /* this thread's instance of the plan's */
    struct mr_buffer codes;
    struct mr_buffer unquoted, filtered, rewritten; /* a key's text, at each stage */
};

MR_SIMD_DECLARE(int, mr_encode_batch,
                (struct mr_encoder * encoder, const struct mr_batch *batch, struct mr_slice *codes,
                 struct mr_error *err));

/* Replaces the text of a key that is `rewritten` by what is to be encoded. */
MR_MUST_CHECK int mr_encoder_rewrite(struct mr_encoder *encoder, const struct mr_key *key,
                                     struct mr_slice *text, struct mr_error *err);
