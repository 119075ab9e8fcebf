/* number.h - numbers as bytes that compare as they do. Private to this folder.
 *
 * Every writer takes `flip`, all ones to invert what it writes, and returns the code's end. A
 * negative number is the inverse of its magnitude. Texts and codes need slack.
 */
#pragma once

#include "key/pick.h"

struct mr_number {
    bool negative;
    bool has_digits;
    struct mr_slice whole;
    struct mr_slice fraction; /* without trailing zeros */
    size_t end;               /* in the text */
};

struct mr_points { /* either is a decimal point */
    uint8_t one, other;
};

static MR_ALWAYS_INLINE mr_vector mr_lanes_between(mr_vector bytes, uint8_t low, uint8_t high)
{
    return (mr_vector)((mr_vector)(bytes - low) <= (uint8_t)(high - low));
}

/* How many bytes from `low` to `high` the text has from `at` on. */
static MR_ALWAYS_INLINE size_t mr_run_at(struct mr_slice text, size_t at, uint8_t low, uint8_t high)
{
    /* Most numbers end within the first vector, whose load need not wait for `at`. */
    uint64_t inside = mr_vector_mask(mr_lanes_between(mr_vector_load(text.data), low, high));
    size_t end = at + (size_t)__builtin_ctzll(~(inside >> mr_min(at, MR_VECTOR_BYTES)));
    for (size_t seen = MR_VECTOR_BYTES; MR_UNLIKELY(end >= seen) && end < text.size;) {
        inside = mr_vector_mask(mr_lanes_between(mr_vector_load(text.data + end), low, high));
        seen = end + MR_VECTOR_BYTES;
        end += (size_t)__builtin_ctzll(~inside);
    }
    return mr_min(end, text.size) - at;
}

static MR_ALWAYS_INLINE struct mr_slice mr_digits_at(struct mr_slice text, size_t at)
{
    return (struct mr_slice){text.data + at, mr_run_at(text, at, '0', '9')};
}

static MR_ALWAYS_INLINE struct mr_slice mr_without_leading_zeros(struct mr_slice digits)
{
    return *digits.data == '0' ? mr_slice_from(digits, mr_run_at(digits, 0, '0', '0')) : digits;
}

static MR_ALWAYS_INLINE struct mr_slice mr_without_trailing_zeros(struct mr_slice digits)
{
    if (MR_LIKELY(digits.size <= MR_VECTOR_BYTES)) {
        uint64_t others = mr_vector_mask((mr_vector)(mr_vector_load(digits.data) != '0'));
        others &= ((uint64_t)1 << digits.size) - 1;
        return (struct mr_slice){digits.data, 63 - (size_t)__builtin_clzll(others << 1 | 1)};
    }
    while (digits.size > 0 && digits.data[digits.size - 1] == '0')
        digits.size--;
    return digits;
}

/* Reads as much as -n would, from `at` on. */
static MR_ALWAYS_INLINE struct mr_number mr_number_scan(struct mr_slice text, size_t at,
                                                        struct mr_points points)
{
    struct mr_number number = {.negative = (at < text.size) & (text.data[at] == '-')};
    at += number.negative;
    number.whole = mr_digits_at(text, at);
    at += number.whole.size;
    number.has_digits = number.whole.size > 0;
    number.fraction.data = text.data;
    if (at < text.size && (text.data[at] == points.one || text.data[at] == points.other)) {
        struct mr_slice fraction = mr_digits_at(text, at + 1);
        at += 1 + fraction.size;
        number.has_digits |= fraction.size > 0;
        number.fraction = mr_without_trailing_zeros(fraction);
    }
    number.end = at;
    return number;
}

/* Eight bytes that each hold a digit's value become four 16-bit lanes of two digits. */
static MR_ALWAYS_INLINE uint64_t mr_pair_up(uint64_t digits)
{
    return (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ffU;
}

/* The value of up to eight digits. */
static MR_ALWAYS_INLINE uint64_t mr_digits_value(const uint8_t *digits, size_t count)
{
    size_t half_shift = 32 - 4 * count;
    uint64_t x =
        mr_pair_up((mr_load_le64(digits) & 0x0f0f0f0f0f0f0f0fU) << half_shift << half_shift);
    x = (x * 100 + (x >> 16)) & 0x0000ffff0000ffffU;
    return (x * 10000 + (x >> 32)) & 0xffffffffU;
}

/* The value of up to sixteen. */
static MR_ALWAYS_INLINE uint64_t mr_long_digits_value(struct mr_slice digits)
{
#if defined(__AVX2__) && !defined(MR_NO_VECTORS)
    /* A negative index gives a zero, so this moves the digits to the right end. */
    __m128i places =
        _mm_add_epi8(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
                     _mm_set1_epi8((char)(digits.size - 16)));
    __m128i x = _mm_and_si128(_mm_loadu_si128((const void *)digits.data), _mm_set1_epi8(0x0f));
    x = _mm_maddubs_epi16(_mm_shuffle_epi8(x, places), _mm_set1_epi16(1 << 8 | 10));
    x = _mm_madd_epi16(x, _mm_set1_epi32(1 << 16 | 100));
    x = _mm_madd_epi16(_mm_packus_epi32(x, x), _mm_set1_epi32(1 << 16 | 10000));
    uint64_t halves = (uint64_t)_mm_cvtsi128_si64(x);
    return (halves & UINT32_MAX) * 100000000 + (halves >> 32);
#else
    size_t low = mr_min(digits.size, 8), high = digits.size - low;
    return mr_digits_value(digits.data, high) * 100000000 +
           mr_digits_value(digits.data + high, low);
#endif
}

/* Two digits a byte, above a bit that says whether more follow. There is at least one digit. */
static MR_ALWAYS_INLINE uint8_t *mr_put_digits(uint8_t *to, struct mr_slice digits, bool more,
                                               uint64_t flip)
{
    for (size_t left = digits.size;; left -= 8, to += 4) {
        uint64_t x = mr_load_le64(digits.data + digits.size - left) & 0x0f0f0f0f0f0f0f0fU;
        x = mr_pair_up(x & mr_low_bits(8 * left));
        x = (x | x >> 8) & 0x0000ffff0000ffffU;
        uint32_t pairs = ((uint32_t)(x | x >> 16) * 2 + 0x01010101) ^ (uint32_t)flip;
        if (left <= 8) {
            size_t size = (left + 1) / 2;
            mr_store_le32(to, pairs ^ (uint32_t)!more << (8 * size - 8));
            return to + size;
        }
        mr_store_le32(to, pairs);
    }
}

static MR_ALWAYS_INLINE uint8_t *mr_put_byte(uint8_t *to, uint64_t byte, uint64_t flip)
{
    *to = (uint8_t)(byte ^ flip);
    return to + 1;
}

/* A byte from `first` to `last` for a small count; `last` and four more for any other. */
static MR_ALWAYS_INLINE uint8_t *mr_put_count(uint8_t *to, size_t count, unsigned first,
                                              unsigned last, uint64_t flip)
{
    if (MR_LIKELY(count < last - first))
        return mr_put_byte(to, first + count, flip);
    to = mr_put_byte(to, last, flip);
    mr_store_be32(to, (uint32_t)(count ^ flip));
    return to + 4;
}

enum {
    MR_NO_NUMBER = 0x00, /* the code of an empty cell, or under -g of a word */
    MR_SHORT_DIGITS = 16,
};

/* A whole part of up to 16 digits is written in binary, with a low bit that says whether a fraction
 * follows. Its first byte is 10nnnxxx: n more bytes come, and x are the top bits. So 13 digits take
 * seven bytes and a number below 1,024 two. A longer one is its count of digits, then the digits.
 */
static MR_ALWAYS_INLINE uint8_t *mr_put_number(uint8_t *to, struct mr_number number, uint64_t flip)
{
    bool has_fraction = number.fraction.size > 0;
    struct mr_slice whole = number.whole;
    if (MR_UNLIKELY(whole.size > MR_SHORT_DIGITS))
        whole = mr_without_leading_zeros(whole);
    if (MR_LIKELY(whole.size <= MR_SHORT_DIGITS)) {
        uint64_t value = mr_long_digits_value(whole) * 2 + has_fraction;
        flip ^= -(uint64_t)(number.negative & (value != 0));
        uint64_t more = (68 - (uint64_t)__builtin_clzll(value | 1)) / 8;
        mr_store_be64(to, ((0x10 | more) << 59 | value << (56 - 8 * more)) ^ flip);
        to += 1 + more;
    } else {
        flip ^= -(uint64_t)number.negative;
        to = mr_put_count(to, whole.size - MR_SHORT_DIGITS, 0xc0, 0xfe, flip);
        to = mr_put_digits(to, whole, has_fraction, flip);
    }
    return has_fraction ? mr_put_digits(to, number.fraction, false, flip) : to;
}

/* The power of 1,000 or 1,024 that a suffix stands for, or 0. */
static MR_ALWAYS_INLINE unsigned mr_unit_rank(uint8_t suffix)
{
    static const uint8_t ranks[256] = {
        ['k'] = 1, ['K'] = 1, ['M'] = 2, ['G'] = 3, ['T'] = 4, ['P'] = 5,
        ['E'] = 6, ['Z'] = 7, ['Y'] = 8, ['R'] = 9, ['Q'] = 10};
    return ranks[suffix];
}

/* For -h: the suffix ranks first, unless the number is zero. */
static MR_ALWAYS_INLINE uint8_t *mr_put_human(uint8_t *to, struct mr_number number,
                                              struct mr_slice text, uint64_t flip)
{
    bool zero = (mr_without_leading_zeros(number.whole).size | number.fraction.size) == 0;
    unsigned rank = mr_unit_rank(text.data[number.end]) * ((number.end < text.size) & !zero);
    to = mr_put_byte(to, number.negative ? 0x80 - rank : 0x80 + rank, flip);
    return mr_put_number(to, number, flip);
}

/* These two make a copy in `scratch` that mr_number_scan reads as it should. */

/* Takes a locale's thousands separators out. */
MR_MUST_CHECK int mr_number_ungroup(const struct mr_rules *rules, struct mr_slice *text,
                                    struct mr_buffer *scratch, struct mr_error *err);
/* For a table's cell that is not empty: allows a plus sign, an exponent and, if `human`, a suffix
 * such as KiB. Anything else is MR_ERR_DATA. */
MR_MUST_CHECK int mr_number_tidy(struct mr_points points, bool human, struct mr_slice *text,
                                 struct mr_buffer *scratch, struct mr_error *err);
int mr_fail_not_a_number(struct mr_slice text, struct mr_error *err); /* returns -1 */
