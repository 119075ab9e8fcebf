/* Each handle checks its own turns. When one ends, or fails, the handle waits for those before it,
 * and shows the turn's first and last keys to a checker that all share. */
#include "merge/verifier.h"

#include "base/memory.h"
#include "merge/checker.h"
#include "os/turnstile.h"
#include "record/source.h"

struct shared {
    const struct mr_order *order;
    bool strict;
    struct mr_turnstile turnstile;

    /* These belong to the turn that is due. */
    struct mr_disorder *found;
    struct mr_checker *seams;
    uint64_t passed;
};

struct handle {
    struct mr_sink sink;
    struct shared *shared;
    bool is_clone;
    struct mr_checker *checker;
    struct mr_source *origin;
    uint64_t turn, passed;
    struct mr_buffer first_key, last_key;
};

static struct handle *handle_of(struct mr_sink *sink)
{
    return MR_CONTAINER_OF(sink, struct handle, sink);
}

static int report(struct handle *handle, size_t index, uint64_t within_turn, struct mr_slice key,
                  struct mr_error *err)
{
    struct mr_source *origin = handle->origin;
    struct mr_disorder *found = handle->shared->found;
    if (mr_buffer_assign(&found->key, key, err) < 0)
        return -1;
    uint64_t row = origin && origin->ops->locate ? origin->ops->locate(origin, index).row : 0;
    found->row = row ? row : handle->shared->passed + within_turn + 1;
    return mr_fail(err, MR_ERR_DATA, "not sorted");
}

static ssize_t show_key(struct shared *shared, const struct mr_buffer *key, struct mr_error *err)
{
    struct mr_record record = {mr_buffer_slice(key), MR_EMPTY_SLICE};
    return mr_checker_scan(shared->seams, &(struct mr_batch){&record, 1, .origin = NULL}, NULL,
                           err);
}

/* Waits until the turn is due, and checks its first record. */
static int check_seam(struct handle *handle, struct mr_error *err)
{
    struct shared *shared = handle->shared;
    if (mr_turnstile_wait(&shared->turnstile, handle->turn, err) < 0)
        return -1;
    struct mr_slice key = mr_buffer_slice(&handle->first_key);
    ssize_t ordered = handle->passed > 0 ? show_key(shared, &handle->first_key, err) : 1;
    return ordered == 0 ? report(handle, MR_FIRST_OF_TURN, 0, key, err) : ordered < 0 ? -1 : 0;
}

/* The scan compares a turn's first record with the last of this handle's previous turn. If those
 * are out of order, then so is this seam, or else an earlier record, which is reported instead. */
static int check_batch(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct handle *handle = handle_of(sink);
    handle->origin = batch->origin;
    if (handle->passed == 0 && mr_buffer_assign(&handle->first_key, batch->records->key, err) < 0)
        return -1;
    ssize_t ordered = mr_checker_scan(handle->checker, batch, NULL, err);
    handle->passed += ordered > 0 ? (size_t)ordered : 0;
    if (ordered == (ssize_t)batch->count)
        return mr_buffer_assign(&handle->last_key, batch->records[ordered - 1].key, err);
    if (check_seam(handle, err) < 0 || ordered < 0)
        return -1;
    return report(handle, (size_t)ordered, handle->passed, batch->records[ordered].key, err);
}

static int begin_turn(struct mr_sink *sink, uint64_t turn, struct mr_error *err)
{
    (void)err;
    handle_of(sink)->turn = turn;
    handle_of(sink)->passed = 0;
    return 0;
}

static int end_turn(struct mr_sink *sink, struct mr_error *err)
{
    struct handle *handle = handle_of(sink);
    struct shared *shared = handle->shared;
    if (check_seam(handle, err) < 0 ||
        (handle->passed > 1 && show_key(shared, &handle->last_key, err) < 0))
        return -1;
    shared->passed += handle->passed;
    mr_turnstile_pass(&shared->turnstile);
    return 0;
}

static void cancel(struct mr_sink *sink)
{
    mr_turnstile_cancel(&handle_of(sink)->shared->turnstile);
}

static int finish(struct mr_sink *sink, struct mr_error *err)
{
    (void)sink, (void)err;
    return 0;
}

static void close_handle(struct mr_sink *sink)
{
    struct handle *handle = handle_of(sink);
    if (!handle->is_clone) {
        mr_checker_free(handle->shared->seams);
        free(handle->shared);
    }
    mr_checker_free(handle->checker);
    mr_buffer_free(&handle->first_key);
    mr_buffer_free(&handle->last_key);
    free(handle);
}

static struct mr_sink *clone_handle(struct mr_sink *sink, struct mr_error *err)
{
    struct shared *shared = handle_of(sink)->shared;
    struct handle *clone = mr_alloc(1, sizeof *clone, err);
    if (!clone)
        return NULL;
    *clone = (struct handle){*sink, shared, .is_clone = true};
    if ((clone->checker = mr_checker_new(shared->order, shared->strict, err)))
        return &clone->sink;
    free(clone);
    return NULL;
}

struct mr_sink *mr_verifier_open(const struct mr_order *order, bool strict,
                                 struct mr_disorder *found, struct mr_error *err)
{
    static const struct mr_sink_ops ops = {check_batch, finish,   close_handle,    clone_handle,
                                           begin_turn,  end_turn, .cancel = cancel};
    struct shared *shared = mr_alloc(1, sizeof *shared, err);
    if (!shared)
        return NULL;
    *shared = (struct shared){order, strict, MR_TURNSTILE_INIT, .found = found};
    struct mr_sink *sink = clone_handle(&(struct handle){{&ops}, .shared = shared}.sink, err);
    if (!sink) {
        free(shared);
        return NULL;
    }
    handle_of(sink)->is_clone = false;
    if ((shared->seams = mr_checker_new(order, strict, err)))
        return sink;
    close_handle(sink);
    return NULL;
}
