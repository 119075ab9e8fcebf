#include "base/simd.h"
#include "partition/splitter_tree.h"

/* Descents that run side by side, to hide the latency of each step's load. */
enum {
    LANES = 8
};

/* A key whose bucket is somewhere from `low` to `high`. */
struct search {
    uint32_t key, low, high;
};

/* Keys that lack the prefix lie outside all splitters. Lists them, and returns how many. */
static size_t load_nodes(const struct mr_splitters *splitters, const struct mr_slice *keys,
                         size_t count, mr_node *nodes, uint32_t *outsiders)
{
    struct mr_slice prefix = splitters->prefix;
    size_t outside = 0;
    for (size_t i = 0; i < count; i++) {
        if (prefix.size == 0 ||
            mr_common_prefix(keys[i].data, prefix.data, mr_min(keys[i].size, prefix.size)) ==
                prefix.size) {
            nodes[i] = mr_node_of(mr_slice_from(keys[i], prefix.size));
        } else {
            nodes[i] = 0;
            outsiders[outside++] = (uint32_t)i;
        }
    }
    for (size_t i = count; i % LANES != 0; i++)
        nodes[i] = 0;
    return outside;
}

static void descend(const struct mr_splitters *splitters, const mr_node *nodes, size_t count,
                    uint32_t *leaves)
{
    const mr_node *tree = splitters->tree;
    for (size_t i = 0; i < count; i += LANES) {
        size_t at[LANES] = {1, 1, 1, 1, 1, 1, 1, 1};
        for (unsigned level = splitters->levels; level > 0; level--) {
#pragma GCC unroll 8
            for (size_t lane = 0; lane < LANES; lane++)
                at[lane] = 2 * at[lane] + 1 - (nodes[i + lane] < tree[at[lane]]);
        }
#pragma GCC unroll 8
        for (size_t lane = 0; lane < LANES; lane++)
            leaves[i + lane] = (uint32_t)(at[lane] - ((size_t)1 << splitters->levels));
    }
}

/* Bisects for all the keys in step, so that no branch depends on a comparison. */
static void settle_ties(const struct mr_splitters *splitters, const struct mr_slice *keys,
                        struct search *searches, size_t open, uint32_t *buckets)
{
    size_t depth = splitters->prefix.size + MR_NODE_KEY_BYTES;
    while (open > 0) {
        size_t still_open = 0;
        for (size_t i = 0; i < open; i++) {
            struct search search = searches[i];
            uint32_t middle = (search.low + search.high) / 2;
            uint32_t below = -(uint32_t)mr_less_fast(mr_slice_from(keys[search.key], depth),
                                                     mr_slice_from(splitters->keys[middle], depth));
            search.high = (middle & below) | (search.high & ~below);
            search.low = (search.low & below) | ((middle + 1) & ~below);
            buckets[search.key] = search.low;
            searches[still_open] = search;
            still_open += search.low < search.high;
        }
        open = still_open;
    }
}

void MR_SIMD_NAME(mr_splitters_classify)(const struct mr_splitters *splitters,
                                         const struct mr_slice *keys, size_t count,
                                         uint32_t *buckets)
{
    mr_node nodes[MR_BATCH_RECORDS];
    uint32_t leaves[MR_BATCH_RECORDS], outsiders[MR_BATCH_RECORDS];
    size_t outside = load_nodes(splitters, keys, count, nodes, outsiders);
    descend(splitters, nodes, count, leaves);

    struct search searches[MR_BATCH_RECORDS];
    size_t open = 0;
    for (size_t i = 0; i < count; i++) {
        buckets[i] = splitters->passed[leaves[i]];
        searches[open].key = (uint32_t)i;
        open += mr_node_is_cut(nodes[i]) & (nodes[i] == splitters->below[leaves[i]]);
    }
    for (size_t i = 0; i < open; i++) {
        uint32_t leaf = leaves[searches[i].key];
        searches[i].low = splitters->passed[leaf - 1];
        searches[i].high = splitters->passed[leaf];
    }
    settle_ties(splitters, keys, searches, open, buckets);

    for (size_t i = 0; i < outside; i++)
        buckets[outsiders[i]] =
            mr_less_fast(keys[outsiders[i]], splitters->prefix) ? 0 : splitters->count;
}
