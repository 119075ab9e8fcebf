#include "task/picker.h"

#include <ctype.h>

#include "base/memory.h"

struct range {
    uint64_t first;
    uint64_t last;
};

struct picker {
    struct mr_source source;
    struct mr_source *inner;
    const char *list; /* the ranges after the current one */
    struct range range;
    struct mr_batch batch; /* of the inner source */
    uint64_t before;       /* records in its earlier batches */
    size_t start;          /* in the batch, of the records last yielded */
    size_t end;
};

static uint64_t take_number(const char **text)
{
    char *end;
    uint64_t number = strtoull(*text, &end, 10);
    *text = end;
    return number;
}

/* Replaces a range by the next. Returns false at the end of the list, or where it is wrong. */
static bool take_range(const char **list, struct range *range)
{
    const char *at = *list;
    if (!isdigit((unsigned char)*at))
        return false;
    uint64_t first = take_number(&at);
    uint64_t last = first;
    if (*at == '-')
        last = isdigit((unsigned char)*++at) ? take_number(&at) : UINT64_MAX;
    if (first <= range->last || last < first || (*at != ',' && *at != '\0'))
        return false;
    *range = (struct range){first, last};
    *list = at + (*at == ',');
    return true;
}

static struct picker *picker_of(struct mr_source *source)
{
    return MR_CONTAINER_OF(source, struct picker, source);
}

static int picker_claim(struct mr_source *source, uint64_t *turn, struct mr_error *err)
{
    struct mr_source *inner = picker_of(source)->inner;
    return inner->ops->claim(inner, turn, err);
}

static ssize_t picker_read(struct mr_source *source, struct mr_batch *batch, struct mr_error *err)
{
    struct picker *p = picker_of(source);
    for (;;) {
        if (p->range.last <= p->before + p->end && !take_range(&p->list, &p->range))
            p->range = (struct range){UINT64_MAX, UINT64_MAX};
        p->start = mr_max(p->range.first - 1, p->before + p->end) - p->before;
        if (p->start < p->batch.count)
            break;
        p->before += p->batch.count;
        p->end = 0;
        ssize_t count = p->inner->ops->read(p->inner, &p->batch, err);
        if (count <= 0) {
            p->batch.count = 0;
            return count;
        }
    }
    p->end = mr_min(p->range.last - p->before, p->batch.count);
    *batch = (struct mr_batch){p->batch.records + p->start, p->end - p->start, source};
    return (ssize_t)batch->count;
}

static struct mr_position picker_locate(struct mr_source *source, size_t index)
{
    struct picker *p = picker_of(source);
    return p->inner->ops->locate(p->inner, p->start + index);
}

static void picker_close(struct mr_source *source)
{
    free(picker_of(source));
}

struct mr_source *mr_picker_open(struct mr_source *source, const char *list, struct mr_error *err)
{
    static const struct mr_source_ops ops = {
        .claim = picker_claim, .read = picker_read, .close = picker_close, .locate = picker_locate};
    const char *rest = list;
    for (struct range range = {0}; take_range(&rest, &range);) {
    }
    if (*rest || !*list) {
        mr_error_set(err, MR_ERR_USAGE, "%s is not a rising list of records, such as 1-5,8,10-",
                     mr_quote(list, strlen(list)).text);
        return NULL;
    }
    struct picker *p = mr_alloc(1, sizeof *p, err);
    if (!p)
        return NULL;
    p->source = (struct mr_source){&ops, source->size_bytes, .keys_only = source->keys_only};
    p->inner = source;
    p->list = list;
    return &p->source;
}
