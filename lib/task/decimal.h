/* decimal.h - exact decimal numbers of up to 38 digits. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/slice.h"

enum {
    MR_DECIMAL_DIGITS = 38,
    MR_DECIMAL_TEXT_BYTES = 64, /* enough for any number or mean */
    MR_DECIMAL_CODE_BYTES = 17,
};

/* Stands for coefficient / 10^scale. The scale is as written, so 0.10 is {10, 2}. */
struct mr_decimal {
    __int128 coefficient;
    unsigned scale;
};

/* Reads the common case, a minus sign or none and at most eight digits or points, with no branch
 * on its length. The text must have slack. False means only that mr_decimal_parse must decide. */
static MR_ALWAYS_INLINE bool mr_decimal_parse_short(struct mr_slice text, int64_t *coefficient,
                                                    unsigned *scale)
{
    const uint64_t ones = 0x0101010101010101U;
    if (text.size == 1) {
        *coefficient = text.data[0] - '0';
        *scale = 0;
        return (uint64_t)*coefficient <= 9;
    }
    bool negative = text.data[0] == '-';
    size_t size = text.size - negative;
    if (size - 1 >= 8)
        return false;

    /* Digits become 0 to 9, with the last in the top byte and zeros in front. */
    uint64_t digits = (mr_load_le64(text.data + negative) ^ ones * '0') << (64 - 8 * size);
    uint64_t others = ((digits + ones * 0x76) | digits) & ones * 0x80;
    *scale = 0;
    if (others) {
        unsigned point = (unsigned)__builtin_ctzll(others) - 7;
        if ((others & (others - 1)) || (uint8_t)(digits >> point) != ('.' ^ '0') || point == 56)
            return false;
        uint64_t before = ((uint64_t)1 << point) - 1;
        digits = (digits & before) << 8 | (digits & ~before << 8);
        *scale = 7 - point / 8;
    }
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ffU;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffffU;
    int64_t magnitude = (int64_t)((digits * 10000 + (digits >> 32)) & 0xffffffffU);
    *coefficient = (magnitude ^ -(int64_t)negative) + negative;
    return true;
}

MR_MUST_CHECK int mr_decimal_parse_any(struct mr_slice text, struct mr_decimal *number,
                                       struct mr_error *err);

/* A sign, digits with a point, and an exponent, with blanks around. The text must have slack. */
MR_MUST_CHECK static MR_ALWAYS_INLINE int
mr_decimal_parse(struct mr_slice text, struct mr_decimal *number, struct mr_error *err)
{
    int64_t coefficient;
    if (MR_UNLIKELY(!mr_decimal_parse_short(text, &coefficient, &number->scale)))
        return mr_decimal_parse_any(text, number, err);
    number->coefficient = coefficient;
    return 0;
}

/* Short numbers are whole multiples of 10^-7, of which a batch adds up within 64 bits. This holds
 * the units in one of the last place, by scale. */
enum { MR_SHORT_SCALE = 7 };
static const int64_t mr_short_units[] = {10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};

static MR_ALWAYS_INLINE struct mr_decimal mr_decimal_of_units(int64_t units, unsigned scale)
{
    return (struct mr_decimal){scale ? units / mr_short_units[scale] : units / mr_short_units[0],
                               scale};
}

/* A rank orders short numbers by value, and then by scale. */
static MR_ALWAYS_INLINE int64_t mr_short_rank(int64_t coefficient, unsigned scale)
{
    return coefficient * mr_short_units[scale] * 8 + scale;
}

static MR_ALWAYS_INLINE struct mr_decimal mr_decimal_of_rank(int64_t rank)
{
    return mr_decimal_of_units(rank >> 3, (unsigned)(rank & 7));
}

/* These write at most MR_DECIMAL_TEXT_BYTES, and return the end. */
uint8_t *mr_decimal_put_any(uint8_t *to, struct mr_decimal number);

/* Up to eight digits are made at once, with no branch on how many there are. */
static MR_ALWAYS_INLINE uint8_t *mr_decimal_put(uint8_t *to, struct mr_decimal number)
{
    unsigned scale = number.scale;
    if (MR_UNLIKELY(number.coefficient <= -100000000 || number.coefficient >= 100000000 ||
                    scale > MR_SHORT_SCALE))
        return mr_decimal_put_any(to, number);
    int64_t value = (int64_t)number.coefficient;
    uint64_t digits = (uint64_t)(value < 0 ? -value : value);
    digits = digits / 10000 | digits % 10000 << 32;
    uint64_t high = (digits * 10486 >> 20) & 0x0000007f0000007fU; /* each half over 100 */
    digits = high | (digits - high * 100) << 16;
    high = (digits * 103 >> 10) & 0x000f000f000f000fU; /* each quarter over 10 */
    digits = high | (digits - high * 10) << 8;
    unsigned zeros = (unsigned)__builtin_ctzll(digits | (uint64_t)1 << (56 - 8 * scale)) / 8;
    digits |= 0x3030303030303030U;

    *to = '-';
    to += value < 0;
    mr_store_le64(to, digits >> 8 * zeros);
    to += 8 - zeros - scale;
    if (scale == 0)
        return to;
    *to++ = '.';
    mr_store_le64(to, digits >> (64 - 8 * scale));
    return to + scale;
}

/* To at most 12 more places than the sum has, rounded half away from zero. */
uint8_t *mr_decimal_put_mean(uint8_t *to, struct mr_decimal sum, uint64_t count);

bool mr_decimal_add_any(struct mr_decimal *sum, const struct mr_decimal *addend);

/* The sum takes the larger scale. Returns false, having changed nothing, if it would not fit. */
static MR_ALWAYS_INLINE bool mr_decimal_add(struct mr_decimal *sum, const struct mr_decimal *addend)
{
    if (MR_UNLIKELY(sum->scale != addend->scale || sum->coefficient != (int64_t)sum->coefficient ||
                    addend->coefficient != (int64_t)addend->coefficient))
        return mr_decimal_add_any(sum, addend);
    sum->coefficient += addend->coefficient;
    return true;
}

bool mr_decimal_beats_any(const struct mr_decimal *number, const struct mr_decimal *best,
                          int direction);

/* Whether `number` replaces `best` as the greatest (direction 1) or the least (-1). Of equal
 * numbers the one with more places wins, so that their order does not matter. */
static MR_ALWAYS_INLINE bool mr_decimal_beats(const struct mr_decimal *number,
                                              const struct mr_decimal *best, int direction)
{
    if (number->scale != best->scale)
        return mr_decimal_beats_any(number, best, direction);
    return direction > 0 ? number->coefficient > best->coefficient
                         : number->coefficient < best->coefficient;
}

/* Bytes that compare as the numbers do. Equal numbers get equal codes, whatever their scales. */
void mr_decimal_encode(const struct mr_decimal *number, uint8_t code[MR_DECIMAL_CODE_BYTES]);
struct mr_decimal mr_decimal_decode(const uint8_t code[MR_DECIMAL_CODE_BYTES], unsigned scale);

/* A sum that cannot overflow on the way, so that whether it fits in the end does not depend on the
 * order of its terms. A zeroed struct is zero. */
struct mr_wide_sum {
    unsigned scale;
    int64_t columns[2 * MR_DECIMAL_DIGITS]; /* totals of the digits at each place, lowest first */
};

void mr_wide_sum_add(struct mr_wide_sum *sum, const struct mr_decimal *addend);
/* Leaves `other` zero. */
void mr_wide_sum_absorb(struct mr_wide_sum *sum, struct mr_wide_sum *other);
/* Leaves the sum zero. */
MR_MUST_CHECK int mr_wide_sum_take(struct mr_wide_sum *sum, struct mr_decimal *total,
                                   struct mr_error *err);
