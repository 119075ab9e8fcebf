/* Splits rows by walking the set bits of a mask of their separators. */
#include "record/fields.h"

#include "record/quotes.h"

static MR_ALWAYS_INLINE size_t split_at_separators(uint8_t separator, bool quoted,
                                                   struct mr_slice row, struct mr_slice *fields,
                                                   size_t limit)
{
    struct mr_quote_state state = {0};
    size_t count = 0;
    size_t start = 0;
    for (size_t at = 0; at < row.size; at += 64) {
        uint64_t within = mr_low_bits(row.size - at);
        uint64_t ends = mr_match64(row.data + at, separator) & within;
        if (quoted)
            ends &= ~mr_quoted_bytes(&state, mr_match64(row.data + at, '"') & within, ends, 64);
        for (; ends; ends &= ends - 1) {
            size_t end = at + (size_t)__builtin_ctzll(ends);
            fields[count++] = (struct mr_slice){row.data + start, end - start};
            if (count == limit)
                return count;
            start = end + 1;
        }
    }
    fields[count] = mr_slice_from(row, start);
    return count + 1;
}

static MR_ALWAYS_INLINE size_t split_at_blanks(struct mr_slice row, struct mr_slice *fields,
                                               size_t limit)
{
    size_t count = 0;
    size_t start = 0;
    uint64_t in_field = 0;
    for (size_t at = 0; at < row.size; at += 64) {
        uint64_t blanks = mr_match64(row.data + at, ' ') | mr_match64(row.data + at, '\t');
        uint64_t text = ~blanks & mr_low_bits(row.size - at);
        for (uint64_t edges = text ^ (text << 1 | in_field); edges; edges &= edges - 1) {
            size_t edge = at + (size_t)__builtin_ctzll(edges);
            if (in_field) {
                fields[count++] = (struct mr_slice){row.data + start, edge - start};
                if (count == limit)
                    return count;
            }
            start = edge;
            in_field ^= 1;
        }
    }
    if (in_field)
        fields[count++] = mr_slice_from(row, start);
    return count;
}

static MR_ALWAYS_INLINE size_t split(struct mr_dialect dialect, struct mr_slice row,
                                     struct mr_slice *fields, size_t limit)
{
    if (limit == 0)
        return 0;
    row = mr_row_without_cr(row);
    if (dialect.separator == 0)
        return split_at_blanks(row, fields, limit);
    size_t count = split_at_separators(dialect.separator, dialect.quoted, row, fields, limit);
    for (size_t i = 1; MR_UNLIKELY(dialect.spaced) && i < count; i++)
        fields[i] = mr_slice_from(fields[i], fields[i].size > 0 && fields[i].data[0] == ' ');
    return count;
}

void MR_SIMD_NAME(mr_fields_split_batch)(const struct mr_dialect *dialect,
                                         const struct mr_batch *batch, struct mr_slice *fields,
                                         size_t limit, size_t *counts)
{
    struct mr_dialect local = *dialect;
    for (size_t i = 0, rows = batch->count; i < rows; i++, fields += limit) {
        size_t count = split(local, batch->records[i].key, fields, limit);
        counts[i] = count;
        while (MR_UNLIKELY(count < limit))
            fields[count++] = MR_EMPTY_SLICE;
    }
}

#ifndef MR_SIMD_AVX2 /* for one row, choosing a variant would cost what it gains */
size_t mr_fields_split(const struct mr_dialect *dialect, struct mr_slice row,
                       struct mr_slice *fields, size_t limit)
{
    return split(*dialect, row, fields, limit);
}
#endif
