/* An order as text, for a stream's header, and how two orders relate.
 *
 * Byte order is "bytes". Any other is words with a space between them: settings, then keys.
 *
 *     separator=BYTE quoted table decimal-comma locale=NAMES seed=HEX list=HEX coder=HEX
 *
 * A key is written as for -k; "all" and its modifiers stand for the whole of the record's key.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/memory.h"
#include "key/plan.h"

static const char byte_order[] = "bytes";

const char *mr_order_describe(const struct mr_order *order)
{
    if (order->plan)
        return (const char *)order->plan->description.data;
    return order->descending ? "allr" : byte_order;
}

static bool uses_fields(const struct mr_order_plan *plan)
{
    for (size_t i = 0; i < plan->deciding_count; i++)
        if (!plan->keys[i].whole)
            return true;
    return false;
}

static uint64_t coder_digest(const struct mr_key_coder *coder)
{
    return coder ? mr_hash(coder->name, strlen(coder->name), 0) : 0;
}

static int describe_settings(const struct mr_order_plan *plan, struct mr_buffer *text,
                             struct mr_error *err)
{
    bool fields = uses_fields(plan);
    int result = 0;
    if (fields && plan->splitting != MR_SPLIT_BLANKS)
        result |= mr_buffer_printf(text, err, "separator=%u %s", plan->separator,
                                   plan->splitting == MR_SPLIT_QUOTED ? "quoted " : "");
    if (fields && plan->table)
        result |=
            mr_buffer_printf(text, err, "table %s", plan->decimal_comma ? "decimal-comma " : "");
    if (plan->rules.names[0])
        result |= mr_buffer_printf(text, err, "locale=%s ", plan->rules.names);
    if (mr_plan_uses(plan, MR_KEY_RANDOM))
        result |= mr_buffer_printf(text, err, "seed=%" PRIx64 " ", plan->seed);
    if (plan->list)
        result |= mr_buffer_printf(text, err, "list=%" PRIx64 " ", mr_key_list_digest(plan->list));
    if (plan->coder)
        result |= mr_buffer_printf(text, err, "coder=%" PRIx64 " ", coder_digest(plan->coder));
    return result;
}

static int describe_key(const struct mr_key *key, struct mr_buffer *text, struct mr_error *err)
{
    int result = key->whole ? mr_buffer_printf(text, err, "all")
                            : mr_buffer_printf(text, err, "%zu", key->first + 1);
    if (key->skip)
        result |= mr_buffer_printf(text, err, ".%zu", key->skip + 1);
    result |= mr_buffer_printf(text, err, "%s", mr_modifier_text(key->modifiers).text);
    if (key->last != MR_NO_END)
        result |= mr_buffer_printf(text, err, ",%zu", key->last + 1);
    if (key->take)
        result |= mr_buffer_printf(text, err, ".%zu%s", key->take,
                                   key->modifiers & MR_KEY_END_BLANKS ? "b" : "");
    return result;
}

int mr_plan_describe(struct mr_order_plan *plan, struct mr_error *err)
{
    struct mr_buffer *text = &plan->description;
    text->size = 0;
    if (plan->deciding_count == 1 && plan->order.by_key && !plan->order.descending)
        return mr_buffer_printf(text, err, "%s", byte_order);
    int result = describe_settings(plan, text, err);
    for (size_t i = 0; i < plan->deciding_count; i++) {
        result |= mr_buffer_printf(text, err, "%s", i > 0 ? " " : "");
        result |= describe_key(&plan->keys[i], text, err);
    }
    return result;
}

static const char *after(const char *word, const char *prefix)
{
    return strncmp(word, prefix, strlen(prefix)) == 0 ? word + strlen(prefix) : NULL;
}

static int parse_key(struct mr_order_plan *plan, char *word, struct mr_error *err)
{
    bool whole = after(word, "all");
    if (whole) {
        word += 2;
        *word = '1';
    }
    struct mr_key *key = &plan->keys[plan->count++];
    if (mr_key_parse(word, &(struct mr_shape){0}, key, err) < 0)
        return -1;
    key->whole = whole && key->first == 0 && key->skip == 0 && key->last == MR_NO_END;
    return mr_key_check_modifiers(key->modifiers, err);
}

/* Values are not checked here: a wrong one shows when the order is described again. */
static int parse_word(struct mr_order_plan *plan, char *word, const struct mr_keyspec *spec,
                      struct mr_error *err)
{
    const char *value;
    if ((value = after(word, "separator="))) {
        plan->splitting = MR_SPLIT_SEPARATOR;
        plan->separator = (uint8_t)strtoul(value, NULL, 10);
    } else if (strcmp(word, "quoted") == 0) {
        plan->splitting = MR_SPLIT_QUOTED;
    } else if (strcmp(word, "table") == 0) {
        plan->table = true;
    } else if (strcmp(word, "decimal-comma") == 0) {
        plan->decimal_comma = true;
    } else if ((value = after(word, "locale=")) && !strchr(value, '/')) { /* never a path */
        snprintf(plan->rules.names, sizeof plan->rules.names, "%s", value);
    } else if ((value = after(word, "seed="))) {
        plan->seed = strtoull(value, NULL, 16);
        plan->seed_given = true;
    } else if (after(word, "coder=")) {
        plan->coder = spec->coder;
        if (!spec->coder)
            return mr_fail(err, MR_ERR_USAGE, "give the --key-plugin that it was sorted with");
    } else if (after(word, "list=")) {
        if (!spec->list_path)
            return mr_fail(err, MR_ERR_USAGE, "give the --key-order that it was sorted with");
    } else {
        return parse_key(plan, word, err);
    }
    return 0;
}

static struct mr_order *parse(const char *text, const struct mr_keyspec *spec,
                              enum mr_order_use use, struct mr_error *err)
{
    char *words = mr_format(err, "%s", strcmp(text, byte_order) == 0 ? "all" : text);
    size_t count = 1;
    for (const char *at = text; *at; at++)
        count += *at == ' ';
    struct mr_order_plan *plan = words ? mr_plan_new(count, err) : NULL;
    int result = plan ? 0 : -1;
    for (char *rest = words; rest && result == 0;)
        result = parse_word(plan, strsep(&rest, " "), spec, err);
    free(words);
    if (result == 0 && plan->count == 0)
        result = mr_fail(err, MR_ERR_DATA, "it has no key");
    if (result == 0)
        result = mr_plan_compile(plan, spec, use, err);
    if (result == 0 && use != MR_FOR_HASHING && strcmp(mr_order_describe(&plan->order), text) != 0)
        result = mr_fail(err, MR_ERR_USAGE, "the options given make that '%s'",
                         mr_order_describe(&plan->order));
    if (result == 0)
        return &plan->order;
    mr_order_free(plan ? &plan->order : NULL);
    return NULL;
}

struct mr_order *mr_order_parse(const char *text, const struct mr_keyspec *spec,
                                enum mr_order_use use, struct mr_error *err)
{
    struct mr_order *order = parse(text, spec, use, err);
    if (!order)
        mr_error_prepend(err, "the input's order is %s: ", mr_quote(text, strlen(text)).text);
    return order;
}

static bool same_splitting(const struct mr_order_plan *a, const struct mr_order_plan *b)
{
    return a->splitting == b->splitting && a->separator == b->separator && a->table == b->table;
}

/* Whether two keys pick the same text and call the same texts equal. */
static bool same_ties(const struct mr_order_plan *a, const struct mr_key *x,
                      const struct mr_order_plan *b, const struct mr_key *y)
{
    return x->whole == y->whole && (x->whole || same_splitting(a, b)) && x->first == y->first &&
           x->skip == y->skip && x->last == y->last && x->take == y->take &&
           !((x->modifiers ^ y->modifiers) & ~(unsigned)(MR_KEY_REVERSE | MR_KEY_RANDOM)) &&
           strcmp(a->rules.names, b->rules.names) == 0 &&
           coder_digest(a->coder) == coder_digest(b->coder) &&
           (!(x->modifiers & MR_KEY_LISTED) ||
            mr_key_list_digest(a->list) == mr_key_list_digest(b->list));
}

bool mr_order_is_prefix(const struct mr_order *prefix, const struct mr_order *order)
{
    const struct mr_order_plan *a = prefix->plan, *b = order->plan;
    if (!a || !b)
        return strcmp(mr_order_describe(prefix), mr_order_describe(order)) == 0;
    if (a->deciding_count > b->deciding_count ||
        (mr_plan_uses(a, MR_KEY_RANDOM) && a->seed != b->seed))
        return false;
    for (size_t i = 0; i < a->deciding_count; i++)
        if (!same_ties(a, &a->keys[i], b, &b->keys[i]) ||
            a->keys[i].modifiers != b->keys[i].modifiers)
            return false;
    return true;
}

static bool contains(const struct mr_key *outer, const struct mr_key *inner)
{
    return !outer->trimmed && outer->first <= inner->first &&
           (outer->last == MR_NO_END || (inner->last <= outer->last && inner->take == 0));
}

bool mr_order_keeps_groups(const struct mr_order *partition, const struct mr_order *group)
{
    const struct mr_order_plan *a = partition->plan, *b = group->plan;
    if (group->by_key || !a)
        return group->by_key;
    for (size_t i = 0; i < a->deciding_count; i++) {
        bool implied = false;
        for (const struct mr_key *key = b->keys; key < b->keys + b->deciding_count; key++)
            implied |=
                same_ties(a, &a->keys[i], b, key) ||
                (mr_key_is_plain(b, key) && same_splitting(a, b) && contains(key, &a->keys[i]));
        if (!implied)
            return false;
    }
    return true;
}
