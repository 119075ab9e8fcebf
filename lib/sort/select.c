/* The first N records in one pass: whenever enough have gathered, sort them, keep the first N, and
 * from then on drop every record that would come after the last of those. */
#include "base/simd.h"
#include "sort/sorter.h"

#define GATHER_BYTES (2 * MR_MIB)

/* Copies the items that can still be written to `kept`. Sets the cutoff if they fill the limit. */
static int cut(struct mr_sorter *sorter, const struct mr_workspace *space, size_t count,
               struct mr_buffer *kept, struct mr_error *err)
{
    enum mr_repeats repeats = sorter->config->repeats;
    uint64_t left = mr_max(sorter->config->limit, 1);
    size_t next = 0;
    for (size_t end; next < count && left > 0; next = end, left--) {
        end = repeats == MR_REPEATS_KEEP ? next + 1 : mr_workspace_repeats_end(space, next, count);
        for (size_t i = next; i < (repeats == MR_REPEATS_COUNT ? end : next + 1); i++) {
            struct mr_item item = mr_workspace_item(space, sorter->layout, i);
            const uint8_t *start = mr_item_start(sorter->layout, item);
            if (mr_buffer_append(kept, start, (size_t)(mr_item_end(item) - start), err) < 0)
                return -1;
        }
    }
    if (left > 0)
        return 0;
    struct mr_slice last = mr_entry_key(space->items.data, space->entries[next - 1]);
    if (mr_buffer_assign(&sorter->cutoff_bytes, last, err) < 0)
        return -1;
    sorter->cutoff =
        (struct mr_cutoff){mr_buffer_slice(&sorter->cutoff_bytes), repeats != MR_REPEATS_COUNT};
    return 0;
}

static int shrink(struct mr_sorter *sorter, struct mr_store **head, struct mr_error *err)
{
    struct mr_bucket all = *mr_store_buckets(*head)->list;
    struct mr_workspace space = {0};
    struct mr_buffer kept = {0};
    int result = -1;
    if (mr_workspace_load(&space, *head, 0, sorter->workers->spiller, err) < 0)
        goto done;
    mr_store_free(*head);
    if (!(*head = mr_sorter_new_head(sorter, err)) ||
        mr_workspace_sort(&space, sorter->layout, &all, err) < 0 ||
        cut(sorter, &space, all.count, &kept, err) < 0)
        goto done;
    mr_workspace_free(&space);
    result = mr_deal_items(sorter, &kept, *head, err);
done:
    mr_workspace_free(&space);
    mr_buffer_free(&kept);
    return result;
}

static uint64_t cost_of(struct mr_store *head)
{
    const struct mr_bucket *all = mr_store_buckets(head)->list;
    return mr_bucket_cost(all->count, all->bytes);
}

int mr_select(struct mr_sorter *sorter, struct mr_store **head, struct mr_error *err)
{
    /* The head, the workspace and what is kept are all in memory at once. */
    uint64_t most = mr_min(sorter->plan.pool_bytes / 3, 64 * MR_MIB);
    while (!sorter->source_ended && cost_of(*head) <= most) {
        if (shrink(sorter, head, err) < 0)
            return -1;
        uint64_t kept = cost_of(*head);
        if (kept > most / 3)
            break;
        if (mr_deal_source(sorter, *head, mr_max(kept, mr_min(GATHER_BYTES, most / 3)), err) < 0)
            return -1;
    }
    return 0;
}
