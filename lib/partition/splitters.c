#include "base/memory.h"
#include "base/simd.h"
#include "partition/splitter_tree.h"

/* Fills `below` and `passed`, and returns how many distinct nodes there are. */
static size_t list_nodes(struct mr_splitters *splitters)
{
    size_t distinct = 0, words = splitters->words;
    for (uint32_t i = 0; i < splitters->count; i++) {
        uint64_t *node = splitters->below + (distinct + 1) * words;
        mr_node_set(node, words, mr_slice_from(splitters->keys[i], splitters->prefix.size));
        distinct += distinct == 0 || !mr_node_equal(node, node - words, words);
        splitters->passed[distinct] = i + 1;
    }
    return distinct;
}

/* How many comparisons of tails keys like the splitters would need with nodes of this size. */
static size_t cost_of_ties(struct mr_splitters *splitters, size_t words)
{
    splitters->words = words;
    size_t distinct = list_nodes(splitters), cost = 0;
    for (size_t leaf = 1; leaf <= distinct; leaf++) {
        uint64_t tied = splitters->passed[leaf] - splitters->passed[leaf - 1];
        if ((uint8_t)splitters->below[leaf * words] == mr_node_key_bytes(words))
            cost += tied * (64 - (size_t)__builtin_clzll(tied));
    }
    return cost;
}

static void plant_tree(struct mr_splitters *splitters, size_t distinct)
{
    size_t words = splitters->words;
    while ((size_t)1 << splitters->levels <= distinct)
        splitters->levels++;
    for (size_t rank = 1; rank < (size_t)1 << splitters->levels; rank++) {
        size_t index = (rank | (size_t)1 << splitters->levels) >> (__builtin_ctzll(rank) + 1);
        for (size_t word = 0; word < words; word++)
            splitters->tree[index * words + word] =
                rank <= distinct ? splitters->below[rank * words + word] : UINT64_MAX;
    }
}

static size_t tails_bytes(const struct mr_splitters *splitters)
{
    return (splitters->count + (size_t)1) * sizeof *splitters->tails;
}

struct mr_splitters *mr_splitters_new(const struct mr_slice *keys, size_t count,
                                      struct mr_error *err)
{
    struct mr_splitters *splitters = mr_alloc(1, sizeof *splitters, err);
    if (!splitters)
        return NULL;
    *splitters = (struct mr_splitters){keys, (uint32_t)count, .prefix = MR_EMPTY_SLICE};
    if (!(splitters->tree = mr_alloc(2 * count + 1, 2 * sizeof(uint64_t), err)) ||
        !(splitters->below = mr_alloc(count + 1, 2 * sizeof(uint64_t), err)) ||
        !(splitters->tails = mr_pages_map(tails_bytes(splitters), err)) ||
        !(splitters->passed = mr_alloc(count + 1, sizeof(uint32_t), err))) {
        mr_splitters_free(splitters);
        return NULL;
    }
    if (count > 0) {
        struct mr_slice first = keys[0], last = keys[count - 1];
        splitters->prefix = (struct mr_slice){
            first.data, mr_common_prefix(first.data, last.data, mr_min(first.size, last.size))};
    }
    /* The second word costs a descent about as much as comparing two tails. */
    size_t narrow = cost_of_ties(splitters, 1), wide = cost_of_ties(splitters, 2) + 2 * count;
    splitters->words = narrow <= wide ? 1 : 2;
    plant_tree(splitters, list_nodes(splitters));
    for (size_t i = 0, depth = mr_tail_depth(splitters); i < count; i++)
        mr_tail_set(&splitters->tails[i], mr_slice_from(keys[i], mr_min(depth, keys[i].size)));
    return splitters;
}

void mr_splitters_free(struct mr_splitters *splitters)
{
    if (!splitters)
        return;
    free(splitters->tree);
    free(splitters->below);
    mr_pages_unmap(splitters->tails, tails_bytes(splitters));
    free(splitters->passed);
    free(splitters);
}
