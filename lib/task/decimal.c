#include "task/decimal.h"

#include "base/units.h"

#define TEN_TO_THE_19 10000000000000000000U
#define LIMIT ((__int128)TEN_TO_THE_19 * TEN_TO_THE_19)

enum {
    MEAN_PLACES = 12,
    HUGE_EXPONENT = 1000000,
    ZERO_CODE = 0x80,
};

static __int128 power_of_ten(unsigned exponent)
{
#define FIVE_POWERS(first) (first), (first)*10, (first)*100, (first)*1000, (first)*10000
    static const uint64_t powers[] = {FIVE_POWERS(UINT64_C(1)), FIVE_POWERS(UINT64_C(100000)),
                                      FIVE_POWERS(UINT64_C(10000000000)),
                                      FIVE_POWERS(UINT64_C(1000000000000000))};
    return exponent < 19 ? powers[exponent] : (__int128)powers[exponent - 19] * TEN_TO_THE_19;
}

static __int128 magnitude_of(__int128 value)
{
    return value < 0 ? -value : value;
}

/* Multiplies by 10^places, unless that takes too many digits. */
static bool shift_left(__int128 *coefficient, size_t places)
{
    if (places == 0 || *coefficient == 0)
        return true;
    if (places >= MR_DECIMAL_DIGITS ||
        magnitude_of(*coefficient) >= power_of_ten(MR_DECIMAL_DIGITS - (unsigned)places))
        return false;
    *coefficient *= power_of_ten((unsigned)places);
    return true;
}

struct scanner {
    const uint8_t *at;
    const uint8_t *end;
    bool too_long;
};

static MR_ALWAYS_INLINE bool accept(struct scanner *in, const char *choices)
{
#pragma GCC unroll 3
    for (size_t i = 0; i < strlen(choices); i++) {
        if (in->at < in->end && *in->at == (uint8_t)choices[i]) {
            in->at++;
            return true;
        }
    }
    return false;
}

static MR_ALWAYS_INLINE void skip_blanks(struct scanner *in)
{
    while (accept(in, " \t\r")) {
    }
}

static MR_ALWAYS_INLINE bool accept_minus(struct scanner *in)
{
    return !accept(in, "+") && accept(in, "-");
}

/* Appends digits to `value`, and returns how many. */
static MR_ALWAYS_INLINE int64_t accept_digits(struct scanner *in, __int128 *value)
{
    const uint8_t *start = in->at;
    if (*value < 100000000) { /* eleven more digits then fit in a word, which is faster */
        uint64_t word = (uint64_t)*value;
        const uint8_t *at = start, *end = at + mr_min((size_t)(in->end - at), 11);
        for (; at < end && *at >= '0' && *at <= '9'; at++)
            word = word * 10 + (uint64_t)(*at - '0');
        in->at = at;
        *value = word;
    }
    for (; in->at < in->end && *in->at >= '0' && *in->at <= '9'; in->at++) {
        if (*value >= LIMIT / 10)
            in->too_long = true;
        else
            *value = *value * 10 + (*in->at - '0');
    }
    return in->at - start;
}

int mr_decimal_parse_any(struct mr_slice text, struct mr_decimal *number, struct mr_error *err)
{
    struct scanner in = {text.data, text.data + text.size, false};
    __int128 coefficient = 0;
    skip_blanks(&in);
    bool negative = accept_minus(&in);
    int64_t whole_digits = accept_digits(&in, &coefficient);
    int64_t scale = accept(&in, ".") ? accept_digits(&in, &coefficient) : 0;
    bool valid = whole_digits + scale > 0;
    if (accept(&in, "eE")) {
        __int128 exponent = 0;
        int sign = accept_minus(&in) ? -1 : 1;
        valid &= accept_digits(&in, &exponent) > 0;
        in.too_long |= exponent > HUGE_EXPONENT;
        scale -= in.too_long ? 0 : sign * (int64_t)exponent;
    }
    skip_blanks(&in);

    if (!valid || in.at != in.end)
        return mr_fail(err, MR_ERR_DATA, "the value %s is not a number",
                       mr_quote(text.data, text.size).text);
    if (in.too_long || scale > MR_DECIMAL_DIGITS ||
        (scale < 0 && !shift_left(&coefficient, (size_t)-scale)))
        return mr_fail(err, MR_ERR_DATA, "overflow: the value %s has more than %d digits",
                       mr_quote(text.data, text.size).text, MR_DECIMAL_DIGITS);
    *number =
        (struct mr_decimal){negative ? -coefficient : coefficient, scale < 0 ? 0 : (unsigned)scale};
    return 0;
}

static uint8_t *put_padded(uint8_t *to, uint64_t value, unsigned width)
{
    for (unsigned i = width; i > 0; i--, value /= 10)
        to[i - 1] = (uint8_t)('0' + value % 10);
    return to + width;
}

static uint8_t *put_digits(uint8_t *to, __int128 magnitude)
{
    if (MR_LIKELY(magnitude <= UINT64_MAX))
        return mr_put_decimal(to, (uint64_t)magnitude);
    to = mr_put_decimal(to, (uint64_t)(magnitude / TEN_TO_THE_19));
    return put_padded(to, (uint64_t)(magnitude % TEN_TO_THE_19), 19);
}

uint8_t *mr_decimal_put_any(uint8_t *to, struct mr_decimal number)
{
    *to = '-';
    to += number.coefficient < 0;
    uint8_t *end = put_digits(to, magnitude_of(number.coefficient));
    if (number.scale == 0)
        return end;

    size_t digits = (size_t)(end - to);
    if (digits <= number.scale) {
        size_t zeros = number.scale + 1 - digits;
        memmove(to + zeros, to, digits);
        memset(to, '0', zeros);
        end += zeros;
    }
    uint8_t carried = '.';
    for (uint8_t *at = end - number.scale; at < end; at++) {
        uint8_t digit = *at;
        *at = carried;
        carried = digit;
    }
    *end = carried;
    return end + 1;
}

static __int128 divide(__int128 magnitude, uint64_t divisor)
{
    return MR_LIKELY(magnitude <= UINT64_MAX) ? (uint64_t)magnitude / divisor : magnitude / divisor;
}

uint8_t *mr_decimal_put_mean(uint8_t *to, struct mr_decimal sum, uint64_t count)
{
    __int128 unit = power_of_ten(MEAN_PLACES);
    __int128 magnitude = magnitude_of(sum.coefficient);
    __int128 quotient = divide(magnitude, count);
    __int128 rounded = divide((magnitude - quotient * count) * unit + count / 2, count);
    quotient += rounded == unit;
    uint64_t extra = rounded == unit ? 0 : (uint64_t)rounded;

    if (sum.coefficient < 0 && (quotient || extra))
        *to++ = '-';
    to = mr_decimal_put(to, (struct mr_decimal){quotient, sum.scale});
    if (extra == 0)
        return to;
    if (sum.scale == 0)
        *to++ = '.';
    to = put_padded(to, extra, MEAN_PLACES);
    while (to[-1] == '0')
        to--;
    return to;
}

bool mr_decimal_add_any(struct mr_decimal *sum, const struct mr_decimal *addend)
{
    unsigned scale = (unsigned)mr_max(sum->scale, addend->scale);
    __int128 a = sum->coefficient;
    __int128 b = addend->coefficient;
    __int128 total;
    if (!shift_left(&a, scale - sum->scale) || !shift_left(&b, scale - addend->scale) ||
        __builtin_add_overflow(a, b, &total) || total >= LIMIT || total <= -LIMIT)
        return false;
    *sum = (struct mr_decimal){total, scale};
    return true;
}

bool mr_decimal_beats_any(const struct mr_decimal *number, const struct mr_decimal *best,
                          int direction)
{
    unsigned scale = (unsigned)mr_max(number->scale, best->scale);
    __int128 a = number->coefficient * direction;
    __int128 b = best->coefficient * direction;
    /* One that is too long to shift is further from zero than the other can be. */
    if (!shift_left(&a, scale - number->scale))
        return a > 0;
    if (!shift_left(&b, scale - best->scale))
        return b < 0;
    return a > b || (a == b && number->scale > best->scale);
}

/* The first byte holds the sign and the place of the first digit. The rest hold the digits, moved
 * left until there are 38. */
void mr_decimal_encode(const struct mr_decimal *number, uint8_t code[MR_DECIMAL_CODE_BYTES])
{
    __int128 magnitude = magnitude_of(number->coefficient);
    uint64_t high = (uint64_t)(magnitude >> 64);
    int bits = high ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll((uint64_t)magnitude | 1);
    unsigned digits = (unsigned)bits * 1233 >> 12; /* times log10(2): right, or one too few */
    digits += magnitude >= power_of_ten(digits);
    unsigned place = magnitude ? MR_DECIMAL_DIGITS + digits - number->scale : 0;
    unsigned __int128 body =
        (unsigned __int128)(number->coefficient * power_of_ten(MR_DECIMAL_DIGITS - digits));
    code[0] = (uint8_t)(number->coefficient < 0 ? ZERO_CODE - place : ZERO_CODE + place);
    mr_store_be64(code + 1, (uint64_t)(body >> 64));
    mr_store_be64(code + 9, (uint64_t)body);
}

struct mr_decimal mr_decimal_decode(const uint8_t code[MR_DECIMAL_CODE_BYTES], unsigned scale)
{
    if (code[0] == ZERO_CODE)
        return (struct mr_decimal){0, scale};
    unsigned place = (unsigned)magnitude_of(code[0] - ZERO_CODE);
    unsigned digits = place + scale - MR_DECIMAL_DIGITS;
    __int128 body =
        (__int128)((unsigned __int128)mr_load_be64(code + 1) << 64 | mr_load_be64(code + 9));
    return (struct mr_decimal){body / power_of_ten(MR_DECIMAL_DIGITS - digits), scale};
}

void mr_wide_sum_add(struct mr_wide_sum *sum, const struct mr_decimal *addend)
{
    uint8_t text[MR_DECIMAL_TEXT_BYTES];
    int64_t sign = addend->coefficient < 0 ? -1 : 1;
    int64_t *column = sum->columns + MR_DECIMAL_DIGITS - addend->scale;
    for (uint8_t *digit = put_digits(text, magnitude_of(addend->coefficient)); digit > text;)
        *column++ += sign * (*--digit - '0');
    sum->scale = (unsigned)mr_max(sum->scale, addend->scale);
}

void mr_wide_sum_absorb(struct mr_wide_sum *sum, struct mr_wide_sum *other)
{
    for (size_t i = 0; i < MR_COUNT_OF(sum->columns); i++)
        sum->columns[i] += other->columns[i];
    sum->scale = (unsigned)mr_max(sum->scale, other->scale);
    *other = (struct mr_wide_sum){0};
}

int mr_wide_sum_take(struct mr_wide_sum *sum, struct mr_decimal *total, struct mr_error *err)
{
    /* Once the leading columns pass this bound, those that follow cannot bring them back. */
    const __int128 hopeless = LIMIT / 8;
    __int128 value = 0;
    bool fits = true;
    for (size_t i = MR_COUNT_OF(sum->columns); fits && i-- > MR_DECIMAL_DIGITS - sum->scale;) {
        fits = magnitude_of(value) < hopeless;
        value = fits ? value * 10 + sum->columns[i] : 0;
    }
    *total = (struct mr_decimal){value, sum->scale};
    *sum = (struct mr_wide_sum){0};
    if (!fits || magnitude_of(value) >= LIMIT)
        return mr_fail(err, MR_ERR_DATA, "overflow: the sum has more than %d digits",
                       MR_DECIMAL_DIGITS);
    return 0;
}
