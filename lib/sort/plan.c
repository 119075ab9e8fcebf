/* Every size that the sort works with, from the budget and the size of the input. */
#include "base/memory.h"
#include "sort/sorter.h"

#define BUDGET_A_THREAD (2 * MR_MIB)
#define WORK_A_THREAD (256 * MR_KIB) /* less is not worth starting one for */
#define MIN_TURN_BYTES (64 * MR_KIB)
#define MAX_TURN_BYTES (2 * MR_MIB) /* a slab should stay in a core's share of the last cache */
#define SPILLER_BYTES (512 * MR_KIB)
#define BUCKET_COST (768 * MR_KIB)
#define MIN_SLICE_BYTES 512          /* of a bucket in a run in memory */
#define MIN_FRAME_BYTES (4 * MR_KIB) /* and on disk */
#define MAX_COPIES_BYTES (128 * MR_MIB)

struct mr_sort_shares mr_sort_shares(const struct mr_sort_config *config, uint64_t input_bytes)
{
    size_t memory = config->memory_bytes;
    size_t threads = mr_clamp(config->threads, 1, memory / BUDGET_A_THREAD);
    if (input_bytes > 0)
        threads = mr_clamp(input_bytes / WORK_A_THREAD, 1, threads);
    size_t turn =
        mr_min(memory / (48 * threads), config->has_limit ? WORK_A_THREAD : MAX_TURN_BYTES);
    if (input_bytes > 0)
        turn = mr_min(turn, input_bytes / (8 * threads));
    return (struct mr_sort_shares){
        .threads = (unsigned)threads,
        .turn_bytes = mr_max(turn - turn % MIN_TURN_BYTES, MIN_TURN_BYTES),
        .output_bytes = mr_min(memory / 8, threads * 8 * MR_MIB),
    };
}

struct mr_sort_plan mr_sort_plan(const struct mr_sort_config *config, uint64_t input_bytes)
{
    struct mr_sort_plan plan = {.shares = mr_sort_shares(config, input_bytes)};
    size_t memory = config->memory_bytes, threads = plan.shares.threads;
    size_t turn = plan.shares.turn_bytes;
    plan.slab_bytes = turn + turn / 2;
    plan.slab_count = turn / 6;
    plan.sample_bytes = mr_min(memory / 16, 16 * MR_MIB);

    size_t a_thread =
        turn + plan.slab_bytes + plan.slab_count * MR_SLAB_BYTES_AN_ITEM + SPILLER_BYTES;
    /* The tables are gone before the output starts. */
    size_t tables =
        mr_max(plan.shares.output_bytes, mr_min(memory / 16, threads * MAX_COPIES_BYTES));
    plan.copies_bytes = tables / threads;
    size_t fixed = threads * a_thread + tables + plan.sample_bytes / 2;
    plan.pool_bytes = memory - mr_min(fixed, memory - memory / 4);

    plan.segment_bytes = mr_min(plan.pool_bytes / 12, 32 * MR_MIB);
    plan.segment_bytes -=
        plan.segment_bytes % (plan.segment_bytes >= 4 * MR_MIB ? 2 * MR_MIB : 4096);
    plan.generation_bytes = plan.pool_bytes / mr_clamp(threads + 1, 2, 8);
    plan.head_bytes = mr_min(plan.pool_bytes / 3, 16 * MR_MIB);
    plan.workspace_bytes = mr_min(plan.pool_bytes / (2 * threads), 64 * MR_MIB);
    plan.added_bucket_cost = mr_min(plan.workspace_bytes / 4, 4 * MR_MIB);
    return plan;
}

size_t mr_sort_plan_buckets(const struct mr_sort_plan *plan, uint64_t count, uint64_t bytes)
{
    size_t wanted = MR_MAX_BUCKETS_ASKED;
    if (count > 0)
        wanted = mr_bucket_cost(count, bytes) / mr_min(BUCKET_COST, plan->workspace_bytes / 3);
    wanted = mr_min(wanted, plan->slab_bytes / MIN_SLICE_BYTES);
    if (count == 0 || bytes > plan->pool_bytes)
        wanted = mr_min(wanted, plan->generation_bytes / MIN_FRAME_BYTES);
    return mr_clamp(mr_max(wanted, 16 * (size_t)plan->shares.threads), 2, MR_MAX_BUCKETS_ASKED);
}

/* The source, the slab, the sample, the splitters or the output may each hold a copy. */
enum { COPIES_OF_A_LONG_ITEM = 4 };

static size_t threads_for_long_items(const struct mr_sorter *sorter)
{
    size_t a_thread = COPIES_OF_A_LONG_ITEM * sorter->longest_bytes + 1;
    return mr_clamp(sorter->plan.pool_bytes / 2 / a_thread, 1, sorter->plan.shares.threads);
}

unsigned mr_sorter_threads(const struct mr_sorter *sorter, uint64_t work_bytes)
{
    return (unsigned)mr_clamp(work_bytes / WORK_A_THREAD, 1, threads_for_long_items(sorter));
}

void mr_sorter_note_long_item(struct mr_sorter *sorter, size_t size)
{
    pthread_mutex_lock(&sorter->pool.lock);
    if (size > sorter->longest_bytes) {
        sorter->longest_bytes = size;
        size_t pool = sorter->plan.pool_bytes;
        size_t copies = COPIES_OF_A_LONG_ITEM * threads_for_long_items(sorter) * size;
        /* An item that breaks the budget by itself is no reason to spill all the others. */
        if (size < sorter->config->memory_bytes)
            sorter->pool.limit_bytes = pool - mr_min(copies, pool / 2);
        mr_arena_trim(&sorter->pool.arena, sorter->pool.limit_bytes);
        if (copies <= pool / 2 && size < 8 * MR_MIB) /* or each is faulted in anew */
            mr_heap_keep_below(2 * size);
    }
    pthread_mutex_unlock(&sorter->pool.lock);
}
