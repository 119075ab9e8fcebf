/* general.h - codes for -g, which orders numbers as long doubles. Private to this folder.
 *
 * Any decimal that rounds to a long double can stand for it, as long as it is always the same one.
 * Decimals of up to LDBL_DIG digits round to different long doubles, so each stands for itself and
 * is encoded straight from its text. Only other numbers go through strtold, and are printed back.
 */
#pragma once

#include <float.h>

#include "key/number.h"

enum { /* first bytes, after MR_NO_NUMBER and those of negative numbers */
       MR_GENERAL_NEGATIVE_NAN = 0x01,
       MR_GENERAL_NAN = 0x02,
       MR_GENERAL_ZERO = 0x80,
       MR_GENERAL_TINY = 0x81, /* then the exponent, in two bytes */
       MR_GENERAL_ONE = 0xbe,  /* plus the exponent */
       MR_GENERAL_HUGE = 0xfb, /* like tiny */
       MR_GENERAL_INFINITY = 0xfc,
};

enum {
    MR_GENERAL_DIGITS = 48 /* more than any long double is printed with */
};

/* The number is 0.DIGITS times ten to the exponent. */
struct mr_scientific {
    bool negative;
    long exponent;
    size_t count; /* 0 for zero */
    size_t end;   /* in the text */
    uint8_t digits[2 * MR_GENERAL_DIGITS];
};

/* Reads an exponent if one is at *at. False if it has more than four digits. */
static MR_ALWAYS_INLINE bool mr_exponent_scan(struct mr_slice text, size_t *at, long *exponent)
{
    *exponent = 0;
    if (*at + 1 >= text.size || (text.data[*at] | 0x20) != 'e')
        return true;
    uint8_t sign = text.data[*at + 1];
    size_t start = *at + 1 + ((sign == '-') | (sign == '+'));
    struct mr_slice digits = mr_digits_at(text, start);
    if (digits.size == 0 || digits.size > 4)
        return digits.size == 0;
    *exponent = (long)mr_digits_value(digits.data, digits.size) * (sign == '-' ? -1 : 1);
    *at = start + digits.size;
    return true;
}

/* Reads on from what -n would. False for all but a decimal of up to MR_GENERAL_DIGITS significant
 * digits. */
static MR_ALWAYS_INLINE bool mr_scientific_of(struct mr_slice text, struct mr_number number,
                                              struct mr_scientific *result)
{
    result->end = number.end;
    if (!number.has_digits || (number.end < text.size && (text.data[number.end] | 0x20) == 'x') ||
        !mr_exponent_scan(text, &result->end, &result->exponent))
        return false;

    struct mr_slice whole = mr_without_leading_zeros(number.whole), fraction = number.fraction;
    size_t zeros = whole.size == 0 ? mr_run_at(fraction, 0, '0', '0') : 0;
    result->negative = number.negative;
    result->exponent += (long)whole.size - (long)zeros;
    if (fraction.size == 0)
        whole = mr_without_trailing_zeros(whole);
    result->count = whole.size + fraction.size - zeros;
    if (result->count > MR_GENERAL_DIGITS)
        return false;
    /* Joined in registers: loads that span two overlapping stores would stall. */
    const uint8_t *after_point = fraction.size ? fraction.data + zeros - whole.size : whole.data;
    for (size_t i = 0; i < result->count; i += MR_VECTOR_BYTES) {
        mr_vector in_whole = mr_lanes_before(whole.size, i);
        mr_vector_store(result->digits + i, (mr_vector_load(whole.data + i) & in_whole) |
                                                (mr_vector_load(after_point + i) & ~in_whole));
    }
    return true;
}

static MR_ALWAYS_INLINE bool mr_scientific_scan(struct mr_slice text, struct mr_points points,
                                                struct mr_scientific *result)
{
    size_t at = mr_skip_blanks(text, 0);
    at += at + 1 < text.size && text.data[at] == '+' && text.data[at + 1] != '-';
    return mr_scientific_of(text, mr_number_scan(text, at, points), result);
}

static MR_ALWAYS_INLINE bool mr_scientific_is_exact(const struct mr_scientific *number)
{
    return number->count <= LDBL_DIG && number->exponent > LDBL_MIN_10_EXP + 1 &&
           number->exponent < LDBL_MAX_10_EXP;
}

static MR_ALWAYS_INLINE uint8_t *mr_put_scientific(uint8_t *to, const struct mr_scientific *number,
                                                   uint64_t flip)
{
    if (number->count == 0)
        return mr_put_byte(to, MR_GENERAL_ZERO, flip);
    flip ^= -(uint64_t)number->negative;
    long first = MR_GENERAL_ONE + number->exponent;
    if (MR_LIKELY(first > MR_GENERAL_TINY && first < MR_GENERAL_HUGE)) {
        to = mr_put_byte(to, (uint64_t)first, flip);
    } else {
        to = mr_put_byte(to, number->exponent < 0 ? MR_GENERAL_TINY : MR_GENERAL_HUGE, flip);
        mr_store_be16(to, (uint16_t)((uint64_t)number->exponent ^ flip));
        to += 2;
    }
    return mr_put_digits(to, (struct mr_slice){number->digits, number->count}, false, flip);
}

/* What strtold makes of the text, and how many bytes it takes. */
MR_MUST_CHECK int mr_general_read(const struct mr_order_plan *plan, struct mr_slice text,
                                  struct mr_buffer *scratch, long double *value, size_t *used,
                                  struct mr_error *err);
uint8_t *mr_put_long_double(uint8_t *to, long double value, uint64_t flip);
