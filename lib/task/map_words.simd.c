/* map_words.simd.c - words and n-grams. A word starts or ends wherever the white space mask of the
 * text changes, so the changes are listed first and then taken in pairs. */
#include "base/simd.h"
#include "task/map_kind.h"

enum {
    STEP_BYTES = 2048,
    UNROLL = 8,
};

struct word_scanner {
    struct mr_slice text;
    size_t offset;    /* scanned so far; past the text's size at the end */
    uint64_t in_word; /* 1 if the byte before `offset` is part of one */
    size_t edge_count;
    size_t edges[1 + STEP_BYTES + UNROLL];
};

static MR_ALWAYS_INLINE void start_scan(struct word_scanner *scanner, struct mr_slice text)
{
    scanner->text = text;
    scanner->offset = scanner->in_word = scanner->edge_count = 0;
}

/* Lists the next words as pairs of edges. Returns false when the text is used up. */
static MR_ALWAYS_INLINE bool scan_words(struct word_scanner *scanner)
{
    struct mr_slice text = scanner->text;
    size_t at = scanner->offset;
    uint64_t in_word = scanner->in_word;
    if (at > text.size)
        return false;
    if (in_word)
        scanner->edges[0] = scanner->edges[scanner->edge_count - 1];

    size_t *edge = scanner->edges + in_word;
    for (size_t end = mr_min(at + STEP_BYTES, text.size + 1); at < end; at += 64) {
        uint64_t spaces =
            mr_match64_range(text.data + at, '\t', '\r') | mr_match64(text.data + at, ' ');
        uint64_t letters = ~spaces & mr_low_bits(text.size - at);
        uint64_t changes = letters ^ (letters << 1 | in_word);
        in_word = letters >> 63;

        /* Writing a few too many is cheaper than a branch for each. */
        size_t *next = edge + __builtin_popcountll(changes);
        for (; edge < next; edge += UNROLL) {
#pragma GCC unroll 8
            for (unsigned i = 0; i < UNROLL; i++, changes &= changes - 1)
                edge[i] = at + mr_lowest_bit(changes);
        }
        edge = next;
    }
    scanner->offset = at;
    scanner->in_word = in_word;
    scanner->edge_count = (size_t)(edge - scanner->edges);
    return true;
}

static MR_ALWAYS_INLINE struct mr_slice word_at(const uint8_t *text, const size_t *edges)
{
    return (struct mr_slice){text + edges[0], edges[1] - edges[0]};
}

static int emit_words(const struct word_scanner *scanner, struct mr_emitter *out,
                      struct mr_error *err)
{
    const uint8_t *text = scanner->text.data;
    const size_t *edges = scanner->edges;
    for (size_t left = scanner->edge_count / 2; left > 0;) {
        size_t count = mr_min(left, MR_BATCH_RECORDS - out->count);
        struct mr_record *records = out->records + out->count;
        for (size_t i = 0; i < count; i++, edges += 2)
            records[i] = (struct mr_record){word_at(text, edges), MR_ONE_SLICE};
        left -= count;
        out->count += count;
        if (out->count == MR_BATCH_RECORDS && mr_emitter_flush(out, err) < 0)
            return -1;
    }
    return 0;
}

int MR_SIMD_NAME(mr_map_words)(const struct mr_batch *batch, struct mr_emitter *out,
                               struct mr_error *err)
{
    struct word_scanner scanner = {0};
    for (size_t i = 0; i < batch->count;) {
        start_scan(&scanner, mr_batch_stretch(batch, &i));
        while (scan_words(&scanner))
            if (emit_words(&scanner, out, err) < 0)
                return -1;
    }
    return 0;
}

enum { RING_WORDS = 128 };
_Static_assert(RING_WORDS >= (int)MR_MAX_NGRAM_WORDS, "the ring holds a whole n-gram");

/* Joins the words from `first` up to `end` with single spaces. */
static int emit_ngram(const struct mr_slice *ring, size_t first, size_t end, struct mr_emitter *out,
                      struct mr_error *err)
{
    struct mr_slice last = ring[(end - 1) % RING_WORDS];
    size_t span = (size_t)(last.data - ring[first % RING_WORDS].data) + last.size;
    uint8_t *start = mr_emitter_reserve(out, span + 1, err);
    if (!start)
        return -1;
    uint8_t *at = start;
    for (size_t i = first; i < end; i++) {
        at = mr_copy_fast(at, ring[i % RING_WORDS].data, ring[i % RING_WORDS].size);
        *at++ = ' ';
    }
    return mr_emit(out, mr_emitter_keep(out, start, at - 1), MR_ONE_SLICE, err);
}

int MR_SIMD_NAME(mr_map_ngrams)(size_t n, const struct mr_batch *batch, struct mr_emitter *out,
                                struct mr_error *err)
{
    struct word_scanner scanner = {0};
    struct mr_slice ring[RING_WORDS];
    for (size_t i = 0; i < batch->count; i++) {
        start_scan(&scanner, batch->records[i].key);
        for (size_t seen = 0; scan_words(&scanner);) {
            for (size_t edge = 0; edge + 1 < scanner.edge_count; edge += 2) {
                ring[seen++ % RING_WORDS] = word_at(scanner.text.data, scanner.edges + edge);
                if (seen >= n && emit_ngram(ring, seen - n, seen, out, err) < 0)
                    return -1;
            }
        }
    }
    return 0;
}
