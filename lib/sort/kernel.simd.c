/* A most-significant-digit radix sort of entries, each with a window onto its key.
 *
 * A window is seven key bytes, three bits for how many of them exist, and five spare bits. A pass
 * takes as its digit the highest bits that really vary in the group, so that text and decimal
 * digits waste no passes. Small groups are ranked by comparing all pairs, with each entry's
 * position in the spare bits to keep the sort stable. Where windows tie, the prefix that the group
 * shares is skipped and the windows are filled again.
 */
#include "sort/kernel.h"

#include "base/simd.h"
#include "base/window.h"

#if (defined(__AVX2__) || defined(__aarch64__)) && !defined(MR_NO_VECTORS)
enum { LANES = MR_VECTOR_BYTES / 8, RANK_LIMIT = 32, RANK_AIM = 16 };
#else /* SSE2 cannot compare 64 bits */
enum { LANES = 1, RANK_LIMIT = 16, RANK_AIM = 8 };
#endif
typedef uint64_t lanes __attribute__((vector_size(LANES * 8)));
typedef int64_t signed_lanes __attribute__((vector_size(LANES * 8)));

/* Entries are worked on in blocks, by loops of a fixed length. A group's last block runs over. */
enum { BLOCK_VECTORS = 4, BLOCK = BLOCK_VECTORS * LANES };
enum { WINDOW_BYTES = 7, POSITION_BITS = 5, MAX_DIGIT_BITS = 11, DIGIT_FIELDS = 3 };
#define POSITION_MASK (((uint64_t)1 << POSITION_BITS) - 1)
#define LENGTH_MASK ((uint64_t)7 << POSITION_BITS)

struct kernel {
    const uint8_t *items;
    uint64_t flip;     /* inverts windows for a descending sort */
    ptrdiff_t scratch; /* from an entry to its scratch entry */
};

static void sort_group(const struct kernel *kernel, struct mr_entry *group, size_t count,
                       size_t depth);

static MR_ALWAYS_INLINE uint64_t window_of(const struct kernel *kernel, struct mr_entry entry,
                                           size_t depth)
{
    size_t kept = mr_min(entry.size - depth, WINDOW_BYTES);
    return (mr_window(kernel->items + entry.offset + depth, kept) | kept << POSITION_BITS) ^
           kernel->flip;
}

/* Not zero if the key ends within its window. */
static MR_ALWAYS_INLINE uint64_t bytes_missing(const struct kernel *kernel, uint64_t window)
{
    return ~(window ^ kernel->flip) & LENGTH_MASK;
}

static MR_ALWAYS_INLINE lanes load_windows(const struct mr_entry *entries)
{
    lanes windows = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < LANES; i++)
        windows[i] = entries[i].window;
    return windows;
}

/* For a group whose windows at `depth` tie. Returns the new depth, or 0 if the keys are equal. */
static size_t refill(const struct kernel *shared, struct mr_entry *group, size_t count,
                     size_t depth)
{
    const struct kernel kernel = *shared; /* which a store to a window cannot alias */
    size_t same_bytes = MR_VECTOR_BYTES;
    uint32_t shortest = UINT32_MAX, longest = 0;
    for (depth += WINDOW_BYTES; same_bytes == MR_VECTOR_BYTES; depth += same_bytes) {
        const uint8_t *at = kernel.items + depth;
        mr_vector first = mr_vector_load(at + group->offset), differences = {0};
        for (size_t i = 0; i < count; i++) {
            differences |= mr_vector_load(at + group[i].offset) ^ first;
            shortest = group[i].size < shortest ? group[i].size : shortest;
            longest = group[i].size > longest ? group[i].size : longest;
        }
        same_bytes = mr_min(mr_first_lane((mr_vector)(differences != 0)), shortest - depth);
    }
    if (longest == depth)
        return 0;
    for (size_t i = 0; i < count; i++)
        group[i].window = window_of(&kernel, group[i], depth);
    return depth;
}

static MR_ALWAYS_INLINE bool is_swapped(const struct kernel *kernel, const struct mr_entry *pair,
                                        size_t depth)
{
    size_t descending = kernel->flip & 0x100 ? 1 : 0;
    return mr_less_fast(mr_slice_from(mr_entry_key(kernel->items, pair[1 - descending]), depth),
                        mr_slice_from(mr_entry_key(kernel->items, pair[descending]), depth));
}

static MR_ALWAYS_INLINE void sort_pair(const struct kernel *kernel, struct mr_entry *pair,
                                       size_t depth)
{
    struct mr_entry both[2] = {pair[0], pair[1]};
    size_t swap = is_swapped(kernel, pair, depth);
    pair[0] = both[swap];
    pair[1] = both[1 - swap];
}

union numbers {
    signed_lanes vectors[RANK_LIMIT / LANES];
    int64_t each[RANK_LIMIT];
};

/* For each key of the block that starts at vector `first`, counts the keys below it. */
static MR_ALWAYS_INLINE void count_below(const union numbers *keys, size_t count, size_t first,
                                         union numbers *ranks)
{
    signed_lanes below[BLOCK_VECTORS] = {0};
    for (size_t i = 0; i < count; i++) {
#pragma GCC unroll 4
        for (size_t v = 0; v < BLOCK_VECTORS; v++)
            below[v] -= keys->vectors[first + v] > keys->each[i];
    }
#pragma GCC unroll 4
    for (size_t v = 0; v < BLOCK_VECTORS; v++)
        ranks->vectors[first + v] = below[v];
}

/* Bit i is set if entry i ties with the next, and their keys go on. */
static MR_ALWAYS_INLINE uint64_t find_ties(const struct kernel *kernel,
                                           const struct mr_entry *sorted, size_t count)
{
    uint64_t ties = 0;
    for (size_t i = count - 1; i > 0; i--) {
        uint64_t window = sorted[i].window;
        ties = 2 * ties + !((window ^ sorted[i - 1].window) | bytes_missing(kernel, window));
    }
    return ties;
}

/* Sorts at most RANK_LIMIT entries from their scratch entries into `group`. */
static void rank_group(const struct kernel *kernel, struct mr_entry *group, size_t count,
                       size_t depth)
{
    const struct mr_entry *from = group + kernel->scratch;
    union numbers keys, ranks;
    lanes positions = {0}; /* with the top bit, since vectors compare signed numbers */
    for (size_t i = 0; i < LANES; i++)
        positions[i] = i | (uint64_t)1 << 63;
    for (size_t first = 0; first * LANES < count; first += BLOCK_VECTORS) {
#pragma GCC unroll 4
        for (size_t v = 0; v < BLOCK_VECTORS; v++, positions += LANES)
            keys.vectors[first + v] =
                (signed_lanes)(load_windows(from + (first + v) * LANES) ^ positions);
    }
    for (size_t first = 0; first * LANES < count; first += BLOCK_VECTORS)
        count_below(&keys, count, first, &ranks);
    for (size_t i = 0; i < count; i++)
        group[ranks.each[i]] = from[i];

    uint64_t ties = find_ties(kernel, group, count);
    while (ties) {
        size_t start = (size_t)__builtin_ctzll(ties);
        size_t tied = (size_t)__builtin_ctzll(~(ties >> start)) + 1;
        ties &= ties + ((uint64_t)1 << start);
        size_t deeper;
        if (tied == 2) {
            sort_pair(kernel, group + start, depth + WINDOW_BYTES);
        } else if ((deeper = refill(kernel, group + start, tied, depth)) != 0) {
            memcpy(group + start + kernel->scratch, group + start, tied * sizeof *group);
            rank_group(kernel, group + start, tied, deeper);
        }
    }
}

/* Gathers a few runs of bits. PEXT would do, but is very slow on some CPUs and absent on others. */
struct digit {
    unsigned shift[DIGIT_FIELDS];
    uint64_t mask[DIGIT_FIELDS];
    size_t values;
};

static struct digit choose_digit(uint64_t varying, size_t count)
{
    unsigned wanted = (unsigned)mr_clamp(62 - (size_t)__builtin_clzll(count), 4, MAX_DIGIT_BITS);
    unsigned low[DIGIT_FIELDS], width[DIGIT_FIELDS], fields = 0, bits = 0;
    for (; fields < DIGIT_FIELDS && varying && bits < wanted; fields++) {
        unsigned skipped = (unsigned)__builtin_clzll(varying);
        unsigned run = (unsigned)__builtin_clzll(~(varying << skipped));
        width[fields] = (unsigned)mr_min(
            fields + 1 < DIGIT_FIELDS ? run : 64 - POSITION_BITS - skipped, wanted - bits);
        low[fields] = 64 - skipped - width[fields];
        bits += width[fields];
        varying &= mr_low_bits(low[fields]);
    }
    struct digit digit = {.values = (size_t)1 << bits};
    for (unsigned i = 0; i < fields; i++) {
        bits -= width[i];
        digit.shift[i] = low[i] - bits;
        digit.mask[i] = mr_low_bits(width[i]) << bits;
    }
    return digit;
}

union digits {
    lanes vectors[BLOCK_VECTORS];
    uint64_t each[BLOCK];
};

static MR_ALWAYS_INLINE void find_digits(struct digit digit, const struct mr_entry *block,
                                         union digits *digits)
{
#pragma GCC unroll 4
    for (size_t v = 0; v < BLOCK_VECTORS; v++) {
        lanes windows = load_windows(block + v * LANES);
        digits->vectors[v] = (windows >> digit.shift[0] & digit.mask[0]) |
                             (windows >> digit.shift[1] & digit.mask[1]) |
                             (windows >> digit.shift[2] & digit.mask[2]);
    }
    if (LANES > 1) /* loading them back is cheaper than taking the vectors apart */
        __asm__("" : "+m"(*digits));
}

/* Counts each digit's entries or, given where they go `to`, moves them there. */
static MR_ALWAYS_INLINE void step_cursors(const struct mr_entry *group, size_t count,
                                          struct digit digit, uint32_t *cursors,
                                          struct mr_entry *to, bool moving)
{
    union digits digits;
    for (;; group += BLOCK, count -= BLOCK) {
        find_digits(digit, group, &digits);
#pragma GCC unroll 16
        for (size_t i = 0; i < BLOCK; i++) {
            if (MR_UNLIKELY(i == count))
                return;
            uint32_t place = cursors[digits.each[i]]++;
            if (moving)
                to[place] = group[i];
        }
    }
}

/* Deals the group into its scratch entries. `ends` gets the end of each digit's entries. */
static MR_NOINLINE void deal(const struct kernel *kernel, struct mr_entry *group, size_t count,
                             struct digit digit, uint32_t *ends)
{
    memset(ends, 0, digit.values * sizeof *ends);
    step_cursors(group, count, digit, ends, NULL, false);
    uint32_t sum = 0;
#pragma GCC unroll 4
    for (size_t value = 0; value < digit.values; value++) {
        uint32_t size = ends[value];
        ends[value] = sum;
        sum += size;
    }
    step_cursors(group, count, digit, ends, group + kernel->scratch, true);
}

/* For a group of at least a block. */
static MR_ALWAYS_INLINE uint64_t varying_bits(const struct mr_entry *group, size_t count)
{
    lanes varying = {0};
    for (size_t i = 0; i < count; i += BLOCK) {
        const struct mr_entry *block = group + mr_min(i, count - BLOCK);
#pragma GCC unroll 4
        for (size_t v = 0; v < BLOCK_VECTORS; v++)
            varying |= load_windows(block + v * LANES) ^ group->window;
    }
    uint64_t bits = 0;
    for (size_t i = 0; i < LANES; i++)
        bits |= varying[i];
    return bits;
}

struct span {
    size_t start, count;
};

/* Sorts all that deal left, except for a part that holds most of the group: that is returned, so
 * that the recursion stays shallow. Neighbouring small parts are ranked together. */
static struct span sort_parts(const struct kernel *kernel, struct mr_entry *group, size_t count,
                              size_t depth, const uint32_t *ends, size_t values)
{
    struct span most = {0, 0};
    for (size_t start = 0, value = 0; start < count;) {
        while (ends[value] <= start)
            value++;
        while (value + 1 < values && ends[value + 1] - start <= RANK_AIM)
            value++;
        size_t size = ends[value] - start;
        if (size <= RANK_LIMIT) {
            rank_group(kernel, group + start, size, depth);
        } else {
            memcpy(group + start, group + start + kernel->scratch, size * sizeof *group);
            if (size > count / 2)
                most = (struct span){start, size};
            else
                sort_group(kernel, group + start, size, depth);
        }
        start += size;
    }
    return most;
}

static void sort_group(const struct kernel *kernel, struct mr_entry *group, size_t count,
                       size_t depth)
{
    uint32_t ends[1 << MAX_DIGIT_BITS];
    while (count > RANK_LIMIT) {
        uint64_t varying = varying_bits(group, count);
        if (varying == 0) {
            if (bytes_missing(kernel, group->window) ||
                (depth = refill(kernel, group, count, depth)) == 0)
                return;
            continue;
        }
        struct digit digit = choose_digit(varying, count);
        deal(kernel, group, count, digit, ends);
        struct span most = sort_parts(kernel, group, count, depth, ends, digit.values);
        group += most.start;
        count = most.count;
    }
    if (count > 1) {
        memcpy(group + kernel->scratch, group, count * sizeof *group);
        rank_group(kernel, group, count, depth);
    }
}

static bool is_sorted(const struct kernel *kernel, const struct mr_entry *entries, size_t count,
                      size_t depth)
{
    for (size_t i = 1; i < count; i++)
        if (is_swapped(kernel, entries + i - 1, depth))
            return false;
    return true;
}

/* For entries in the opposite order. Equal keys keep theirs. */
static void turn_round(const struct kernel *kernel, struct mr_entry *entries, size_t count,
                       size_t depth)
{
    struct mr_entry *turned = entries + kernel->scratch;
    for (size_t first = 0, end = 1; first < count; end++) {
        if (end < count && !is_swapped(kernel, entries + end - 1, depth))
            continue;
        for (struct mr_entry *to = turned + count - end; first < end; first++)
            *to++ = entries[first];
    }
    memcpy(entries, turned, count * sizeof *entries);
}

void MR_SIMD_NAME(mr_kernel_sort)(struct mr_layout layout, const uint8_t *items, size_t count,
                                  size_t depth, struct mr_entry *entries)
{
    const struct kernel kernel = {items, layout.descending ? ~POSITION_MASK : 0, (ptrdiff_t)count};
    const uint8_t *next = items;
    for (size_t i = 0; i < count; i++) {
        struct mr_item item = mr_item_at(layout, next);
        struct mr_entry entry = {.offset = (uint32_t)(item.body - items),
                                 .size = (uint32_t)mr_item_sort_key(layout, item).size};
        entry.window = window_of(&kernel, entry, depth);
        entries[i] = entry;
        next = mr_item_end(item);
    }
    const struct kernel opposite = {items, kernel.flip ^ ~POSITION_MASK, kernel.scratch};
    if (is_sorted(&kernel, entries, count, depth))
        return;
    if (is_sorted(&opposite, entries, count, depth))
        turn_round(&kernel, entries, count, depth);
    else
        sort_group(&kernel, entries, count, depth);
}
