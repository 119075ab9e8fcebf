#include "format/table_rows.h"

/* The newlines that end rows among the next 1 to 64 bytes. */
static MR_ALWAYS_INLINE uint64_t row_ends(struct mr_dialect dialect, struct mr_quote_state *state,
                                          const uint8_t *data, size_t size)
{
    uint64_t newlines = mr_match64(data, '\n') & mr_low_bits(size);
    uint64_t quotes = dialect.quoted ? mr_match64(data, '"') & mr_low_bits(size) : 0;
    uint64_t ends = newlines | mr_match64(data, dialect.separator);
    return newlines & ~mr_quoted_bytes(state, quotes, ends, size);
}

size_t MR_SIMD_NAME(mr_rows_scan)(const struct mr_dialect *dialect, struct mr_row_scanner *scanner,
                                  struct mr_slice piece)
{
    struct mr_dialect local = *dialect;
    struct mr_quote_state state = scanner->quotes;
    uint64_t limit = scanner->row_limit ? scanner->row_limit : UINT64_MAX;
    uint64_t rows = scanner->rows;
    size_t last_end = 0;
    if (piece.size == 0 || rows >= limit)
        return 0;
    for (size_t at = 0; at < piece.size; at += 64) {
        uint64_t ends = MR_LIKELY(piece.size - at >= 64)
                            ? row_ends(local, &state, piece.data + at, 64)
                            : row_ends(local, &state, piece.data + at, piece.size - at);
        uint64_t count = (uint64_t)__builtin_popcountll(ends);
        if (MR_UNLIKELY(rows + count >= limit)) {
            while (++rows < limit)
                ends &= ends - 1;
            *scanner = (struct mr_row_scanner){.rows = limit, .row_limit = limit};
            return at + (size_t)__builtin_ctzll(ends) + 1;
        }
        rows += count;
        size_t end = at + 64 - (size_t)__builtin_clzll(ends | 1);
        last_end = ends ? end : last_end;
    }
    scanner->rows = rows;
    scanner->quotes = state;
    scanner->in_row = last_end < piece.size;
    scanner->after_cr = piece.data[piece.size - 1] == '\r';
    return last_end;
}

size_t MR_SIMD_NAME(mr_rows_cut)(const struct mr_dialect *dialect, struct mr_slice *text,
                                 struct mr_record *records, size_t limit)
{
    struct mr_dialect local = *dialect;
    struct mr_quote_state state = {0};
    struct mr_slice all = *text;
    size_t count = 0;
    size_t start = 0;
    for (size_t at = 0; at < all.size; at += 64) {
        uint64_t ends = MR_LIKELY(all.size - at >= 64)
                            ? row_ends(local, &state, all.data + at, 64)
                            : row_ends(local, &state, all.data + at, all.size - at);
        for (; ends; ends &= ends - 1) {
            size_t end = at + (size_t)__builtin_ctzll(ends);
            struct mr_slice row = {all.data + start, end - start};
            start = end + 1;
            if (MR_UNLIKELY(row.data[0] <= ' ' || row.data[0] == local.separator) &&
                mr_row_is_empty(local.separator, row))
                continue;
            records[count++] = (struct mr_record){row, MR_EMPTY_SLICE};
            if (count == limit) {
                *text = mr_slice_from(all, start);
                return count;
            }
        }
    }
    if (!mr_row_is_empty(local.separator, mr_slice_from(all, start)))
        records[count++] = (struct mr_record){mr_slice_from(all, start), MR_EMPTY_SLICE};
    *text = mr_slice_from(all, all.size);
    return count;
}
