#include "os/turnstile.h"

int mr_turnstile_wait(struct mr_turnstile *turnstile, uint64_t turn, struct mr_error *err)
{
    pthread_mutex_lock(&turnstile->lock);
    while (turnstile->due != turn && !turnstile->cancelled)
        pthread_cond_wait(&turnstile->changed, &turnstile->lock);
    bool cancelled = turnstile->cancelled;
    pthread_mutex_unlock(&turnstile->lock);
    return cancelled ? mr_fail(err, MR_ERR_CANCELLED, "cancelled") : 0;
}

void mr_turnstile_pass(struct mr_turnstile *turnstile)
{
    pthread_mutex_lock(&turnstile->lock);
    turnstile->due++;
    pthread_cond_broadcast(&turnstile->changed);
    pthread_mutex_unlock(&turnstile->lock);
}

void mr_turnstile_cancel(struct mr_turnstile *turnstile)
{
    pthread_mutex_lock(&turnstile->lock);
    turnstile->cancelled = true;
    pthread_cond_broadcast(&turnstile->changed);
    pthread_mutex_unlock(&turnstile->lock);
}
