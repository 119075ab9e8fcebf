/* The spellings of a key: F[.C][MODS][,F[.C][MODS]], NAME[:MODS], FIRST-LAST, and +POS -POS. */
#include <ctype.h>
#include <inttypes.h>

#include "base/memory.h"
#include "key/plan.h"

/* No record has so many fields or bytes, and sums of such counts cannot overflow. */
#define HUGE_COUNT ((size_t)INT32_MAX)

struct position {
    size_t field, byte;
    bool has_byte;
    unsigned modifiers;
};

static bool take_count(const char **text, size_t *count)
{
    const char *digits = *text + strspn(*text, " \t\n\v\f\r");
    digits += *digits == '+';
    if (!isdigit((uint8_t)*digits))
        return false;
    char *end;
    *count = mr_min(strtoumax(digits, &end, 10), HUGE_COUNT);
    *text = end;
    return true;
}

static unsigned take_modifiers(const char **text)
{
    static const char letters[] = MR_MODIFIER_LETTERS;
    unsigned modifiers = 0;
    for (const char *letter; **text && (letter = strchr(letters, **text)); ++*text)
        modifiers |= 1U << (letter - letters);
    return modifiers;
}

static bool take_position(const char **text, struct position *position)
{
    *position = (struct position){0};
    if (!take_count(text, &position->field))
        return false;
    position->has_byte = **text == '.';
    *text += position->has_byte;
    if (position->has_byte && !take_count(text, &position->byte))
        return false;
    position->modifiers = take_modifiers(text);
    return true;
}

struct mr_modifier_text mr_modifier_text(unsigned modifiers)
{
    struct mr_modifier_text letters = {0};
    for (size_t i = 0, size = 0; MR_MODIFIER_LETTERS[i]; i++)
        if (modifiers >> i & 1)
            letters.text[size++] = MR_MODIFIER_LETTERS[i];
    return letters;
}

int mr_key_check_modifiers(unsigned modifiers, struct mr_error *err)
{
    bool textual = modifiers & (MR_KEY_VERSION | MR_KEY_RANDOM | MR_KEY_ANY_FILTER);
    if (__builtin_popcount(modifiers & (MR_KEY_ANY_NUMBER | MR_KEY_MONTH)) + textual <= 1)
        return 0;
    return mr_fail(err, MR_ERR_USAGE, "options '-%s' are incompatible",
                   mr_modifier_text(modifiers & ~(unsigned)(MR_KEY_BLANKS | MR_KEY_REVERSE)).text);
}

struct mr_slice mr_key_column_name(const char *key)
{
    struct mr_slice name = mr_slice_of_text(key);
    const char *colon = strrchr(key, ':');
    size_t count;
    if (!colon)
        return take_count(&key, &count) ? MR_EMPTY_SLICE : name;
    if (colon[1 + strspn(colon + 1, MR_MODIFIER_LETTERS)] == '\0')
        name.size = (size_t)(colon - key);
    return name;
}

static int parse_name(const char *text, struct mr_slice name, const struct mr_shape *shape,
                      struct mr_key *key, struct mr_error *err)
{
    const char *letters = text + name.size + (text[name.size] == ':');
    key->modifiers = take_modifiers(&letters);
    if (mr_table_find_column(shape->table, name, &key->first, err) < 0)
        return -1;
    key->last = key->first;
    return 0;
}

/* Returns what is wrong, or NULL. */
static const char *parse_positions(const char *text, bool fixed, struct mr_key *key)
{
    struct position start, end = {0};
    if (!take_position(&text, &start))
        return "a number is missing";
    bool has_end = *text == ',' || (fixed && *text == '-');
    text += has_end;
    if (has_end && !take_position(&text, &end))
        return "a number is missing";
    if (*text)
        return "stray character (a column whose name starts with a digit is written NAME:)";
    if (start.field == 0 || (has_end && end.field == 0))
        return "fields are counted from 1";
    if (start.has_byte && start.byte == 0)
        return "characters are counted from 1";
    *key = (struct mr_key){
        .first = start.field - 1,
        .skip = start.byte - start.has_byte,
        .last = has_end ? end.field - 1 : MR_NO_END,
        .take = end.byte,
        .modifiers = start.modifiers | (end.modifiers & ~(unsigned)MR_KEY_BLANKS) |
                     (end.modifiers & MR_KEY_BLANKS ? MR_KEY_END_BLANKS : 0),
    };
    return NULL;
}

static const char *convert_to_bytes(struct mr_key *key, size_t record_bytes)
{
    key->skip += key->first;
    key->take = key->last == MR_NO_END ? record_bytes : key->last + mr_max(key->take, 1);
    key->first = key->last = 0;
    if (key->skip >= record_bytes || key->take > record_bytes)
        return "it goes past the end of the record";
    return key->skip < key->take ? NULL : "it ends before it starts";
}

int mr_key_parse(const char *text, const struct mr_shape *shape, struct mr_key *key,
                 struct mr_error *err)
{
    *key = (struct mr_key){0};
    struct mr_slice name = mr_key_column_name(text);
    if (name.size > 0)
        return parse_name(text, name, shape, key, err);
    bool fixed = shape->format == MR_FORMAT_FIXED;
    const char *fault = parse_positions(text, fixed, key);
    if (!fault && fixed)
        fault = convert_to_bytes(key, shape->fixed_bytes);
    if (fault)
        return mr_fail(err, MR_ERR_USAGE, "invalid key %s: %s", mr_quote(text, strlen(text)).text,
                       fault);
    return 0;
}

int mr_key_from_old_form(const char *plus, const char *minus, struct mr_buffer *key,
                         struct mr_error *err)
{
    struct position start, end;
    const char *text = plus + 1;
    if (!take_position(&text, &start) || *text || start.modifiers & MR_KEY_LISTED)
        return 0;
    if (mr_buffer_printf(key, err, "%zu.%zu%s", start.field + 1, start.byte + 1,
                         mr_modifier_text(start.modifiers).text) < 0)
        return -1;
    if (!minus)
        return 1;
    text = minus + 1;
    if (!take_position(&text, &end) || *text)
        return mr_fail(err, MR_ERR_USAGE, "invalid end of a key %s",
                       mr_quote(minus, strlen(minus)).text);
    if (mr_buffer_printf(key, err, ",%zu.%zu%s", end.byte ? end.field + 1 : mr_max(end.field, 1),
                         end.byte, mr_modifier_text(end.modifiers).text) < 0)
        return -1;
    return 2;
}
