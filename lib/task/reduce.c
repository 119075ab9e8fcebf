/* reduce.c - each thread reduces the groups that lie within its turn, and the rest are stitched.
 *
 * A turn's first group, its head, may go on from the turn before, and its last, the tail, into the
 * next. Both are folded where they are read, and then absorbed by one shared fold, in turn order.
 * So a giant group is read on all threads, and the serial work is two folds a turn.
 *
 * The results of a seam stand between those of its two turns, so either thread may write them: the
 * one that gets there last does. A thread waits only at the end of its turn, or when it has failed,
 * until its head is stitched. That also makes the error that is reported the earliest one.
 */
#include "task/reduce.h"

#include <pthread.h>

#include "base/memory.h"
#include "merge/checker.h"
#include "record/stage.h"

/* For a thread whose folds keep values: enough to sort those of a turn without spilling. */
#define THREAD_BYTES (8 * MR_MIB)

struct seams {
    /* These belong to whoever stitches. */
    struct mr_groups *groups; /* sees the first and the last key of each turn */
    struct mr_fold *fold;
    uint64_t group_count;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t stitched;
    uint64_t due_turn;    /* the tails of all turns before it have been absorbed */
    struct head *offered; /* the heads that wait for that */
    bool cancelled;
};

/* Once offered, it belongs to whoever stitches, until `stitched` is set. */
struct head {
    struct head *next;
    uint64_t turn;
    bool has_records;
    bool is_closed; /* another group starts in the turn */
    struct mr_buffer key;
    struct mr_fold *fold;

    bool stitched; /* under the lock */
    enum { SEAM_SOUND, SEAM_UNSORTED, SEAM_FAILED } verdict;
    struct mr_error error;
};

struct stage {
    struct mr_stage base;
    const struct mr_reduce_config *config;
    struct seams *seams; /* NULL on one thread */
    bool owns_seams;
    bool copying; /* the output is the input, and there are no folds */
    struct mr_groups *groups;
    struct mr_fold *fold;

    struct head head;
    bool head_offered;
    struct mr_source *origin;
    struct mr_buffer last_key;
    uint64_t heads_counted; /* by `groups`, which cannot tell whether they start a group */
};

static struct stage *stage_of(struct mr_sink *sink)
{
    return MR_CONTAINER_OF(sink, struct stage, base.sink);
}

static ssize_t scan_key(struct seams *seams, const struct mr_buffer *key, const bool **starts,
                        struct mr_error *err)
{
    struct mr_record record = {mr_buffer_slice(key), MR_EMPTY_SLICE};
    return mr_groups_scan(seams->groups, &(struct mr_batch){&record, 1, .origin = NULL}, starts,
                          err);
}

/* Returns 1, 0 if the head is out of order, or -1. */
static ssize_t absorb_head(struct stage *stage, struct head *head, struct mr_error *err)
{
    struct seams *seams = stage->seams;
    const bool *starts;
    ssize_t ordered = scan_key(seams, &head->key, &starts, err);
    if (ordered <= 0)
        return ordered;
    seams->group_count += starts[0];
    if (stage->copying)
        return 1;
    if (starts[0] && (mr_fold_end(seams->fold, &stage->base.out, err) < 0 ||
                      mr_fold_begin(seams->fold, mr_buffer_slice(&head->key), err) < 0))
        return -1;
    if (mr_fold_absorb(seams->fold, head->fold, err) < 0 ||
        (head->is_closed && mr_fold_end(seams->fold, &stage->base.out, err) < 0))
        return -1;
    return 1;
}

static int absorb_tail(struct stage *stage, struct mr_error *err)
{
    struct seams *seams = stage->seams;
    const bool *starts;
    if (stage->head.has_records && scan_key(seams, &stage->last_key, &starts, err) < 0)
        return -1;
    if (stage->copying || !stage->head.is_closed)
        return 0;
    if (mr_fold_begin(seams->fold, mr_fold_key(stage->fold), err) < 0)
        return -1;
    return mr_fold_absorb(seams->fold, stage->fold, err);
}

/* Stitches the head that is due, if it has been offered. Releases the lock. */
static void stitch_due_head(struct stage *stage)
{
    struct seams *seams = stage->seams;
    struct head **link = &seams->offered;
    while (*link && (*link)->turn != seams->due_turn)
        link = &(*link)->next;
    struct head *head = seams->cancelled ? NULL : *link;
    if (head) {
        *link = head->next;
        pthread_mutex_unlock(&seams->lock);
        ssize_t sound = head->has_records ? absorb_head(stage, head, &head->error) : 1;
        head->verdict = sound > 0 ? SEAM_SOUND : sound == 0 ? SEAM_UNSORTED : SEAM_FAILED;
        pthread_mutex_lock(&seams->lock);
        head->stitched = true;
        pthread_cond_broadcast(&seams->stitched);
    }
    pthread_mutex_unlock(&seams->lock);
}

static void offer_head(struct stage *stage)
{
    struct seams *seams = stage->seams;
    stage->head_offered = true;
    pthread_mutex_lock(&seams->lock);
    stage->head.next = seams->offered;
    seams->offered = &stage->head;
    stitch_due_head(stage);
}

/* Waits until all that comes before this turn's second group is done. Leaves `err` alone if that
 * went well, and also if it is cancelled when `failed` says that `err` is set. */
static int await_head(struct stage *stage, bool failed, struct mr_error *err)
{
    struct seams *seams = stage->seams;
    struct head *head = &stage->head;
    if (!stage->head_offered)
        offer_head(stage);
    pthread_mutex_lock(&seams->lock);
    while (!head->stitched && !seams->cancelled)
        pthread_cond_wait(&seams->stitched, &seams->lock);
    bool stitched = head->stitched;
    pthread_mutex_unlock(&seams->lock);
    if (!stitched)
        return failed ? -1 : mr_fail(err, MR_ERR_CANCELLED, "cancelled");
    if (head->verdict == SEAM_UNSORTED)
        return mr_fail_disorder_of_turn(stage->origin, mr_buffer_slice(&head->key), err);
    if (head->verdict == SEAM_FAILED && !(failed && head->error.kind == MR_ERR_CANCELLED))
        *err = head->error;
    return head->verdict == SEAM_SOUND ? 0 : -1;
}

/* Takes those of the first `count` records that belong to the head. Returns how many, or -1. */
static ssize_t extend_head(struct stage *stage, const struct mr_batch *batch, const bool *starts,
                           size_t count, struct mr_error *err)
{
    struct head *head = &stage->head;
    size_t taken = 0;
    if (!head->has_records) {
        if (mr_buffer_assign(&head->key, batch->records[taken++].key, err) < 0)
            return -1;
        head->has_records = true;
        stage->heads_counted += starts[0];
        stage->origin = batch->origin;
    }
    const bool *start = memchr(starts + taken, true, count - taken);
    taken = start ? (size_t)(start - starts) : count;
    if (!stage->copying && taken > 0 && mr_fold_add(head->fold, batch->records, taken, err) < 0)
        return await_head(stage, true, err) < 0
                   ? -1
                   : mr_blame_key(mr_fold_key(stage->seams->fold), err);
    if (start) {
        head->is_closed = true;
        offer_head(stage);
    }
    return (ssize_t)taken;
}

/* Reduces the records from `from` up to `ordered`, and fails at the one after, if there is one. */
static int reduce_batch(struct stage *stage, const struct mr_batch *batch, const bool *starts,
                        size_t from, size_t ordered, struct mr_error *err)
{
    struct mr_batch sorted = {batch->records, ordered, .origin = batch->origin};
    if ((stage->copying ? mr_sink_write(stage->base.out.sink, &sorted, err)
                        : mr_fold_groups(stage->fold, batch->records + from, starts + from,
                                         ordered - from, &stage->base.out, err)) < 0)
        return -1;
    return ordered < batch->count ? mr_fail_disorder(batch, ordered, err) : 0;
}

static int write_alone(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct stage *stage = stage_of(sink);
    const bool *starts;
    ssize_t ordered = mr_groups_scan(stage->groups, batch, &starts, err);
    return ordered < 0 ? -1 : reduce_batch(stage, batch, starts, 0, (size_t)ordered, err);
}

/* The scan compares a turn's first record with the last of this handle's previous turn. If those
 * are out of order, then so is this seam, or else an earlier record, whose error wins. */
static int write_in_turn(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct stage *stage = stage_of(sink);
    const bool *starts;
    ssize_t ordered = mr_groups_scan(stage->groups, batch, &starts, err), taken = 0;
    if (ordered > 0 && !stage->head_offered &&
        (taken = extend_head(stage, batch, starts, (size_t)ordered, err)) < 0)
        return -1;
    if (ordered < 0 ||
        reduce_batch(stage, batch, starts, (size_t)taken, (size_t)ordered, err) < 0) {
        await_head(stage, true, err);
        return -1;
    }
    return ordered ? mr_buffer_assign(&stage->last_key, batch->records[ordered - 1].key, err) : 0;
}

static int begin_turn(struct mr_sink *sink, uint64_t turn, struct mr_error *err)
{
    struct stage *stage = stage_of(sink);
    struct head *head = &stage->head;
    head->turn = turn;
    head->has_records = head->is_closed = head->stitched = stage->head_offered = false;
    return mr_sink_begin(stage->base.out.sink, turn, err);
}

static int end_turn(struct mr_sink *sink, struct mr_error *err)
{
    struct stage *stage = stage_of(sink);
    if (await_head(stage, false, err) < 0 || absorb_tail(stage, err) < 0)
        return -1;
    pthread_mutex_lock(&stage->seams->lock);
    stage->seams->due_turn++;
    stitch_due_head(stage);
    return mr_sink_end(stage->base.out.sink, err);
}

static void cancel(struct mr_sink *sink)
{
    struct stage *stage = stage_of(sink);
    pthread_mutex_lock(&stage->seams->lock);
    stage->seams->cancelled = true;
    pthread_cond_broadcast(&stage->seams->stitched);
    pthread_mutex_unlock(&stage->seams->lock);
    mr_sink_cancel(stage->base.out.sink);
}

static int finish(struct mr_sink *sink, struct mr_error *err)
{
    struct stage *stage = stage_of(sink);
    struct mr_meter *meter = stage->config->meter;
    mr_meter_count(meter, "groups", mr_groups_count(stage->groups) - stage->heads_counted);
    if (stage->base.owns_next)
        return mr_stage_finish(sink, err);
    if (stage->seams)
        mr_meter_count(meter, "groups", stage->seams->group_count);
    struct mr_fold *last = stage->seams ? stage->seams->fold : stage->fold;
    return stage->copying ? 0 : mr_fold_end(last, &stage->base.out, err);
}

static void close_stage(struct mr_sink *sink)
{
    struct stage *stage = stage_of(sink);
    mr_stage_release(&stage->base);
    if (stage->owns_seams) {
        mr_groups_free(stage->seams->groups);
        mr_fold_free(stage->seams->fold);
        free(stage->seams);
    }
    mr_groups_free(stage->groups);
    mr_fold_free(stage->fold);
    mr_fold_free(stage->head.fold);
    mr_buffer_free(&stage->head.key);
    mr_buffer_free(&stage->last_key);
    free(stage);
}

/* Whether the output is the input: for identity, and for states that combining cannot shrink. */
static bool copies_records(const struct mr_fold_config *config)
{
    const struct mr_reducer *reducer = config->reducer;
    if (!config->combining || !reducer->needs_values)
        return reducer->column_count == 0;
    return reducer->column_count != 1 || mr_reducer_has(reducer, MR_COLUMN_MEDIAN) ||
           mr_reducer_has(reducer, MR_COLUMN_COLLECT);
}

/* On several threads, half of the memory is for the seams' fold and half for all the others. */
static struct mr_sink *start_handle(struct stage *stage, struct mr_error *err)
{
    const struct mr_reduce_config *config = stage->config;
    size_t fold_bytes = config->memory_bytes / (stage->seams ? 4 * config->threads : 1);
    stage->copying = copies_records(&config->fold);
    if ((stage->groups = mr_groups_new(config->grouping, err)) &&
        (stage->fold = mr_fold_new(&config->fold, fold_bytes, 1, err)) &&
        (!stage->seams || (stage->head.fold = mr_fold_new(&config->fold, fold_bytes, 1, err))))
        return &stage->base.sink;
    close_stage(&stage->base.sink);
    return NULL;
}

static struct mr_sink *open_clone(struct mr_sink *original, struct mr_sink *next,
                                  struct mr_error *err)
{
    struct stage *clone = mr_alloc(1, sizeof *clone, err);
    if (!clone)
        return NULL;
    clone->base.sink = *original;
    clone->base.out.sink = next;
    clone->config = stage_of(original)->config;
    clone->seams = stage_of(original)->seams;
    return start_handle(clone, err);
}

static struct mr_sink *clone_stage(struct mr_sink *sink, struct mr_error *err)
{
    return mr_stage_clone(sink, open_clone, err);
}

static int open_seams(struct stage *stage, struct mr_error *err)
{
    const struct mr_reduce_config *config = stage->config;
    struct seams *seams = stage->seams = mr_alloc(1, sizeof *seams, err);
    if (!seams)
        return -1;
    stage->owns_seams = true;
    *seams =
        (struct seams){.lock = PTHREAD_MUTEX_INITIALIZER, .stitched = PTHREAD_COND_INITIALIZER};
    if (!(seams->groups = mr_groups_new(config->grouping, err)))
        return -1;
    seams->fold = mr_fold_new(&config->fold, config->memory_bytes / 2, config->threads, err);
    return seams->fold ? 0 : -1;
}

static unsigned usable_threads(const struct mr_reduce_config *config, const struct mr_sink *next)
{
    if (!next->ops->clone || !mr_fold_can_absorb(&config->fold))
        return 1;
    if (copies_records(&config->fold) || !mr_reducer_keeps_many(config->fold.reducer))
        return config->threads;
    return (unsigned)mr_clamp(config->memory_bytes / 2 / THREAD_BYTES, 1, config->threads);
}

struct mr_sink *mr_reduce_open(struct mr_reduce_config *config, struct mr_sink *next,
                               struct mr_error *err)
{
    static const struct mr_sink_ops lone_ops = {
        .write = write_alone, .finish = finish, .close = close_stage};
    static const struct mr_sink_ops shared_ops = {.write = write_in_turn,
                                                  .finish = finish,
                                                  .close = close_stage,
                                                  .clone = clone_stage,
                                                  .begin = begin_turn,
                                                  .end = end_turn,
                                                  .cancel = cancel};
    struct stage *stage = mr_alloc(1, sizeof *stage, err);
    if (!stage)
        return NULL;
    config->threads = usable_threads(config, next);
    stage->base.sink.ops = config->threads > 1 ? &shared_ops : &lone_ops;
    stage->config = config;
    stage->base.out.sink = next;
    if (config->threads == 1 || open_seams(stage, err) == 0)
        return start_handle(stage, err);
    close_stage(&stage->base.sink);
    return NULL;
}
