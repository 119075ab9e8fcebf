/* Every loser on the winner's path is ranked against the winner, and so is the winner's successor
 * in its input. That makes them all comparable when the successor climbs the path (rank.h). */
#include "merge/tree.h"

#include "base/simd.h"
#include "base/units.h"

struct match {
    uint64_t winner, loser;
};

static MR_NOINLINE struct match break_tie(const struct mr_tree *tree, uint64_t early, uint64_t late)
{
    const struct mr_span *early_span = &tree->cursors[mr_rank_input(early)].now;
    const struct mr_span *late_span = &tree->cursors[mr_rank_input(late)].now;
    struct mr_slice a = mr_ranked_string(early_span->next, early_span->bytes);
    struct mr_slice b = mr_ranked_string(late_span->next, late_span->bytes);
    size_t shared = mr_common_prefix(a.data, b.data, mr_min(a.size, b.size));
    int a_byte = (a.data[shared] + 1) & -(shared < a.size);
    int b_byte = (b.data[shared] + 1) & -(shared < b.size);
    if (a_byte == b_byte)
        return (struct match){early, mr_rank_of_repeat(mr_rank_input(late))};

    uint64_t a_losing = mr_rank(a, shared, tree->descending, mr_rank_input(early));
    uint64_t b_losing = mr_rank(b, shared, tree->descending, mr_rank_input(late));
    uint64_t a_loses = -(uint64_t)((a_byte > b_byte) != tree->descending);
    return (struct match){early ^ ((early ^ late) & a_loses),
                          b_losing ^ ((a_losing ^ b_losing) & a_loses)};
}

static MR_ALWAYS_INLINE struct match play(const struct mr_tree *tree, uint64_t a, uint64_t b)
{
    uint64_t lower = a < b ? a : b;
    uint64_t higher = a ^ b ^ lower;
    if (MR_UNLIKELY(mr_ranks_tie(a, b)))
        return break_tie(tree, lower, higher);
    return (struct match){lower, higher};
}

/* Returns the winner below a node. */
static uint64_t play_below(struct mr_tree *tree, size_t node)
{
    if (node >= tree->leaves)
        return tree->nodes[node];
    struct match match = play(tree, play_below(tree, 2 * node), play_below(tree, 2 * node + 1));
    tree->nodes[node] = match.loser;
    return match.winner;
}

void MR_SIMD_NAME(mr_tree_build)(struct mr_tree *tree)
{
    size_t taking_part = 0;
    for (size_t i = 0; i < tree->input_count; i++)
        taking_part += tree->cursors[i].now.next != tree->cursors[i].now.stop;
    for (tree->leaves = 1; tree->leaves < taking_part;)
        tree->leaves *= 2;

    size_t leaf = tree->leaves;
    for (size_t i = 0; i < tree->input_count; i++) {
        struct mr_cursor *cursor = &tree->cursors[i];
        if (cursor->now.next == cursor->now.stop)
            continue;
        struct mr_slice string = mr_ranked_string(cursor->now.next, cursor->now.bytes);
        cursor->leaf = leaf;
        tree->nodes[leaf++] = mr_rank(string, 0, tree->descending, i);
    }
    for (; leaf < 2 * tree->leaves; leaf++)
        tree->nodes[leaf] = mr_rank_of_end(leaf);
    tree->nodes[0] = play_below(tree, 1);
}

/* Moves past the winner, whose cursor this is, and returns the next one. */
static MR_ALWAYS_INLINE uint64_t advance(struct mr_tree *tree, struct mr_cursor *cursor)
{
    const struct mr_ranked *next = --cursor->now.next;
    if (MR_UNLIKELY(next == cursor->now.stop)) {
        cursor->now = cursor->then;
        cursor->then = (struct mr_span){0};
        next = cursor->now.next;
    }
    uint64_t rank = mr_rank_of_end(cursor->leaf);
    if (MR_LIKELY(next)) {
        rank = next->rank;
        __builtin_prefetch(next - 6);
        __builtin_prefetch(cursor->now.bytes + next->key_at + 256);
    }
    if (mr_rank_is_repeat(rank))
        return rank; /* it would win every match that the record before it did */
    for (size_t node = cursor->leaf / 2; node > 0; node /= 2) {
        struct match match = play(tree, rank, tree->nodes[node]);
        tree->nodes[node] = match.loser;
        rank = match.winner;
    }
    return rank;
}

static MR_ALWAYS_INLINE struct mr_record record_at(const struct mr_span *span)
{
    const struct mr_ranked *entry = span->next;
    const uint8_t *key = span->bytes + entry->key_at;
    return (struct mr_record){{key, entry->key_size}, {key + entry->key_size, entry->value_size}};
}

/* Moves past the repeats of a record that has just been taken, and returns the next winner. */
static MR_ALWAYS_INLINE uint64_t skip_repeats(struct mr_tree *tree, uint64_t winner, size_t index,
                                              bool stray)
{
    const bool counting = tree->repeats == MR_REPEATS_COUNT;
    struct mr_slice *value = &tree->records[index].value;
    uint64_t total = counting ? mr_load_le64(value->data) : 0;
    while (!stray && mr_rank_is_repeat(winner)) {
        struct mr_cursor *cursor = &tree->cursors[mr_rank_input(winner)];
        if (mr_ranked_is_stray(cursor->now.next))
            break;
        if (counting)
            total += mr_load_le64(record_at(&cursor->now).value.data);
        winner = advance(tree, cursor);
    }
    if (counting) {
        uint8_t *digits = tree->counts + index * MR_COUNT_DIGITS;
        *value = (struct mr_slice){digits, (size_t)(mr_put_decimal(digits, total) - digits)};
    }
    return winner;
}

static MR_ALWAYS_INLINE size_t pop(struct mr_tree *tree, bool keeping)
{
    struct mr_cursor *cursors = tree->cursors;
    uint64_t winner = tree->nodes[0];
    size_t count = 0;
    for (; count < MR_BATCH_RECORDS && !mr_rank_is_end(winner); count++) {
        struct mr_cursor *cursor = &cursors[mr_rank_input(winner)];
        bool stray = !keeping && mr_ranked_is_stray(cursor->now.next);
        tree->records[count] = record_at(&cursor->now);
        winner = advance(tree, cursor);
        if (!keeping)
            winner = skip_repeats(tree, winner, count, stray);
    }
    tree->nodes[0] = winner;
    return count;
}

size_t MR_SIMD_NAME(mr_tree_pop)(struct mr_tree *tree)
{
    return tree->repeats == MR_REPEATS_KEEP ? pop(tree, true) : pop(tree, false);
}
