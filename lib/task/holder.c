/* holder.c - a column that ranks numbers puts them in a bag behind their order-preserving codes:
 *
 *     median   code, scale
 *     top      inverted code, position in the group, value
 *
 * A median keeps short numbers apart, as their ranks. While it has no others and those fit in
 * memory, it finds the middle without sorting.
 */
#include "task/holder.h"

#include "base/memory.h"
#include "task/ranking.h"

enum { TOP_HEAD_BYTES = MR_DECIMAL_CODE_BYTES + sizeof(uint64_t) };

struct mr_holder {
    struct mr_column column;
    struct mr_bag *bag;
    struct mr_buffer value; /* first and last */
    uint64_t count;         /* of values kept */

    struct mr_buffer ranks; /* median: of int64_t */
    size_t ranks_limit_bytes;

    struct mr_decimal floor;  /* top: N values already rank at least this high */
    struct mr_decimal lowest; /* top: of the values kept since the floor last rose */

    /* While it is drained. */
    uint64_t rank;
    struct mr_decimal middle[2];
    mr_bag_visitor *visit;
    void *context;
};

static int bag_for_median(struct mr_holder *holder, struct mr_decimal number, struct mr_error *err)
{
    uint8_t item[MR_DECIMAL_CODE_BYTES + 1];
    mr_decimal_encode(&number, item);
    item[MR_DECIMAL_CODE_BYTES] = (uint8_t)number.scale;
    return mr_bag_add(holder->bag, (struct mr_slice){item, sizeof item}, MR_EMPTY_SLICE, err);
}

static int64_t *ranks_of(const struct mr_holder *holder)
{
    return (int64_t *)(void *)holder->ranks.data;
}

static int bag_ranks(struct mr_holder *holder, struct mr_error *err)
{
    size_t count = holder->ranks.size / sizeof(int64_t);
    holder->ranks.size = 0;
    for (size_t i = 0; i < count; i++)
        if (bag_for_median(holder, mr_decimal_of_rank(ranks_of(holder)[i]), err) < 0)
            return -1;
    return 0;
}

static int reserve_ranks(struct mr_holder *holder, size_t size, struct mr_error *err)
{
    if (holder->ranks.size + size > holder->ranks_limit_bytes && bag_ranks(holder, err) < 0)
        return -1;
    return mr_buffer_reserve(&holder->ranks, size, err);
}

static int add_for_median(struct mr_holder *holder, const struct mr_record *records, size_t count,
                          struct mr_error *err)
{
    const int64_t limit = INT64_MAX / 8 / mr_short_units[0] - 1; /* of one that has a rank */
    if (reserve_ranks(holder, count * sizeof(int64_t), err) < 0)
        return -1;
    holder->count += count;
    for (size_t i = 0; i < count; i++) {
        struct mr_decimal number;
        if (mr_decimal_parse(records[i].value, &number, err) < 0)
            return -1;
        if (number.scale <= MR_SHORT_SCALE && number.coefficient < limit &&
            number.coefficient > -limit) {
            ranks_of(holder)[holder->ranks.size / sizeof(int64_t)] =
                mr_short_rank((int64_t)number.coefficient, number.scale);
            holder->ranks.size += sizeof(int64_t);
        } else if (bag_for_median(holder, number, err) < 0) {
            return -1;
        }
    }
    return 0;
}

static int add_for_top(struct mr_holder *holder, struct mr_slice value, struct mr_error *err)
{
    struct mr_decimal number;
    int64_t coefficient;
    if (mr_decimal_parse_short(value, &coefficient, &number.scale)) {
        number.coefficient = coefficient;
    } else {
        const uint8_t *tab = memchr(value.data, '\t', value.size);
        struct mr_slice score = {value.data, tab ? (size_t)(tab - value.data) : value.size};
        if (mr_decimal_parse(score, &number, err) < 0)
            return -1;
    }
    uint64_t limit = holder->column.limit;
    if (holder->count >= limit && !mr_decimal_beats(&number, &holder->floor, 1))
        return 0;
    if (holder->count % limit == 0 || mr_decimal_beats(&number, &holder->lowest, -1))
        holder->lowest = number;
    if (++holder->count % limit == 0)
        holder->floor = holder->lowest;

    uint8_t head[TOP_HEAD_BYTES];
    mr_decimal_encode(&(struct mr_decimal){-number.coefficient, number.scale}, head);
    mr_store_be64(head + MR_DECIMAL_CODE_BYTES, holder->count);
    return mr_bag_add(holder->bag, (struct mr_slice){head, sizeof head}, value, err);
}

int mr_holder_add(struct mr_holder *holder, const struct mr_record *records, size_t count,
                  struct mr_error *err)
{
    enum mr_column_kind kind = holder->column.kind;
    if (kind == MR_COLUMN_FIRST)
        return holder->count++ ? 0 : mr_buffer_assign(&holder->value, records[0].value, err);
    if (kind == MR_COLUMN_LAST) {
        holder->count = 1;
        return mr_buffer_assign(&holder->value, records[count - 1].value, err);
    }

    if (kind == MR_COLUMN_MEDIAN)
        return add_for_median(holder, records, count, err);
    if (kind != MR_COLUMN_TOP)
        return mr_bag_add_values(holder->bag, records, count, err);
    for (size_t i = 0; i < count; i++)
        if (add_for_top(holder, records[i].value, err) < 0)
            return -1;
    return 0;
}

static int add_top_item(void *holder, struct mr_slice item, struct mr_error *err)
{
    return add_for_top(holder, mr_slice_from(item, TOP_HEAD_BYTES), err);
}

int mr_holder_absorb(struct mr_holder *holder, struct mr_holder *later, struct mr_error *err)
{
    enum mr_column_kind kind = holder->column.kind;
    uint64_t count = later->count;
    later->count = 0;
    if (kind == MR_COLUMN_FIRST || kind == MR_COLUMN_LAST) {
        struct mr_record kept = {MR_EMPTY_SLICE, mr_buffer_slice(&later->value)};
        return count > 0 ? mr_holder_add(holder, &kept, 1, err) : 0;
    }
    if (kind == MR_COLUMN_TOP)
        return mr_bag_replay(later->bag, add_top_item, holder, err);
    struct mr_slice ranks = mr_buffer_slice(&later->ranks);
    later->ranks.size = 0;
    if (ranks.size > 0 && (reserve_ranks(holder, ranks.size, err) < 0 ||
                           mr_buffer_append(&holder->ranks, ranks.data, ranks.size, err) < 0))
        return -1;
    holder->count += count;
    return mr_bag_absorb(holder->bag, later->bag, err);
}

static int visit_if_top(void *context, struct mr_slice item, struct mr_error *err)
{
    struct mr_holder *holder = context;
    if (holder->rank++ >= holder->column.limit)
        return 0;
    return holder->visit(holder->context, mr_slice_from(item, TOP_HEAD_BYTES), err);
}

static int keep_if_middle(void *context, struct mr_slice item, struct mr_error *err)
{
    (void)err;
    struct mr_holder *holder = context;
    uint64_t which = holder->rank++ - (holder->count - 1) / 2;
    if (which < MR_COUNT_OF(holder->middle))
        holder->middle[which] = mr_decimal_decode(item.data, item.data[MR_DECIMAL_CODE_BYTES]);
    return 0;
}

static int find_middle(struct mr_holder *holder, struct mr_error *err)
{
    if (holder->ranks.size / sizeof(int64_t) < holder->count)
        return bag_ranks(holder, err) < 0
                   ? -1
                   : mr_bag_drain(holder->bag, false, keep_if_middle, holder, err);
    int64_t pair[2];
    mr_rank_pair(ranks_of(holder), holder->count, (holder->count - 1) / 2, pair);
    holder->ranks.size = 0;
    holder->middle[0] = mr_decimal_of_rank(pair[0]);
    holder->middle[1] = mr_decimal_of_rank(pair[1]);
    return 0;
}

static int visit_median(struct mr_holder *holder, struct mr_error *err)
{
    if (find_middle(holder, err) < 0)
        return -1;
    struct mr_decimal sum = holder->middle[0];
    bool even = holder->count % 2 == 0;
    if (even && !mr_decimal_add(&sum, &holder->middle[1]))
        return mr_fail(err, MR_ERR_DATA,
                       "overflow: the sum of the two middle values has more than %d digits",
                       MR_DECIMAL_DIGITS);
    uint8_t text[MR_DECIMAL_TEXT_BYTES + MR_SLACK];
    uint8_t *end = mr_decimal_put_mean(text, sum, even ? 2 : 1);
    return holder->visit(holder->context, (struct mr_slice){text, (size_t)(end - text)}, err);
}

static int visit_values(struct mr_holder *holder, struct mr_error *err)
{
    switch (holder->column.kind) {
    case MR_COLUMN_MEDIAN:
        return visit_median(holder, err);
    case MR_COLUMN_TOP:
        return mr_bag_drain(holder->bag, false, visit_if_top, holder, err);
    case MR_COLUMN_DISTINCT:
        return mr_bag_drain(holder->bag, true, holder->visit, holder->context, err);
    case MR_COLUMN_COLLECT:
        return mr_bag_replay(holder->bag, holder->visit, holder->context, err);
    default:
        return holder->visit(holder->context, mr_buffer_slice(&holder->value), err);
    }
}

int mr_holder_drain(struct mr_holder *holder, mr_bag_visitor *visit, void *context,
                    struct mr_error *err)
{
    holder->visit = visit;
    holder->context = context;
    holder->rank = 0;
    int status = visit_values(holder, err);
    holder->count = 0;
    return status;
}

struct mr_holder *mr_holder_new(struct mr_column column, struct mr_bag_config bag,
                                struct mr_error *err)
{
    struct mr_holder *holder = mr_alloc(1, sizeof *holder, err);
    if (!holder)
        return NULL;
    holder->column = column;
    holder->ranks_limit_bytes = bag.memory_bytes / 16;
    holder->bag = mr_bag_new(bag, err);
    if (holder->bag)
        return holder;
    free(holder);
    return NULL;
}

void mr_holder_free(struct mr_holder *holder)
{
    if (!holder)
        return;
    mr_bag_free(holder->bag);
    mr_buffer_free(&holder->value);
    mr_buffer_free(&holder->ranks);
    free(holder);
}
