#include "task/groups.h"

#include "base/memory.h"
#include "merge/checker.h"

struct mr_groups {
    struct mr_source *source;
    struct mr_checker *order;
    struct mr_checker *grouping; /* NULL if the groups are those of the order */
    uint64_t count;
    bool starts[MR_BATCH_RECORDS];
};

struct mr_groups *mr_groups_new(struct mr_source *source, const struct mr_order *order,
                                const struct mr_order *grouping, struct mr_error *err)
{
    struct mr_groups *groups = mr_alloc(1, sizeof *groups, err);
    if (!groups)
        return NULL;
    groups->source = source;
    if ((groups->order = mr_checker_new(order, false, err)) &&
        (grouping == order || (groups->grouping = mr_checker_new(grouping, false, err))))
        return groups;
    mr_groups_free(groups);
    return NULL;
}

void mr_groups_free(struct mr_groups *groups)
{
    if (!groups)
        return;
    mr_checker_free(groups->order);
    mr_checker_free(groups->grouping);
    free(groups);
}

static int scan(struct mr_checker *checker, const struct mr_batch *batch, bool *starts,
                struct mr_error *err)
{
    ssize_t ordered = mr_checker_scan(checker, batch, starts, err);
    if (ordered < 0)
        return -1;
    return (size_t)ordered < batch->count ? mr_fail_disorder(batch, (size_t)ordered, err) : 0;
}

static ssize_t next_batch(void *context, struct mr_batch *batch, const bool **starts,
                          struct mr_error *err)
{
    struct mr_groups *groups = context;
    ssize_t count = mr_source_next(groups->source, batch, err);
    if (count <= 0)
        return count;
    if (scan(groups->order, batch, groups->starts, err) < 0 ||
        (groups->grouping && scan(groups->grouping, batch, groups->starts, err) < 0))
        return -1;
    size_t started = 0;
    for (ssize_t i = 0; i < count; i++)
        started += groups->starts[i];
    groups->count += started;
    *starts = groups->starts;
    return count;
}

struct mr_group_reader mr_groups_reader(struct mr_groups *groups)
{
    return (struct mr_group_reader){next_batch, groups};
}

uint64_t mr_groups_count(const struct mr_groups *groups)
{
    return groups->count;
}
