/* splitter_tree.h - the inside of struct mr_splitters, for building it and for searching it.
 *
 * The prefix that all splitters share is checked once. The next 15 bytes, with a 16th that says
 * how many are left, make a node of a binary tree that is descended without branches. Only a key
 * that ties with a node and goes on past it is compared in full.
 */
#pragma once

#include "base/window.h"
#include "partition/splitters.h"

enum {
    MR_NODE_KEY_BYTES = 15
};

typedef unsigned __int128 mr_node;

struct mr_splitters {
    const struct mr_slice *keys;
    uint32_t count;
    struct mr_slice prefix;
    unsigned levels;
    mr_node *tree;    /* the distinct nodes from index 1; the children of i are 2i and 2i + 1 */
    mr_node *below;   /* for each leaf, the greatest node not above it */
    uint32_t *passed; /* for each leaf, how many splitters have a node not above it */
};

/* Zero padding alone would confuse "k" with "k\0"; the count of bytes tells them apart. */
static MR_ALWAYS_INLINE mr_node mr_node_of(struct mr_slice rest)
{
    size_t kept = mr_min(rest.size, MR_NODE_KEY_BYTES);
    uint64_t low = mr_window(rest.data + 8, kept - mr_min(kept, 8));
    return (mr_node)mr_window(rest.data, kept) << 64 | low | kept;
}

static MR_ALWAYS_INLINE bool mr_node_is_cut(mr_node node)
{
    return (uint8_t)node == MR_NODE_KEY_BYTES;
}
