#include "base/simd.h"
#include "partition/splitter_tree.h"

/* Descents that run side by side, to hide the latency of each step's load. */
enum { LANES = 8 };

/* A key whose bucket is somewhere from `low` to `high`. */
struct search {
    uint32_t key, low, high;
};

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

/* Bisects for all the keys in step, so that no branch depends on a comparison. */
static MR_NOINLINE void settle_ties(const struct mr_splitters *splitters,
                                    const struct mr_slice *keys, struct search *searches,
                                    size_t open, uint32_t *buckets)
{
    size_t depth = splitters->prefix.size + mr_node_key_bytes(splitters->words);
    const struct mr_slice *bounds = splitters->keys;
    while (open > 0) {
        size_t still_open = 0;
        for (size_t i = 0; i < open; i++) {
            struct search search = searches[i];
            uint32_t middle = (search.low + search.high) / 2;
            uint32_t below = -(uint32_t)mr_less_fast(mr_slice_from(keys[search.key], depth),
                                                     mr_slice_from(bounds[middle], depth));
            search.high = (middle & below) | (search.high & ~below);
            search.low = (search.low & below) | ((middle + 1) & ~below);
            buckets[search.key] = search.low;
            searches[still_open] = search;
            still_open += search.low < search.high;
        }
        open = still_open;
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
    struct search searches[MR_BATCH_RECORDS];
    size_t open = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t *node = nodes + i * words;
        buckets[i] = passed[leaves[i]];
        searches[open].key = (uint32_t)i;
        open += (size_t)((uint8_t)*node == mr_node_key_bytes(words)) &
                mr_node_equal(node, below + leaves[i] * words, words);
    }
    for (size_t i = 0; i < open; i++) {
        uint32_t leaf = leaves[searches[i].key];
        searches[i].low = passed[leaf - 1];
        searches[i].high = passed[leaf];
    }
    settle_ties(splitters, keys, searches, open, buckets);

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
