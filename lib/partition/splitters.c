#include "base/memory.h"
#include "base/simd.h"
#include "partition/splitter_tree.h"

/* Fills `below` and `passed`, and returns how many distinct nodes there are. */
static size_t list_nodes(struct mr_splitters *splitters)
{
    size_t distinct = 0;
    for (uint32_t i = 0; i < splitters->count; i++) {
        mr_node node = mr_node_of(mr_slice_from(splitters->keys[i], splitters->prefix.size));
        if (distinct == 0 || node != splitters->below[distinct])
            splitters->below[++distinct] = node;
        splitters->passed[distinct] = i + 1;
    }
    return distinct;
}

static void plant_tree(struct mr_splitters *splitters, size_t distinct)
{
    while ((size_t)1 << splitters->levels <= distinct)
        splitters->levels++;
    for (size_t rank = 1; rank < (size_t)1 << splitters->levels; rank++) {
        size_t index = (rank | (size_t)1 << splitters->levels) >> (__builtin_ctzll(rank) + 1);
        splitters->tree[index] = rank <= distinct ? splitters->below[rank] : ~(mr_node)0;
    }
}

struct mr_splitters *mr_splitters_new(const struct mr_slice *keys, size_t count,
                                      struct mr_error *err)
{
    struct mr_splitters *splitters = mr_alloc(1, sizeof *splitters, err);
    if (!splitters)
        return NULL;
    *splitters = (struct mr_splitters){keys, (uint32_t)count, .prefix = MR_EMPTY_SLICE};
    if (!(splitters->tree = mr_alloc(2 * count + 1, sizeof(mr_node), err)) ||
        !(splitters->below = mr_alloc(count + 1, sizeof(mr_node), err)) ||
        !(splitters->passed = mr_alloc(count + 1, sizeof(uint32_t), err))) {
        mr_splitters_free(splitters);
        return NULL;
    }
    if (count > 0) {
        struct mr_slice first = keys[0], last = keys[count - 1];
        splitters->prefix = (struct mr_slice){
            first.data, mr_common_prefix(first.data, last.data, mr_min(first.size, last.size))};
    }
    plant_tree(splitters, list_nodes(splitters));
    return splitters;
}

void mr_splitters_free(struct mr_splitters *splitters)
{
    if (!splitters)
        return;
    free(splitters->tree);
    free(splitters->below);
    free(splitters->passed);
    free(splitters);
}
