#include "task/groups.h"

#include "base/memory.h"
#include "base/simd.h"
#include "merge/checker.h"

struct mr_groups {
    struct mr_source *source;
    struct mr_checker *order;
    struct mr_checker *prefix; /* NULL if the groups are those of the order */
    uint64_t count;
    bool starts[MR_BATCH_RECORDS];
};

struct mr_groups *mr_groups_new(struct mr_grouping grouping, struct mr_error *err)
{
    struct mr_groups *groups = mr_alloc(1, sizeof *groups, err);
    if (!groups)
        return NULL;
    if ((groups->order = mr_checker_new(grouping.order, false, err)) &&
        (!grouping.prefix || (groups->prefix = mr_checker_new(grouping.prefix, false, err))))
        return groups;
    mr_groups_free(groups);
    return NULL;
}

void mr_groups_free(struct mr_groups *groups)
{
    if (!groups)
        return;
    mr_checker_free(groups->order);
    mr_checker_free(groups->prefix);
    free(groups);
}

ssize_t mr_groups_scan(struct mr_groups *groups, const struct mr_batch *batch, const bool **starts,
                       struct mr_error *err)
{
    ssize_t ordered = mr_checker_scan(groups->order, batch, groups->starts, err);
    if (ordered > 0 && groups->prefix) {
        struct mr_batch sorted = {batch->records, (size_t)ordered, .origin = batch->origin};
        ordered = mr_checker_scan(groups->prefix, &sorted, groups->starts, err);
    }
    if (ordered < 0)
        return -1;
    groups->count += mr_count_bytes(groups->starts, (size_t)ordered, true);
    *starts = groups->starts;
    return ordered;
}

uint64_t mr_groups_count(const struct mr_groups *groups)
{
    return groups->count;
}

static ssize_t next_batch(void *context, struct mr_batch *batch, const bool **starts,
                          struct mr_error *err)
{
    struct mr_groups *groups = context;
    ssize_t count = mr_source_next(groups->source, batch, err);
    if (count <= 0)
        return count;
    ssize_t ordered = mr_groups_scan(groups, batch, starts, err);
    return ordered < 0 || ordered == count ? ordered
                                           : mr_fail_disorder(batch, (size_t)ordered, err);
}

struct mr_group_reader mr_groups_reader(struct mr_groups *groups, struct mr_source *source)
{
    groups->source = source;
    return (struct mr_group_reader){next_batch, groups};
}
