/* text.h - codes for text and for versions. Private to this folder. Writers are as in number.h. */
#pragma once

#include "key/number.h"

static MR_ALWAYS_INLINE mr_vector mr_fold_lanes(mr_vector bytes, bool fold)
{
    return fold ? bytes - (mr_lanes_between(bytes, 'a', 'z') & ('a' - 'A')) : bytes;
}

/* The text and a 0. Within it, 0 becomes 1 1 and 1 becomes 1 2. */
static MR_ALWAYS_INLINE uint8_t *mr_put_text(uint8_t *to, struct mr_slice text, bool fold,
                                             uint64_t flip)
{
    for (;; text = mr_slice_from(text, MR_VECTOR_BYTES), to += MR_VECTOR_BYTES) {
        mr_vector bytes = mr_vector_load(text.data);
        uint64_t lows = mr_vector_mask((mr_vector)(bytes <= 1)) & mr_low_bits(text.size);
        mr_vector_store(to, mr_fold_lanes(bytes, fold) ^ (uint8_t)flip);
        for (; MR_UNLIKELY(lows); lows &= lows - 1) {
            size_t at = (size_t)__builtin_ctzll(lows);
            to = mr_put_byte(mr_put_byte(to + at, 1, flip), text.data[at] + 1U, flip) - at - 1;
            bytes = mr_vector_load(text.data + at + 1);
            mr_vector_store(to + at + 1, mr_fold_lanes(bytes, fold) ^ (uint8_t)flip);
        }
        if (MR_LIKELY(text.size <= MR_VECTOR_BYTES))
            return mr_put_byte(to + text.size, 0, flip);
    }
}

/* A version is stretches of text, each followed by a number, which is 0 if it is missing. The bytes
 * of its code are, in rising order: a tilde; the end, or the start of a number; letters; the rest.
 */
enum {
    MR_VERSION_END = 1,
    MR_VERSION_NUMBER = 1, /* plus its count of digits */
    MR_VERSION_LONG_NUMBER = 10,
    MR_VERSION_LETTERS = 11,
    MR_VERSION_OTHERS = MR_VERSION_LETTERS + 52,
};

static MR_ALWAYS_INLINE mr_vector mr_version_weights(mr_vector bytes)
{
    mr_vector upper = mr_lanes_between(bytes, 'A', 'Z'), lower = mr_lanes_between(bytes, 'a', 'z');
    mr_vector other = bytes + MR_VERSION_OTHERS - ((mr_vector)(bytes > '9') & 10) -
                      ((mr_vector)(bytes > 'Z') & 26) - ((mr_vector)(bytes > 'z') & 26) -
                      ((mr_vector)(bytes > '~') & 1);
    return (upper & (bytes - ('A' - MR_VERSION_LETTERS))) |
           (lower & (bytes - ('a' - MR_VERSION_LETTERS - 26))) |
           (other & ~(upper | lower | (mr_vector)(bytes == '~')));
}

static MR_ALWAYS_INLINE uint8_t *mr_put_version_part(uint8_t *to, struct mr_slice text,
                                                     uint64_t flip)
{
    do {
        size_t run;
        do {
            mr_vector bytes = mr_vector_load(text.data);
            mr_vector_store(to, mr_version_weights(bytes) ^ (uint8_t)flip);
            run = mr_min(mr_first_lane(mr_lanes_between(bytes, '0', '9')), text.size);
            to += run;
            text = mr_slice_from(text, run);
        } while (run == MR_VECTOR_BYTES);
        struct mr_slice digits = mr_digits_at(text, 0);
        text = mr_slice_from(text, digits.size);
        digits = mr_without_leading_zeros(digits);
        to = mr_put_count(to, digits.size, MR_VERSION_NUMBER, MR_VERSION_LONG_NUMBER, flip);
        if (digits.size > 0)
            to = mr_put_digits(to, digits, false, flip);
    } while (text.size > 0);
    return mr_put_byte(to, MR_VERSION_END, flip);
}

static MR_ALWAYS_INLINE bool mr_is_digit(uint8_t byte)
{
    return (uint8_t)(byte - '0') <= 9;
}

/* Where a file name's suffixes start: each is a dot, then a letter or tilde, then those or digits.
 */
static MR_ALWAYS_INLINE size_t mr_stem_size(struct mr_slice name)
{
    size_t stem = name.size;
    for (size_t at = name.size; at-- > 1;) {
        uint8_t byte = name.data[at];
        if (byte == '.' && at + 1 < stem && !mr_is_digit(name.data[at + 1]))
            stem = at;
        else if (!(((uint8_t)((byte | 0x20) - 'a') < 26) | mr_is_digit(byte) | (byte == '~')))
            break;
    }
    return stem;
}

/* Nothing comes first, then ".", "..", other hidden names and the rest. Names compare without their
 * suffixes and then whole; but where the stems tie, so does all before the stem's last number. */
static MR_ALWAYS_INLINE uint8_t *mr_put_version(uint8_t *to, struct mr_slice name, uint64_t flip)
{
    bool hidden = name.size > 0 && name.data[0] == '.';
    if (name.size == 0 || (hidden && name.size <= 2 && name.data[name.size - 1] == '.'))
        return mr_put_byte(to, name.size, flip);
    to = mr_put_byte(to, hidden ? 3 : 4, flip);
    size_t stem = mr_stem_size(name);
    to = mr_put_version_part(to, (struct mr_slice){name.data, stem}, flip);
    while (stem > 0 && mr_is_digit(name.data[stem - 1]))
        stem--;
    return mr_put_version_part(to, mr_slice_from(name, stem), flip);
}
