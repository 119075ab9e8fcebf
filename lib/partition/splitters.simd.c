#include "base/simd.h"
#include "partition/splitter_tree.h"

/* Descents that run side by side, to hide the latency of each step's load. */
enum { LANES = 8 };

/* Keys that lack the prefix lie outside all splitters. Lists them, and returns how many. */
static MR_ALWAYS_INLINE size_t load_nodes(struct mr_slice prefix, const struct mr_slice *keys,
                                          size_t count, uint64_t *nodes, size_t words,
                                          uint32_t *outsiders)
{
    size_t outside = 0;
    if (prefix.size == 0) {
        for (size_t i = 0; i < count; i++)
            mr_node_set(nodes + i * words, words, keys[i]);
    } else {
        for (size_t i = 0; i < count; i++) {
            size_t limit = mr_min(keys[i].size, prefix.size);
            if (MR_LIKELY(mr_common_prefix(keys[i].data, prefix.data, limit) == prefix.size)) {
                mr_node_set(nodes + i * words, words, mr_slice_from(keys[i], prefix.size));
            } else {
                mr_node_set(nodes + i * words, words, MR_EMPTY_SLICE);
                outsiders[outside++] = (uint32_t)i;
            }
        }
    }
    for (size_t i = count; i % LANES != 0; i++)
        mr_node_set(nodes + i * words, words, MR_EMPTY_SLICE);
    return outside;
}

static MR_ALWAYS_INLINE void descend(const struct mr_splitters *splitters, const uint64_t *nodes,
                                     size_t words, size_t count, uint32_t *leaves)
{
    const uint64_t *tree = splitters->tree;
    const unsigned levels = splitters->levels;
    for (size_t i = 0; i < count; i += LANES, nodes += LANES * words) {
        size_t at[LANES] = {1, 1, 1, 1, 1, 1, 1, 1};
        for (unsigned level = levels; level > 0; level--) {
#pragma GCC unroll 8
            for (size_t lane = 0; lane < LANES; lane++)
                at[lane] = 2 * at[lane] + 1 -
                           mr_node_less(nodes + lane * words, tree + at[lane] * words, words);
        }
#pragma GCC unroll 8
        for (size_t lane = 0; lane < LANES; lane++)
            leaves[i + lane] = (uint32_t)(at[lane] - ((size_t)1 << levels));
    }
}

/* Keys that tie with a node. The bucket of each is from buckets[i] to buckets[i] + spans[i]. */
struct ties {
    uint8_t open[MR_BATCH_RECORDS];
    size_t count;
    uint32_t spans[MR_BATCH_RECORDS];
    struct mr_tail tails[MR_BATCH_RECORDS];
};

_Static_assert(MR_BATCH_RECORDS <= 256, "a byte numbers a batch");

struct comparison {
    uint64_t less, more; /* the bytes at which the first tail is */
};

static MR_ALWAYS_INLINE struct comparison compare_tails(const struct mr_tail *a,
                                                        const struct mr_tail *b)
{
    typedef int8_t signed_vector __attribute__((vector_size(MR_VECTOR_BYTES)));
    struct comparison result = {0, 0};
#pragma GCC unroll 8
    for (unsigned i = 0; i < sizeof a->bytes; i += MR_VECTOR_BYTES) {
        signed_vector left = (signed_vector)mr_vector_load(a->bytes + i);
        signed_vector right = (signed_vector)mr_vector_load(b->bytes + i);
        result.less |= (uint64_t)mr_vector_mask((mr_vector)(left < right)) << i;
        result.more |= (uint64_t)mr_vector_mask((mr_vector)(left > right)) << i;
    }
    return result;
}

/* Bisects for all the keys in step, so that no branch depends on a comparison. */
static MR_NOINLINE void settle_ties(const struct mr_splitters *splitters,
                                    const struct mr_slice *keys, struct ties *ties,
                                    uint32_t *buckets)
{
    const size_t depth = mr_tail_depth(splitters);
    const struct mr_tail *bounds = splitters->tails;
    for (size_t j = 0; j < ties->count; j++)
        mr_tail_set(&ties->tails[ties->open[j]], mr_slice_from(keys[ties->open[j]], depth));

    for (size_t open = ties->count, still_open; open > 0; open = still_open) {
        for (size_t j = 0; j < open; j++) {
            size_t i = ties->open[j];
            uint32_t low = buckets[i], span = ties->spans[i], half = span / 2;
            struct comparison bytes = compare_tails(&ties->tails[i], &bounds[low + half]);
            uint32_t passes = !(bytes.less & (bytes.more - 1) & ~bytes.more);
            if (MR_UNLIKELY(!(bytes.less | bytes.more)))
                passes = !mr_less_fast(mr_slice_from(keys[i], depth),
                                       mr_slice_from(splitters->keys[low + half], depth));
            buckets[i] = low + (-passes & (half + 1));
            ties->spans[i] = (span - passes) / 2;
        }
        still_open = 0;
        for (size_t j = 0; j < open; j++) {
            size_t i = ties->open[still_open] = ties->open[j];
            still_open += ties->spans[i] > 0;
        }
    }
}

static MR_ALWAYS_INLINE void classify(const struct mr_splitters *splitters,
                                      const struct mr_slice *keys, size_t count, uint32_t *buckets,
                                      size_t words)
{
    uint64_t nodes[2 * MR_BATCH_RECORDS];
    uint32_t leaves[MR_BATCH_RECORDS], outsiders[MR_BATCH_RECORDS];
    size_t outside = load_nodes(splitters->prefix, keys, count, nodes, words, outsiders);
    descend(splitters, nodes, words, count, leaves);

    const uint64_t *below = splitters->below;
    const uint32_t *passed = splitters->passed;
    struct ties ties;
    size_t open = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t *node = nodes + i * words;
        buckets[i] = passed[leaves[i]];
        ties.open[open] = (uint8_t)i;
        open += (size_t)((uint8_t)*node == mr_node_key_bytes(words)) &
                mr_node_equal(node, below + leaves[i] * words, words);
    }
    for (size_t j = 0; j < open; j++) {
        size_t i = ties.open[j];
        buckets[i] = passed[leaves[i] - 1];
        ties.spans[i] = passed[leaves[i]] - buckets[i];
    }
    ties.count = open;
    settle_ties(splitters, keys, &ties, buckets);

    for (size_t i = 0; i < outside; i++)
        buckets[outsiders[i]] =
            mr_less_fast(keys[outsiders[i]], splitters->prefix) ? 0 : splitters->count;
}

void MR_SIMD_NAME(mr_splitters_classify)(const struct mr_splitters *splitters,
                                         const struct mr_slice *keys, size_t count,
                                         uint32_t *buckets)
{
    if (splitters->words == 1)
        classify(splitters, keys, count, buckets, 1);
    else
        classify(splitters, keys, count, buckets, 2);
}
