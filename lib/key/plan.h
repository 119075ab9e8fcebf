/* plan.h - what an order is made of. Private to this folder. */
#pragma once

#include <stdatomic.h>

#include "key/keyspec.h"
#include "key/list.h"
#include "key/rules.h"

#define MR_NO_END SIZE_MAX

enum {
    MR_KEY_ANY_NUMBER = MR_KEY_NUMERIC | MR_KEY_GENERAL | MR_KEY_HUMAN,
    MR_KEY_ANY_BLANKS = MR_KEY_BLANKS | MR_KEY_END_BLANKS,
    MR_KEY_ANY_FILTER = MR_KEY_DICTIONARY | MR_KEY_PRINTABLE,
};

/* How a key's text becomes its code. */
enum mr_key_kind {
    MR_KIND_TEXT,
    MR_KIND_FOLDED,
    MR_KIND_BYTES,   /* always of one size, so it needs no terminator */
    MR_KIND_WEIGHTS, /* text that is full of ones, as collation makes it */
    MR_KIND_NUMERIC,
    MR_KIND_HUMAN,
    MR_KIND_GENERAL,
    MR_KIND_MONTH,
    MR_KIND_VERSION,
    MR_KIND_RANDOM,
};

/* Which of the encoder's paths a key takes. */
enum mr_key_route {
    MR_ROUTE_TEXT,
    MR_ROUTE_NUMBER,
    MR_ROUTE_OTHER,
    MR_ROUTE_INDIRECT, /* it is first looked up in the list, or rewritten */
};

struct mr_key {
    size_t first, skip; /* the field where it starts, from 0, and the bytes passed over in it */
    size_t last, take;  /* the field where it ends, and the bytes taken of it; 0 for all */
    unsigned modifiers;
    bool whole; /* the record's key as it stands, with no regard to fields */

    /* Derived by mr_plan_compile. */
    enum mr_key_kind kind;
    enum mr_key_route route;
    bool trimmed;  /* it is not just whole fields */
    bool filtered; /* bytes are dropped or changed before it is encoded */
    bool collated;
    bool rewritten; /* filtered, collated or given to the coder */
    uint64_t flip;  /* all ones to reverse its code */
};

enum mr_splitting {
    MR_SPLIT_BLANKS,
    MR_SPLIT_SEPARATOR,
    MR_SPLIT_QUOTED,
};

struct mr_order_plan {
    struct mr_order order;
    struct mr_key *keys; /* the last resort is one more key, a whole one */
    size_t count;
    size_t deciding_count; /* keys after a plain whole one decide nothing */
    size_t coded_count;
    bool last_resort;
    bool has_fields; /* some coded key needs them to be found */

    enum mr_splitting splitting;
    uint8_t separator;
    bool table; /* a final CR is no data, and numbers must be numbers */
    bool point_in_doubt;
    bool decimal_comma;
    size_t fixed_bytes;

    struct mr_rules rules;
    uint64_t seed;
    bool seed_given;
    struct mr_key_list *list;
    const struct mr_key_coder *coder;
    struct mr_buffer description;

    size_t needed_field;    /* some record must have this one, counted from 0 */
    atomic_bool saw_record; /* these two are kept only if that is above 0 */
    atomic_bool saw_field;
};

/* With room for `key_count` keys and a last resort. Free it through its order. */
struct mr_order_plan *mr_plan_new(size_t key_count, struct mr_error *err);
/* Takes what the keys need from the spec, works out how to encode them, and describes the order. */
MR_MUST_CHECK int mr_plan_compile(struct mr_order_plan *plan, const struct mr_keyspec *spec,
                                  enum mr_order_use use, struct mr_error *err);
MR_MUST_CHECK int mr_plan_describe(struct mr_order_plan *plan, struct mr_error *err);
/* Whether any key that decides has one of these modifiers. */
bool mr_plan_uses(const struct mr_order_plan *plan, unsigned modifiers);

/* Reads a value of -k. In a fixed-width record every byte is a field. */
MR_MUST_CHECK int mr_key_parse(const char *text, const struct mr_shape *shape, struct mr_key *key,
                               struct mr_error *err);
MR_MUST_CHECK int mr_key_check_modifiers(unsigned modifiers, struct mr_error *err);

/* Whether the key tells apart all texts that differ. */
static inline bool mr_key_is_plain(const struct mr_order_plan *plan, const struct mr_key *key)
{
    return !(key->modifiers & ~(unsigned)MR_KEY_REVERSE) && !plan->rules.collates && !plan->coder;
}
