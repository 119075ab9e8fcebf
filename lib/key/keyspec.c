/* An order is a list of keys, of which sort(1)'s last resort is simply the last. A plain whole key
 * at the end needs no code: the engine compares the record's own key, and if that one is reversed
 * it reverses everything, so the codes before it are flipped to make up for it. */
#include <stdio.h>
#include <sys/random.h>

#include "base/hash.h"
#include "base/memory.h"
#include "key/plan.h"

struct mr_order_plan *mr_plan_new(size_t key_count, struct mr_error *err)
{
    struct mr_order_plan *plan = mr_alloc(1, sizeof *plan, err);
    if (!plan)
        return NULL;
    plan->order.plan = plan;
    plan->keys = mr_alloc(key_count + 2, sizeof *plan->keys, err);
    if (plan->keys)
        return plan;
    free(plan);
    return NULL;
}

void mr_order_free(struct mr_order *order)
{
    struct mr_order_plan *plan = order ? order->plan : NULL;
    if (!plan)
        return;
    mr_rules_free(&plan->rules);
    mr_key_list_free(plan->list);
    mr_buffer_free(&plan->description);
    free(plan->keys);
    free(plan);
}

bool mr_plan_uses(const struct mr_order_plan *plan, unsigned modifiers)
{
    for (size_t i = 0; i < plan->deciding_count; i++)
        if (plan->keys[i].modifiers & modifiers)
            return true;
    return false;
}

static int choose_seed(struct mr_order_plan *plan, const char *path, struct mr_error *err)
{
    if (!path)
        return getentropy(&plan->seed, sizeof plan->seed) == 0
                   ? 0
                   : mr_fail_errno(err, "cannot get a random seed");
    FILE *file = fopen(path, "re");
    if (!file)
        return mr_fail_errno(err, "%s: cannot open the random source", path);
    uint8_t bytes[16];
    int result = 0;
    if (fread(bytes, sizeof bytes, 1, file) == 1)
        plan->seed = mr_hash(bytes, sizeof bytes, 0);
    else if (ferror(file))
        result = mr_fail_errno(err, "%s: cannot read the random source", path);
    else
        result = mr_fail(err, MR_ERR_USAGE, "%s: a random source needs 16 bytes", path);
    fclose(file);
    plan->seed_given = true;
    return result;
}

static enum mr_key_kind kind_of(const struct mr_order_plan *plan, const struct mr_key *key)
{
    static const struct {
        unsigned modifier;
        enum mr_key_kind kind;
    } kinds[] = {
        {MR_KEY_NUMERIC, MR_KIND_NUMERIC}, {MR_KEY_HUMAN, MR_KIND_HUMAN},
        {MR_KEY_GENERAL, MR_KIND_GENERAL}, {MR_KEY_MONTH, MR_KIND_MONTH},
        {MR_KEY_RANDOM, MR_KIND_RANDOM},   {MR_KEY_VERSION, MR_KIND_VERSION},
    };
    if (plan->coder)
        return MR_KIND_TEXT;
    for (size_t i = 0; i < MR_COUNT_OF(kinds); i++)
        if (key->modifiers & kinds[i].modifier)
            return kinds[i].kind;
    if (plan->fixed_bytes && mr_key_is_plain(plan, key))
        return MR_KIND_BYTES;
    bool only_folded = (key->modifiers & (MR_KEY_FOLD | MR_KEY_ANY_FILTER)) == MR_KEY_FOLD;
    return only_folded && !plan->rules.names[0] ? MR_KIND_FOLDED : MR_KIND_TEXT;
}

static enum mr_key_route route_of(const struct mr_order_plan *plan, const struct mr_key *key)
{
    if (key->rewritten || key->modifiers & MR_KEY_LISTED)
        return MR_ROUTE_INDIRECT;
    if (key->kind == MR_KIND_NUMERIC && (plan->table || !plan->rules.thousands))
        return MR_ROUTE_NUMBER;
    return key->kind == MR_KIND_TEXT ? MR_ROUTE_TEXT : MR_ROUTE_OTHER;
}

static void derive(const struct mr_order_plan *plan, struct mr_key *key, enum mr_order_use use)
{
    key->kind = kind_of(plan, key);
    key->trimmed = key->skip || key->take || key->modifiers & MR_KEY_BLANKS;
    key->filtered = key->modifiers & (MR_KEY_ANY_FILTER | MR_KEY_FOLD) &&
                    key->kind != MR_KIND_FOLDED && key->kind != MR_KIND_MONTH;
    key->collated =
        plan->rules.collates && (key->kind == MR_KIND_TEXT || key->kind == MR_KIND_RANDOM);
    /* A hashed code decides which part a key is stored in, so that one cannot change. */
    if (key->collated && key->kind == MR_KIND_TEXT && use != MR_FOR_HASHING)
        key->kind = MR_KIND_WEIGHTS;
    key->rewritten = key->filtered || key->collated || plan->coder;
    key->route = route_of(plan, key);
    key->flip = -(uint64_t)(!!(key->modifiers & MR_KEY_REVERSE) != plan->order.descending);
}

/* Whether the key is the first so many bytes of the record, and runs the way the record does. */
static bool agrees_with_record(const struct mr_order_plan *plan, const struct mr_key *key)
{
    return !plan->table && mr_key_is_plain(plan, key) && !key->flip && key->first == 0 &&
           key->skip == 0 && key->last == 0 && key->take > 0;
}

static void choose_codes(struct mr_order_plan *plan, enum mr_order_use use)
{
    struct mr_order *order = &plan->order;
    while (plan->deciding_count < plan->count && !order->by_key) {
        const struct mr_key *key = &plan->keys[plan->deciding_count++];
        order->by_key = key->whole && mr_key_is_plain(plan, key);
        order->descending = order->by_key && key->modifiers & MR_KEY_REVERSE;
    }
    for (size_t i = 0; i < plan->count; i++)
        derive(plan, &plan->keys[i], use);
    plan->coded_count = plan->deciding_count - order->by_key;
    while (order->by_key && plan->coded_count > 0 &&
           agrees_with_record(plan, &plan->keys[plan->coded_count - 1]))
        plan->coded_count--;
    order->coded = plan->coded_count > 0;
    for (const struct mr_key *key = plan->keys; key < plan->keys + plan->coded_count; key++) {
        bool by_offsets =
            key->first == 0 && (key->last == MR_NO_END || (key->last == 0 && key->take));
        plan->has_fields |= plan->table || !by_offsets;
    }
}

int mr_plan_compile(struct mr_order_plan *plan, const struct mr_keyspec *spec,
                    enum mr_order_use use, struct mr_error *err)
{
    for (size_t i = 0; use == MR_FOR_HASHING && i < plan->count; i++)
        plan->keys[i].modifiers &= ~(unsigned)(MR_KEY_REVERSE | MR_KEY_RANDOM);
    if (mr_rules_load(&plan->rules, err) < 0)
        return -1;
    choose_codes(plan, use);

    if (mr_plan_uses(plan, MR_KEY_RANDOM) && !plan->seed_given &&
        choose_seed(plan, spec->random_source, err) < 0)
        return -1;
    if (mr_plan_uses(plan, MR_KEY_LISTED)) {
        if (!spec->list_path)
            return mr_fail(err, MR_ERR_USAGE, "a key with the modifier L needs --key-order FILE");
        plan->list = mr_key_list_read(spec->list_path, err);
        if (!plan->list)
            return -1;
    }
    return mr_plan_describe(plan, err);
}

static bool names_a_column(const struct mr_keyspec *spec)
{
    for (size_t i = 0; i < spec->key_count; i++)
        if (mr_key_column_name(spec->keys[i]).size > 0)
            return true;
    return false;
}

static void choose_splitting(struct mr_order_plan *plan, const struct mr_keyspec *spec,
                             const struct mr_shape *shape)
{
    bool has_values = mr_format_has_values(shape->format);
    plan->table =
        shape->table && (shape->format == MR_FORMAT_CSV || shape->format == MR_FORMAT_TSV ||
                         (!has_values && names_a_column(spec)));
    if (plan->table) {
        const struct mr_dialect *dialect = &shape->table->dialect;
        plan->separator = dialect->separator;
        plan->decimal_comma = dialect->decimal_comma;
        plan->point_in_doubt = dialect->point_in_doubt;
        if (dialect->separator)
            plan->splitting = dialect->quoted ? MR_SPLIT_QUOTED : MR_SPLIT_SEPARATOR;
    } else if (spec->has_separator || has_values) {
        plan->splitting = MR_SPLIT_SEPARATOR;
        plan->separator = spec->has_separator ? spec->separator : '\t';
    }
}

static int add_key(struct mr_order_plan *plan, struct mr_key key, unsigned inherited,
                   struct mr_error *err)
{
    if (!(key.modifiers & ~(unsigned)MR_KEY_LISTED))
        key.modifiers |= inherited | (inherited & MR_KEY_BLANKS ? MR_KEY_END_BLANKS : 0);
    if (key.modifiers & MR_KEY_DICTIONARY)
        key.modifiers &= ~(unsigned)MR_KEY_PRINTABLE;
    if (plan->table && plan->splitting == MR_SPLIT_BLANKS)
        key.modifiers |= MR_KEY_ANY_BLANKS;
    if (key.take == 0)
        key.modifiers &= ~(unsigned)MR_KEY_END_BLANKS;
    if (plan->table && key.modifiers & MR_KEY_ANY_NUMBER && key.last > key.first) {
        key.last = key.first; /* a number is one column */
        key.take = 0;
    }
    key.whole = !plan->table && key.first == 0 && key.skip == 0 && key.last == MR_NO_END;
    plan->keys[plan->count++] = key;
    return mr_key_check_modifiers(key.modifiers, err);
}

static int add_keys(struct mr_order_plan *plan, const struct mr_keyspec *spec,
                    const struct mr_shape *shape, struct mr_error *err)
{
    unsigned all = 0;
    for (size_t i = 0; i < spec->key_count; i++) {
        struct mr_key key;
        if (mr_key_parse(spec->keys[i], shape, &key, err) < 0 ||
            add_key(plan, key, spec->modifiers, err) < 0)
            return -1;
        all |= key.modifiers;
        if (plan->table || mr_format_has_values(shape->format))
            plan->needed_field = mr_max(plan->needed_field, key.first);
    }
    if (plan->count == 0 && (spec->modifiers & ~(unsigned)MR_KEY_REVERSE || spec->list_path)) {
        struct mr_key key = {.last = spec->list_path ? 0 : MR_NO_END};
        if (add_key(plan, key, spec->modifiers, err) < 0)
            return -1;
    }
    if (spec->list_path && !(all & MR_KEY_LISTED))
        plan->keys[0].modifiers |= MR_KEY_LISTED;
    return 0;
}

struct mr_order *mr_order_new(const struct mr_keyspec *spec, const struct mr_shape *shape,
                              enum mr_order_use use, struct mr_error *err)
{
    struct mr_order_plan *plan = mr_plan_new(spec->key_count, err);
    if (!plan)
        return NULL;
    plan->coder = spec->coder;
    plan->fixed_bytes = shape->format == MR_FORMAT_FIXED ? shape->fixed_bytes : 0;
    if (spec->locale)
        mr_rules_name_from_environment(&plan->rules);
    choose_splitting(plan, spec, shape);

    if (add_keys(plan, spec, shape, err) == 0) {
        plan->last_resort = plan->count == 0 || (use == MR_FOR_SORTING && !spec->coder &&
                                                 !mr_format_has_values(shape->format));
        if (plan->last_resort)
            plan->keys[plan->count++] = (struct mr_key){
                .last = MR_NO_END, .whole = true, .modifiers = spec->modifiers & MR_KEY_REVERSE};
        if (mr_plan_compile(plan, spec, use, err) == 0)
            return &plan->order;
    }
    mr_order_free(&plan->order);
    return NULL;
}

int mr_order_share_seed(struct mr_order *order, const struct mr_order *model, struct mr_error *err)
{
    if (order->plan->seed_given || !mr_plan_uses(order->plan, MR_KEY_RANDOM))
        return 0;
    order->plan->seed = model->plan->seed;
    return mr_plan_describe(order->plan, err);
}

int mr_order_check_fields(const struct mr_order *order, struct mr_error *err)
{
    const struct mr_order_plan *plan = order->plan;
    if (!plan || !plan->saw_record || plan->saw_field)
        return 0;
    if (plan->table)
        return mr_fail(err, MR_ERR_USAGE, "-k: no row has a column %zu; is the separator %s?",
                       plan->needed_field + 1, mr_quote(&plan->separator, 1).text);
    return mr_fail(err, MR_ERR_USAGE,
                   "-k: no key has a field %zu. -k picks fields of a record's key; to order by the "
                   "value, make it the key with `mr-map swap`",
                   plan->needed_field + 1);
}
