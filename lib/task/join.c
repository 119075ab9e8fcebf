/* Two cursors advance in step. The left side of a matching group streams past; the right side is
 * used where it lies if it ends within its batch, and is otherwise replayed from a backlog.
 */
#include "task/join.h"

#include "base/memory.h"
#include "base/simd.h"
#include "merge/checker.h"
#include "task/backlog.h"
#include "task/emitter.h"
#include "task/join_halves.h"

struct cursor {
    struct mr_checker *checker;
    struct mr_batch batch; /* empty at the end */
    size_t at;
    const struct mr_slice *codes;
    bool starts[MR_BATCH_RECORDS];
    struct mr_halves halves;
};

struct join {
    const struct mr_join_config *config;
    struct cursor left;
    struct cursor right;
    struct mr_backlog *backlog;
    struct mr_buffer missing;
    struct mr_buffer absent_left;
    struct mr_buffer absent_right;
    struct mr_emitter out;
    uint64_t groups;
    uint64_t unmatched_left;
    uint64_t unmatched_right;
};

static bool at_end(const struct cursor *cursor)
{
    return cursor->batch.count == 0;
}

static int refill(struct cursor *cursor, struct mr_error *err)
{
    ssize_t count = mr_source_next(cursor->halves.side->source, &cursor->batch, err);
    cursor->at = 0;
    if (count <= 0) {
        cursor->batch.count = 0;
        return count < 0 ? -1 : mr_order_check_fields(cursor->halves.side->order, err);
    }
    ssize_t ordered = mr_checker_scan(cursor->checker, &cursor->batch, cursor->starts, err);
    if (ordered < count)
        return ordered < 0 ? -1 : mr_fail_disorder(&cursor->batch, (size_t)ordered, err);
    cursor->codes = mr_checker_codes(cursor->checker);
    if (cursor->halves.config->kind == MR_JOIN_ANTI)
        return 0;
    return mr_halves_make(&cursor->halves, &cursor->batch, err);
}

static inline int advance(struct cursor *cursor, size_t count, struct mr_error *err)
{
    cursor->at += count;
    return MR_LIKELY(cursor->at < cursor->batch.count) ? 0 : refill(cursor, err);
}

static bool in_same_group(const struct cursor *cursor)
{
    return !at_end(cursor) && !cursor->starts[cursor->at];
}

/* How many records of this batch, from the current one on, are in its group. */
static size_t run_length(const struct cursor *cursor)
{
    size_t end = cursor->at + 1;
    while (end < cursor->batch.count && !cursor->starts[end])
        end++;
    return end - cursor->at;
}

static int compare(const struct cursor *left, const struct cursor *right)
{
    if (at_end(left) || at_end(right))
        return at_end(left) ? 1 : -1;
    const struct mr_order *order = left->halves.side->order;
    int result = order->coded ? mr_compare_fast(left->codes[left->at], right->codes[right->at]) : 0;
    if (result == 0 && order->by_key)
        result =
            mr_compare_fast(left->batch.records[left->at].key, right->batch.records[right->at].key);
    return order->descending ? -result : result;
}

static int emit_pair(struct join *join, const struct mr_record *left, const struct mr_record *right,
                     struct mr_error *err)
{
    size_t size = left->key.size + right->key.size + left->value.size + right->value.size + 1;
    if (MR_UNLIKELY(size > MR_MAX_RECORD_BYTES))
        return mr_fail(err, MR_ERR_DATA, "the joined record for %s is longer than 1.5 GiB",
                       mr_quote(left->key.data, left->key.size).text);
    uint8_t *start = mr_emitter_reserve(&join->out, size, err);
    if (!start)
        return -1;
    uint8_t *key_end = mr_copy_fast(start, left->key.data, left->key.size);
    key_end = mr_copy_fast(key_end, right->key.data, right->key.size);
    if (join->config->left.dialect.crlf)
        *key_end++ = '\r';
    uint8_t *end = key_end;
    if (join->config->has_values) {
        end = mr_copy_fast(end, left->value.data, left->value.size);
        *end++ = '\t';
        end = mr_copy_fast(end, right->value.data, right->value.size);
    }
    struct mr_slice key = mr_emitter_keep(&join->out, start, key_end);
    return mr_emit(&join->out, key, mr_emitter_keep(&join->out, key_end, end), err);
}

static int pass_left(struct join *join, struct mr_error *err)
{
    struct cursor *left = &join->left;
    enum mr_join_kind kind = join->config->kind;
    const struct mr_record *record = &left->batch.records[left->at];
    struct mr_record absent = {mr_buffer_slice(&join->absent_right),
                               mr_buffer_slice(&join->missing)};
    join->unmatched_left++;
    if (kind == MR_JOIN_ANTI && mr_emit_copy(&join->out, record->key, record->value, err) < 0)
        return -1;
    if ((kind == MR_JOIN_LEFT || kind == MR_JOIN_FULL) &&
        emit_pair(join, &left->halves.records[left->at], &absent, err) < 0)
        return -1;
    return advance(left, 1, err);
}

static int pass_right(struct join *join, struct mr_error *err)
{
    struct cursor *right = &join->right;
    join->unmatched_right++;
    if (join->config->kind == MR_JOIN_RIGHT || join->config->kind == MR_JOIN_FULL) {
        if (mr_halves_absent_left(&join->left.halves, &right->halves,
                                  right->batch.records[right->at].key, &join->absent_left, err) < 0)
            return -1;
        struct mr_record absent = {mr_buffer_slice(&join->absent_left),
                                   mr_buffer_slice(&join->missing)};
        if (emit_pair(join, &absent, &right->halves.records[right->at], err) < 0)
            return -1;
    }
    return advance(right, 1, err);
}

/* Adds the group's halves to the backlog, if there is one. */
static int consume_group(struct cursor *cursor, struct mr_backlog *backlog, struct mr_error *err)
{
    do {
        size_t count = run_length(cursor);
        if (backlog && mr_backlog_add(backlog, &cursor->halves.records[cursor->at], count, err) < 0)
            return -1;
        if (advance(cursor, count, err) < 0)
            return -1;
    } while (in_same_group(cursor));
    return 0;
}

static int pair_with(struct join *join, const struct mr_record *rights, size_t count,
                     struct mr_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (emit_pair(join, &join->left.halves.records[join->left.at], &rights[i], err) < 0)
            return -1;
    return 0;
}

static int pair_with_backlog(struct join *join, struct mr_error *err)
{
    struct mr_record rights[MR_BATCH_RECORDS];
    ssize_t count;
    mr_backlog_rewind(join->backlog);
    while ((count = mr_backlog_read(join->backlog, rights, MR_BATCH_RECORDS, err)) > 0) {
        if (pair_with(join, rights, (size_t)count, err) < 0)
            return -1;
        mr_meter_pulse(join->config->meter);
    }
    return (int)count;
}

static int join_group(struct join *join, struct mr_error *err)
{
    struct cursor *left = &join->left;
    struct cursor *right = &join->right;
    join->groups++;
    if (join->config->kind == MR_JOIN_ANTI)
        return consume_group(left, NULL, err) < 0 ? -1 : consume_group(right, NULL, err);

    size_t count = run_length(right);
    bool in_place = right->at + count < right->batch.count;
    if (!in_place && consume_group(right, join->backlog, err) < 0)
        return -1;
    do {
        int result = in_place ? pair_with(join, &right->halves.records[right->at], count, err)
                              : pair_with_backlog(join, err);
        if (result < 0 || advance(left, 1, err) < 0)
            return -1;
    } while (in_same_group(left));
    if (in_place)
        return advance(right, count, err);
    mr_backlog_clear(join->backlog);
    return 0;
}

static int make_header_half(struct mr_halves *halves, struct mr_error *err)
{
    struct mr_record header = {halves->side->header, MR_EMPTY_SLICE};
    halves->records[0] = (struct mr_record){MR_EMPTY_SLICE, MR_EMPTY_SLICE};
    return mr_halves_make(halves, &(struct mr_batch){&header, header.key.size > 0, NULL}, err);
}

static int open_cursor(struct cursor *cursor, const struct mr_join_config *config,
                       const struct mr_join_side *side, struct mr_error *err)
{
    cursor->halves.config = config;
    cursor->halves.side = side;
    cursor->checker = mr_checker_new(side->order, false, err);
    if (!cursor->checker || make_header_half(&cursor->halves, err) < 0)
        return -1;
    return refill(cursor, err);
}

static int run(struct join *join, struct mr_error *err)
{
    const struct mr_join_config *config = join->config;
    struct mr_slice missing =
        config->has_values ? mr_slice_of_text(config->missing) : MR_EMPTY_SLICE;
    join->backlog = mr_backlog_new(config->memory_bytes, &config->spill, err);
    if (!join->backlog || mr_buffer_assign(&join->missing, missing, err) < 0 ||
        open_cursor(&join->left, config, &config->left, err) < 0 ||
        open_cursor(&join->right, config, &config->right, err) < 0 ||
        mr_halves_absent_right(&join->right.halves, &join->absent_right, err) < 0)
        return -1;
    while (!at_end(&join->left) || !at_end(&join->right)) {
        int order = compare(&join->left, &join->right);
        int result = order < 0   ? pass_left(join, err)
                     : order > 0 ? pass_right(join, err)
                                 : join_group(join, err);
        if (result < 0)
            return -1;
    }
    mr_meter_count(config->meter, "groups", join->groups);
    mr_meter_count(config->meter, "unmatched_left_records", join->unmatched_left);
    mr_meter_count(config->meter, "unmatched_right_records", join->unmatched_right);
    return mr_emitter_flush(&join->out, err);
}

static void free_join(struct join *join)
{
    mr_checker_free(join->left.checker);
    mr_checker_free(join->right.checker);
    mr_halves_free(&join->left.halves);
    mr_halves_free(&join->right.halves);
    mr_backlog_free(join->backlog);
    mr_buffer_free(&join->missing);
    mr_buffer_free(&join->absent_left);
    mr_buffer_free(&join->absent_right);
    mr_emitter_free(&join->out);
    free(join);
}

int mr_join(const struct mr_join_config *config, struct mr_sink *sink, struct mr_error *err)
{
    struct join *join = mr_alloc(1, sizeof *join, err);
    if (!join)
        return -1;
    join->config = config;
    join->out.sink = sink;
    int result = run(join, err);
    free_join(join);
    return result;
}

int mr_join_header(const struct mr_join_config *config, struct mr_buffer *header,
                   struct mr_error *err)
{
    if (config->left.header.size == 0 && config->right.header.size == 0)
        return 0;
    struct mr_halves left = {.config = config, .side = &config->left};
    struct mr_halves right = {.config = config, .side = &config->right};
    const struct mr_slice *rest = &right.records[0].key;
    const char *ending = config->left.dialect.crlf ? "\r\n" : "\n";
    bool failed =
        make_header_half(&left, err) < 0 || make_header_half(&right, err) < 0 ||
        (config->left.header.size > 0
             ? mr_buffer_assign(header, left.records[0].key, err)
             : mr_halves_absent_left(&left, &right, config->right.header, header, err)) < 0 ||
        mr_buffer_append(header, rest->data, rest->size, err) < 0 ||
        mr_buffer_append(header, ending, strlen(ending), err) < 0;
    mr_halves_free(&left);
    mr_halves_free(&right);
    return failed ? -1 : 0;
}
