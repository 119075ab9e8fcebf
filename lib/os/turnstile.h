/* turnstile.h - let the holders of numbered turns through one at a time, from turn 0 up. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"

struct mr_turnstile {
    pthread_mutex_t lock; /* held to change the rest */
    pthread_cond_t changed;
    _Atomic uint64_t due;
    bool cancelled;
};

#define MR_TURNSTILE_INIT \
    ((struct mr_turnstile){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, false})

static inline bool mr_turnstile_is_due(const struct mr_turnstile *turnstile, uint64_t turn)
{
    return turnstile->due == turn;
}

/* Returns when the turn is due, which it stays until its holder passes. */
MR_MUST_CHECK int mr_turnstile_wait(struct mr_turnstile *turnstile, uint64_t turn,
                                    struct mr_error *err);
void mr_turnstile_pass(struct mr_turnstile *turnstile);
/* Makes every wait fail with MR_ERR_CANCELLED. */
void mr_turnstile_cancel(struct mr_turnstile *turnstile);
