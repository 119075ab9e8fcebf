/* splitter_tree.h - the inside of struct mr_splitters, for building it and for searching it.
 *
 * The prefix that all splitters share is checked once. The next few bytes, with one more that says
 * how many of them exist, make a node of a binary tree that is descended without branches. Nodes
 * are one word if that tells the splitters apart, which halves the cost of a descent, and otherwise
 * two. A key that ties with a node and goes on past it is placed by its tail, the next 64 bytes.
 */
#pragma once

#include "base/simd.h"
#include "base/window.h"
#include "partition/splitters.h"

/* Padded with zeros, and with each top bit flipped, since vectors compare signed bytes. */
struct mr_tail {
    _Alignas(64) uint8_t bytes[64];
};

struct mr_splitters {
    const struct mr_slice *keys;
    uint32_t count;
    struct mr_slice prefix;
    size_t words; /* of a node, the lower first */
    unsigned levels;
    uint64_t *tree;  /* the distinct nodes from index 1; the children of i are 2i and 2i + 1 */
    uint64_t *below; /* for each leaf, the greatest node not above it */
    struct mr_tail *tails; /* of each splitter */
    uint32_t *passed;      /* for each leaf, how many splitters have a node not above it */
};

static MR_ALWAYS_INLINE size_t mr_node_key_bytes(size_t words)
{
    return 8 * words - 1;
}

static MR_ALWAYS_INLINE size_t mr_tail_depth(const struct mr_splitters *splitters)
{
    return splitters->prefix.size + mr_node_key_bytes(splitters->words);
}

static MR_ALWAYS_INLINE void mr_tail_set(struct mr_tail *tail, struct mr_slice rest)
{
#pragma GCC unroll 8
    for (unsigned i = 0; i < sizeof tail->bytes; i += MR_VECTOR_BYTES)
        mr_vector_store(tail->bytes + i,
                        (mr_vector_load(rest.data + i) & mr_lanes_before(rest.size, i)) ^ 0x80);
}

/* Zero padding alone would confuse "k" with "k\0"; the count of bytes tells them apart. */
static MR_ALWAYS_INLINE void mr_node_set(uint64_t *node, size_t words, struct mr_slice rest)
{
    size_t kept = mr_min(rest.size, mr_node_key_bytes(words));
    if (words == 1) {
        node[0] = mr_window(rest.data, kept) | kept;
    } else {
        node[0] = mr_window(rest.data + 8, kept - mr_min(kept, 8)) | kept;
        node[1] = mr_window(rest.data, kept);
    }
}

static MR_ALWAYS_INLINE bool mr_node_equal(const uint64_t *a, const uint64_t *b, size_t words)
{
    return ((a[0] ^ b[0]) | (a[words - 1] ^ b[words - 1])) == 0;
}

static MR_ALWAYS_INLINE bool mr_node_less(const uint64_t *a, const uint64_t *b, size_t words)
{
    typedef unsigned __int128 wide;
    return words == 1 ? a[0] < b[0] : ((wide)a[1] << 64 | a[0]) < ((wide)b[1] << 64 | b[0]);
}
