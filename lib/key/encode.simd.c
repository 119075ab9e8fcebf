/* The hot loop of every keyed sort: for each record and key, pick the text and write its code.
 *
 * There is a copy of the loop for each way of splitting fields. Within it the choice of a key's
 * kind is a branch, but one that repeats with each record and so is always foreseen. Codes for
 * plain text and plain numbers are written in line, and all others by put_other.
 */
#include "base/hash.h"
#include "key/encoder.h"
#include "key/general.h"
#include "key/text.h"

#define MAX_CODE_BYTES (2 * MR_GIB)

/* No code is longer than twice its text plus this, which allows for an exponent written out. */
enum { CODE_MARGIN = 256 };

static MR_ALWAYS_INLINE struct mr_points points_of(const struct mr_order_plan *plan)
{
    if (plan->table)
        return (struct mr_points){'.', plan->decimal_comma ? ',' : '.'};
    return (struct mr_points){plan->rules.point, plan->rules.point};
}

/* The writers here return NULL on failure. */
static uint8_t *put_decimal(struct mr_encoder *encoder, uint8_t *to, const struct mr_key *key,
                            struct mr_slice text, struct mr_error *err)
{
    const struct mr_order_plan *plan = encoder->plan;
    bool human = key->kind == MR_KIND_HUMAN;
    if (plan->table) {
        text = mr_field_trim(text);
        if (text.size == 0)
            return mr_put_byte(to, MR_NO_NUMBER, key->flip);
        if (mr_number_tidy(points_of(plan), human, &text, &encoder->rewritten, err) < 0)
            return NULL;
    } else if (plan->rules.thousands &&
               mr_number_ungroup(&plan->rules, &text, &encoder->rewritten, err) < 0) {
        return NULL;
    }
    struct mr_number number = mr_number_scan(text, mr_skip_blanks(text, 0), points_of(plan));
    return human ? mr_put_human(to, number, text, key->flip) : mr_put_number(to, number, key->flip);
}

static uint8_t *put_general(struct mr_encoder *encoder, uint8_t *to, struct mr_slice text,
                            uint64_t flip, struct mr_error *err)
{
    const struct mr_order_plan *plan = encoder->plan;
    if (plan->table)
        text = mr_field_trim(text);
    struct mr_scientific number;
    if (mr_scientific_scan(text, points_of(plan), &number) && mr_scientific_is_exact(&number) &&
        (!plan->table || number.end == text.size))
        return mr_put_scientific(to, &number, flip);

    long double value;
    size_t used;
    if (mr_general_read(plan, text, &encoder->rewritten, &value, &used, err) < 0)
        return NULL;
    if (plan->table && used < text.size) {
        mr_fail_not_a_number(text, err);
        return NULL;
    }
    return used > 0 ? mr_put_long_double(to, value, flip) : mr_put_byte(to, MR_NO_NUMBER, flip);
}

static uint8_t *put_bytes(uint8_t *to, struct mr_slice bytes, uint64_t flip)
{
    for (size_t at = 0; at < bytes.size; at += MR_VECTOR_BYTES)
        mr_vector_store(to + at, mr_vector_load(bytes.data + at) ^ (uint8_t)flip);
    return to + bytes.size;
}

/* The weights and 0 0. Within them, 0 becomes 0 1. */
static uint8_t *put_weights(uint8_t *to, struct mr_slice weights, uint64_t flip)
{
    for (const uint8_t *zero; (zero = memchr(weights.data, 0, weights.size));) {
        size_t size = (size_t)(zero - weights.data) + 1;
        to = mr_put_byte(put_bytes(to, (struct mr_slice){weights.data, size}, flip), 1, flip);
        weights = mr_slice_from(weights, size);
    }
    return mr_put_byte(mr_put_byte(put_bytes(to, weights, flip), 0, flip), 0, flip);
}

static MR_NOINLINE uint8_t *put_other(struct mr_encoder *encoder, uint8_t *to,
                                      const struct mr_key *key, struct mr_slice text,
                                      struct mr_error *err)
{
    const struct mr_order_plan *plan = encoder->plan;
    switch (key->kind) {
    case MR_KIND_NUMERIC:
    case MR_KIND_HUMAN:
        return put_decimal(encoder, to, key, text, err);
    case MR_KIND_GENERAL:
        return put_general(encoder, to, text, key->flip, err);
    case MR_KIND_MONTH:
        text = mr_slice_from(text, mr_skip_blanks(text, 0));
        return mr_put_byte(to, mr_rules_month(&plan->rules, text), key->flip);
    case MR_KIND_VERSION:
        return mr_put_version(to, text, key->flip);
    case MR_KIND_RANDOM: /* the text follows, to part keys whose hashes collide */
        mr_store_be32(to, (uint32_t)(mr_hash(text.data, text.size, plan->seed) ^ key->flip));
        return mr_put_text(to + 4, text, false, key->flip);
    case MR_KIND_BYTES:
        return put_bytes(to, text, key->flip);
    case MR_KIND_WEIGHTS:
        return put_weights(to, text, key->flip);
    case MR_KIND_FOLDED:
        return mr_put_text(to, text, true, key->flip);
    default:
        return mr_put_text(to, text, false, key->flip);
    }
}

static MR_ALWAYS_INLINE uint8_t *make_room(struct mr_buffer *codes, uint8_t *to, size_t text_size,
                                           struct mr_error *err)
{
    size_t used = (size_t)(to - codes->data), needed = 2 * text_size + CODE_MARGIN;
    if (MR_LIKELY(used + needed <= codes->capacity))
        return to;
    codes->size = used;
    return mr_buffer_grow(codes, needed, err) < 0 ? NULL : codes->data + used;
}

static MR_NOINLINE uint8_t *put_indirect(struct mr_encoder *encoder, uint8_t *to,
                                         const struct mr_key *key, struct mr_slice text,
                                         struct mr_error *err)
{
    if (key->modifiers & MR_KEY_LISTED) {
        uint8_t *place = to;
        bool listed = mr_key_list_put(encoder->plan->list, text, key->modifiers & MR_KEY_FOLD, &to);
        for (; place < to; place++)
            *place ^= (uint8_t)key->flip;
        if (listed)
            return to;
    }
    if (key->rewritten && mr_encoder_rewrite(encoder, key, &text, err) < 0)
        return NULL;
    to = make_room(&encoder->codes, to, text.size, err);
    return to ? put_other(encoder, to, key, text, err) : NULL;
}

static MR_ALWAYS_INLINE uint8_t *put_key(struct mr_encoder *encoder, uint8_t *to,
                                         const struct mr_key *key, struct mr_slice text,
                                         struct mr_points points, bool table, struct mr_error *err)
{
    to = make_room(&encoder->codes, to, text.size, err);
    if (MR_UNLIKELY(!to))
        return NULL;
    if (key->route == MR_ROUTE_TEXT)
        return mr_put_text(to, text, false, key->flip);
    if (key->route == MR_ROUTE_NUMBER) {
        struct mr_number number = mr_number_scan(text, mr_skip_blanks(text, 0), points);
        if (MR_LIKELY(!table || (number.has_digits && number.end == text.size)))
            return mr_put_number(to, number, key->flip);
    }
    return (key->route == MR_ROUTE_INDIRECT ? put_indirect : put_other)(encoder, to, key, text,
                                                                        err);
}

/* A key of one column is the usual case in a quoted table; mr_pick does the rest. */
static MR_ALWAYS_INLINE int pick_quoted(struct mr_encoder *encoder, struct mr_field_cursor *cursor,
                                        const struct mr_key *key, struct mr_slice record,
                                        struct mr_slice *text, struct mr_error *err)
{
    static const struct mr_dialect quoted = {.quoted = true};
    struct mr_slice picked;
    int result;
    if (key->first != key->last || key->trimmed) {
        result = mr_pick(encoder->plan, key, record, &encoder->unquoted, &picked, err);
    } else {
        *text = mr_extent_of(cursor->row, mr_pick_fields(cursor, key, MR_SPLIT_QUOTED));
        if (text->data[0] != '"')
            return 0;
        picked = *text;
        result = mr_field_unquote(&quoted, &picked, &encoder->unquoted, err);
    }
    *text = picked;
    return result;
}

static bool is_number(const struct mr_key *key)
{
    return key->kind == MR_KIND_NUMERIC || key->kind == MR_KIND_HUMAN ||
           key->kind == MR_KIND_GENERAL;
}

/* A copy of what the loop needs of the plan, since any byte that it writes might alias that. */
struct view {
    const struct mr_key *keys;
    size_t count;
    struct mr_points points;
    uint8_t separator;
    bool table, point_in_doubt;
};

static MR_ALWAYS_INLINE uint8_t *put_record(struct mr_encoder *encoder, uint8_t *to,
                                            struct mr_slice record, struct view view,
                                            bool has_fields, enum mr_splitting splitting,
                                            struct mr_error *err)
{
    const bool table = view.table;
    struct mr_field_cursor cursor = {0};
    if (has_fields)
        cursor =
            mr_cursor_start(table ? mr_row_without_cr(record) : record, view.separator, splitting);
    for (const struct mr_key *key = view.keys, *end = key + view.count; key < end && to; key++) {
        struct mr_slice text = record;
        if (!has_fields || key->whole) {
            if (key->trimmed)
                text = mr_extent_of(text, mr_trim(key, text, (struct mr_extent){0, text.size}, 0));
        } else if (splitting != MR_SPLIT_QUOTED) {
            text = mr_extent_of(cursor.row, mr_pick_extent(&cursor, key, table, splitting));
        } else if (pick_quoted(encoder, &cursor, key, record, &text, err) < 0) {
            return NULL;
        }
        if (MR_UNLIKELY(view.point_in_doubt) && is_number(key) &&
            mr_field_check_point(text, err) < 0)
            return NULL;
        to = put_key(encoder, to, key, text, view.points, table, err);
    }
    return to;
}

static MR_ALWAYS_INLINE int encode(struct mr_encoder *encoder, const struct mr_batch *batch,
                                   struct mr_slice *codes, struct view view, bool has_fields,
                                   enum mr_splitting splitting, struct mr_error *err)
{

    const struct mr_record *records = batch->records;
    const size_t count = batch->count;
    uint8_t *to = encoder->codes.data;
    for (size_t i = 0, start = 0; i < count; i++) {
        to = put_record(encoder, to, records[i].key, view, has_fields, splitting, err);
        if (MR_UNLIKELY(!to))
            return mr_batch_blame(batch, i, err);
        size_t size = (size_t)(to - encoder->codes.data) - start;
        if (MR_UNLIKELY(size > MAX_CODE_BYTES)) {
            mr_error_set(err, MR_ERR_DATA,
                         "the keys of this record take more than 2 GiB to encode");
            return mr_batch_blame(batch, i, err);
        }
        codes[i].size = size;
        start += size;
    }
    /* Only now has the buffer stopped moving. */
    const uint8_t *code = encoder->codes.data;
    for (size_t i = 0; i < count; code += codes[i++].size)
        codes[i].data = code;
    return 0;
}

/* As under a bare -n or -g. */
static bool is_lone_number(const struct mr_order_plan *plan)
{
    const struct mr_key *key = plan->keys;
    return !plan->has_fields && !plan->table && plan->coded_count == 1 && !key->trimmed &&
           (key->route == MR_ROUTE_NUMBER ||
            (key->route == MR_ROUTE_OTHER && key->kind == MR_KIND_GENERAL));
}

/* Reading a number and writing its code is one long chain of steps, which leaves a CPU little to
 * overlap. So a few numbers are read, and then those are written. */
static int encode_lone_numbers(struct mr_encoder *encoder, const struct mr_batch *batch,
                               struct mr_slice *codes, struct mr_error *err)
{
    enum { STEP = 32 };
    const struct mr_points points = points_of(encoder->plan);
    const uint64_t flip = encoder->plan->keys->flip;
    const bool general = encoder->plan->keys->kind == MR_KIND_GENERAL;
    size_t bytes = batch->count * CODE_MARGIN;
    for (size_t i = 0; i < batch->count; i++)
        bytes += batch->records[i].key.size;
    encoder->codes.size = 0;
    if (mr_buffer_reserve(&encoder->codes, bytes, err) < 0)
        return -1;

    uint8_t *to = encoder->codes.data;
    for (size_t first = 0; first < batch->count; first += STEP) {
        const struct mr_record *records = batch->records + first;
        size_t count = mr_min(STEP, batch->count - first);
        struct mr_number numbers[STEP];
        struct mr_scientific floats[STEP];
        bool exact[STEP];
        for (size_t i = 0; i < count; i++)
            numbers[i] = mr_number_scan(records[i].key, mr_skip_blanks(records[i].key, 0), points);
        for (size_t i = 0; general && i < count; i++)
            exact[i] = mr_scientific_of(records[i].key, numbers[i], &floats[i]) &&
                       mr_scientific_is_exact(&floats[i]);
        for (size_t i = 0; i < count; i++) {
            uint8_t *start = to;
            if (!general)
                to = mr_put_number(to, numbers[i], flip);
            else if (exact[i])
                to = mr_put_scientific(to, &floats[i], flip);
            else if (!(to = put_other(encoder, to, encoder->plan->keys, records[i].key, err)))
                return mr_batch_blame(batch, first + i, err);
            codes[first + i] = (struct mr_slice){start, (size_t)(to - start)};
        }
    }
    return 0;
}

int MR_SIMD_NAME(mr_encode_batch)(struct mr_encoder *encoder, const struct mr_batch *batch,
                                  struct mr_slice *codes, struct mr_error *err)
{
    const struct mr_order_plan *plan = encoder->plan;
    struct view view = {plan->keys,      plan->coded_count, points_of(plan),
                        plan->separator, plan->table,       plan->point_in_doubt};
    if (is_lone_number(plan))
        return encode_lone_numbers(encoder, batch, codes, err);
    if (!plan->has_fields)
        return encode(encoder, batch, codes, view, false, MR_SPLIT_BLANKS, err);
    switch (plan->splitting) {
    case MR_SPLIT_BLANKS:
        return encode(encoder, batch, codes, view, true, MR_SPLIT_BLANKS, err);
    case MR_SPLIT_SEPARATOR:
        return encode(encoder, batch, codes, view, true, MR_SPLIT_SEPARATOR, err);
    default:
        return encode(encoder, batch, codes, view, true, MR_SPLIT_QUOTED, err);
    }
}
