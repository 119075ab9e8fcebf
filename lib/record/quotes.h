/* quotes.h - which bytes of a table are inside double quotes, 64 at a time.
 *
 * A quote opens only at the start of a field or straight after a closing quote (which makes "" a
 * quote within the field). Anywhere else, as in 5" disk, it is just a character.
 */
#pragma once

#include "base/simd.h"

struct mr_quote_state { /* zero is the start of a row */
    bool inside;
    bool mid_field; /* a quote cannot open at the next byte */
};

/* Bit i is the parity of bits 0 to i. */
static MR_ALWAYS_INLINE uint64_t mr_running_parity(uint64_t bits)
{
#pragma GCC unroll 6
    for (unsigned shift = 1; shift < 64; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/* `quotes` and `ends` mark the quotes and the ends of fields among the next `size` bytes, 1 to 64.
 * Returns the bytes from each opening quote up to, but without, its closing one. */
static MR_ALWAYS_INLINE uint64_t mr_quoted_bytes(struct mr_quote_state *state, uint64_t quotes,
                                                 uint64_t ends, size_t size)
{
    uint64_t carried = -(uint64_t)state->inside;
    uint64_t inside = carried;
    /* Suppose that every quote counts; strike out the first that cannot, and try again. */
    while (quotes) {
        uint64_t guess = mr_running_parity(quotes) ^ carried;
        uint64_t strays = quotes & guess & ~((ends | quotes) << 1 | !state->mid_field);
        if (MR_LIKELY(!strays)) {
            inside = guess;
            break;
        }
        quotes ^= strays & -strays;
    }
    state->inside = inside >> (size - 1) & 1;
    state->mid_field = !((ends | quotes) >> (size - 1) & 1);
    return inside;
}
