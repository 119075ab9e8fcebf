#include "partition/partitioner.h"

#include "base/hash.h"
#include "base/memory.h"
#include "partition/hadoop.h"
#include "partition/splitters.h"

enum rule { HASH, RANGE, HADOOP_TEXT, HADOOP_FIELDS };

struct mr_partitioner {
    enum rule rule;
    const struct mr_order *order;
    uint32_t part_count;
    struct mr_hadoop_fields fields;
    struct mr_splitters *splitters;
    struct mr_slice *bounds;
    uint32_t bound_count;
};

static int parse_rule(struct mr_partitioner *partitioner, const char *spec, struct mr_error *err)
{
    static const char *const names[] = {"hash", "range", "hadoop", "hadoop-fields"};
    size_t size = strcspn(spec, ":");
    for (enum rule rule = HASH; rule <= HADOOP_FIELDS; rule++) {
        if (size != strlen(names[rule]) || memcmp(spec, names[rule], size) != 0)
            continue;
        partitioner->rule = rule;
        if (rule == HADOOP_FIELDS)
            return mr_hadoop_fields_parse(&partitioner->fields, spec + size + !!spec[size], err);
        if (!spec[size])
            return 0;
    }
    return mr_fail(err, MR_ERR_USAGE,
                   "unknown partitioner %s; use hash, range, hadoop, hadoop-fields:SPEC, "
                   "exec:COMMAND or plugin:FILE",
                   mr_quote(spec, strlen(spec)).text);
}

struct mr_partitioner *mr_partitioner_new(const char *spec, const struct mr_order *order,
                                          uint32_t part_count, struct mr_error *err)
{
    struct mr_partitioner *partitioner = mr_alloc(1, sizeof *partitioner, err);
    if (!partitioner)
        return NULL;
    partitioner->order = order;
    partitioner->part_count = part_count;
    if (parse_rule(partitioner, spec, err) < 0) {
        mr_partitioner_free(partitioner);
        return NULL;
    }
    return partitioner;
}

void mr_partitioner_free(struct mr_partitioner *partitioner)
{
    if (!partitioner)
        return;
    mr_splitters_free(partitioner->splitters);
    free(partitioner->bounds);
    free(partitioner->fields.ranges);
    free(partitioner);
}

/* A point starts its part. In a descending order that makes it the part's highest string, so the
 * splitter is the next string above: the point and the NUL that follows it. */
int mr_partitioner_set_points(struct mr_partitioner *partitioner, const struct mr_points *points,
                              struct mr_error *err)
{
    const bool descending = partitioner->order->descending;
    size_t count = points->count;
    partitioner->bound_count = (uint32_t)count;
    if (count == 0)
        return 0;
    partitioner->bounds = mr_alloc(count, sizeof *partitioner->bounds, err);
    if (!partitioner->bounds)
        return -1;
    for (size_t i = 0; i < count; i++) {
        partitioner->bounds[i] = mr_points_string(points, descending ? count - 1 - i : i);
        partitioner->bounds[i].size += descending;
    }
    partitioner->splitters = mr_splitters_new(partitioner->bounds, count, err);
    return partitioner->splitters ? 0 : -1;
}

static void assign_by_hash(uint32_t part_count, const struct mr_slice *strings, size_t count,
                           uint32_t *parts)
{
    /* Keys are short, and the vector variants differ only for long data. */
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = mr_xxh3_baseline(strings[i].data, strings[i].size, 0);
        parts[i] = (uint32_t)((hash >> 32) * part_count >> 32);
    }
}

static void assign_by_range(const struct mr_partitioner *partitioner,
                            const struct mr_slice *strings, size_t count, uint32_t *parts)
{
    if (!partitioner->splitters) {
        memset(parts, 0, count * sizeof *parts);
        return;
    }
    MR_SIMD_CALL(mr_splitters_classify)(partitioner->splitters, strings, count, parts);
    if (partitioner->order->descending)
        for (size_t i = 0; i < count; i++)
            parts[i] = partitioner->bound_count - parts[i];
}

static int assign_as_hadoop(const struct mr_partitioner *partitioner, const struct mr_batch *batch,
                            uint32_t *parts, struct mr_error *err)
{
    if (partitioner->rule == HADOOP_TEXT)
        for (size_t i = 0; i < batch->count; i++)
            parts[i] = mr_hadoop_hash_text(batch->records[i].key);
    else if (mr_hadoop_hash_fields(&partitioner->fields, batch, parts, err) < 0)
        return -1;
    for (size_t i = 0; i < batch->count; i++)
        parts[i] = (parts[i] & INT32_MAX) % partitioner->part_count;
    return 0;
}

int mr_partitioner_assign(const struct mr_partitioner *partitioner, struct mr_encoder *encoder,
                          const struct mr_batch *batch, uint32_t *parts, struct mr_error *err)
{
    if (partitioner->rule >= HADOOP_TEXT)
        return assign_as_hadoop(partitioner, batch, parts, err);
    struct mr_slice strings[MR_BATCH_RECORDS];
    if (mr_partition_strings(encoder, batch, strings, err) < 0)
        return -1;
    if (partitioner->rule == HASH)
        assign_by_hash(partitioner->part_count, strings, batch->count, parts);
    else
        assign_by_range(partitioner, strings, batch->count, parts);
    return 0;
}
