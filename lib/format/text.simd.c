#include "format/text.h"

#include "base/simd.h"

size_t MR_SIMD_NAME(mr_text_count)(struct mr_slice text, uint8_t byte)
{
    return mr_count_bytes(text.data, text.size, byte);
}

/* Writes the offsets of the mask's bits, and returns their end. A loop that stopped there would
 * often be mispredicted, so it goes on, with rubbish, to the most that any mask has had. */
static MR_ALWAYS_INLINE size_t *list_bits(size_t *to, uint64_t mask, size_t base, size_t *most)
{
    size_t count = (size_t)__builtin_popcountll(mask);
    if (MR_UNLIKELY(count > *most))
        *most = count;
    for (size_t i = 0; i < *most; i += 2) {
#pragma GCC unroll 2
        for (size_t j = 0; j < 2; j++, mask &= mask - 1)
            to[i + j] = base + mr_lowest_bit(mask);
    }
    return to + count;
}

size_t MR_SIMD_NAME(mr_text_cut)(struct mr_slice *text, uint8_t terminator,
                                 struct mr_record *records)
{
    size_t ends[MR_BATCH_RECORDS + 80], *next = ends;
    const uint8_t *data = text->data;
    size_t size = text->size, at = 0, most = 2;
    for (; at + 64 <= size && next < ends + MR_BATCH_RECORDS; at += 64)
        next = list_bits(next, mr_match64(data + at, terminator), at, &most);
    if (at < size && next < ends + MR_BATCH_RECORDS)
        next =
            list_bits(next, mr_match64(data + at, terminator) & mr_low_bits(size - at), at, &most);

    size_t count = mr_min((size_t)(next - ends), MR_BATCH_RECORDS), start = 0;
    for (size_t i = 0; i < count; i++) {
        records[i] = (struct mr_record){{data + start, ends[i] - start}, MR_EMPTY_SLICE};
        start = ends[i] + 1;
    }
    *text = mr_slice_from(*text, start);
    return count;
}

void MR_SIMD_NAME(mr_text_split_values)(struct mr_record *records, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct mr_slice line = records[i].key;
        size_t at = 0;
        uint64_t tabs;
        while ((tabs = mr_match64(line.data + at, '\t')) == 0 && at + 64 < line.size)
            at += 64;
        at = tabs ? mr_min(at + (size_t)__builtin_ctzll(tabs), line.size) : line.size;
        records[i].key.size = at;
        records[i].value = mr_slice_from(line, mr_min(at + 1, line.size));
    }
}

static MR_ALWAYS_INLINE uint8_t *join(const struct mr_batch *batch, bool are_short,
                                      bool with_values, uint8_t terminator, uint8_t *to)
{
    const struct mr_record *record = batch->records, *end = record + batch->count;
    for (; record < end; record++) {
        to = mr_copy_as(are_short, to, record->key);
        if (with_values && record->value.size > 0) {
            *to++ = '\t';
            to = mr_copy_short(to, record->value.data, record->value.size);
        }
        *to++ = terminator;
    }
    return to;
}

uint8_t *MR_SIMD_NAME(mr_text_join)(const struct mr_batch *batch, size_t bytes, bool with_values,
                                    uint8_t terminator, uint8_t *to)
{
    if (bytes <= batch->count * MR_SHORT_BYTES)
        return join(batch, true, with_values, terminator, to);
    return join(batch, false, with_values, terminator, to);
}
