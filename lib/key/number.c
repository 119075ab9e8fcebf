/* The numbers that are too rare for the encoder's own loop. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "key/general.h"

enum {
    MAX_EXPONENT = 400 /* of a number that is written out in full; doubles stay below it */
};

int mr_general_read(const struct mr_order_plan *plan, struct mr_slice text,
                    struct mr_buffer *scratch, long double *value, size_t *used,
                    struct mr_error *err)
{
    if (mr_buffer_assign(scratch, text, err) < 0)
        return -1;
    char *copy = (char *)scratch->data, *end;
    copy[text.size] = '\0';
    if (plan->table) {
        char *point = strpbrk(copy, plan->decimal_comma ? ".," : ".");
        if (point)
            *point = (char)plan->rules.point;
    }
    *value = strtold_l(copy, &end, plan->rules.locale);
    *used = (size_t)(end - copy);
    return 0;
}

uint8_t *mr_put_long_double(uint8_t *to, long double value, uint64_t flip)
{
    if (isnan(value))
        return mr_put_byte(to, signbit(value) ? MR_GENERAL_NEGATIVE_NAN : MR_GENERAL_NAN, flip);
    if (isinf(value))
        return mr_put_byte(to, MR_GENERAL_INFINITY, value < 0 ? ~flip : flip);
    char text[64 + MR_SLACK] = {0};
    snprintf(text, sizeof text, "%.*Le", LDBL_DIG - 1, value);
    if (strtold(text, NULL) != value)
        snprintf(text, sizeof text, "%.*Le", LDBL_DECIMAL_DIG - 1, value);
    struct mr_scientific number = {0};
    mr_scientific_scan(mr_slice_of_text(text), (struct mr_points){'.', '.'}, &number);
    return mr_put_scientific(to, &number, flip);
}

int mr_number_ungroup(const struct mr_rules *rules, struct mr_slice *text,
                      struct mr_buffer *scratch, struct mr_error *err)
{
    scratch->size = 0;
    if (mr_buffer_reserve(scratch, text->size, err) < 0)
        return -1;
    const uint8_t *from = text->data + mr_skip_blanks(*text, 0), *end = text->data + text->size;
    uint8_t *to = scratch->data;
    if (from < end && *from == '-')
        *to++ = *from++;
    bool after_digit = false, regular = true;
    for (; from < end && (isdigit(*from) || *from == rules->thousands); from++) {
        regular &= after_digit || isdigit(*from);
        after_digit = isdigit(*from);
        if (after_digit)
            *to++ = *from;
    }
    regular &= after_digit || from == text->data || from[-1] != rules->thousands;
    if (from < end && *from == rules->point)
        for (*to++ = *from++; from < end && isdigit(*from);)
            *to++ = *from++;
    /* sort(1) finds a suffix only where every separator stands between digits. */
    if (regular && from < end && mr_unit_rank(*from))
        *to++ = *from;
    *text = (struct mr_slice){scratch->data, (size_t)(to - scratch->data)};
    return 0;
}

int mr_fail_not_a_number(struct mr_slice text, struct mr_error *err)
{
    return mr_fail(err, MR_ERR_DATA, "%s is not a number%s", mr_quote(text.data, text.size).text,
                   memchr(text.data, ',', text.size) ? " (remove any thousands separators)"
                                                     : " (if this row is a header, give --header)");
}

/* Takes K, kB, KiB, B and the like, with or without a space. Returns the unit's letter, or 0. */
static uint8_t take_unit(struct mr_slice *rest)
{
    *rest = mr_field_trim(*rest);
    uint8_t unit = rest->size > 0 ? (uint8_t)toupper(rest->data[0]) : 0;
    if (mr_unit_rank(unit))
        *rest = mr_slice_from(*rest, 1U + (rest->size > 1 && rest->data[1] == 'i'));
    if (rest->size == 1 && toupper(rest->data[0]) == 'B')
        rest->size = 0;
    return mr_unit_rank(unit) ? unit : 0;
}

static uint8_t digit_at(const struct mr_number *number, long place)
{
    size_t at = (size_t)place;
    if (place < 0 || at >= number->whole.size + number->fraction.size)
        return '0';
    return at < number->whole.size ? number->whole.data[at]
                                   : number->fraction.data[at - number->whole.size];
}

int mr_number_tidy(struct mr_points points, bool human, struct mr_slice *text,
                   struct mr_buffer *scratch, struct mr_error *err)
{
    bool plus = text->size > 1 && text->data[0] == '+' && text->data[1] != '-';
    struct mr_number number = mr_number_scan(*text, plus, points);
    long exponent;
    if (!mr_exponent_scan(*text, &number.end, &exponent) || labs(exponent) > MAX_EXPONENT)
        return mr_fail(err, MR_ERR_DATA, "the exponent of %s is too large; use the modifier g",
                       mr_quote(text->data, text->size).text);
    struct mr_slice rest = mr_slice_from(*text, number.end);
    uint8_t unit = human ? take_unit(&rest) : 0;
    if (!number.has_digits || rest.size > 0)
        return mr_fail_not_a_number(*text, err);

    scratch->size = 0;
    if (mr_buffer_reserve(scratch, text->size + MAX_EXPONENT + 3, err) < 0)
        return -1;
    uint8_t *to = scratch->data;
    if (number.negative)
        *to++ = '-';
    long point = (long)number.whole.size + exponent;
    for (long place = 0; place < point; place++)
        *to++ = digit_at(&number, place);
    *to++ = points.one;
    for (long place = point; place < (long)(number.whole.size + number.fraction.size); place++)
        *to++ = digit_at(&number, place);
    *to++ = unit;
    *text = (struct mr_slice){scratch->data, (size_t)(to - scratch->data)};
    return 0;
}
