#include "format/select.h"

#include <ctype.h>

#include "base/memory.h"

struct selection {
    struct mr_source source;
    struct mr_source *inner;
    struct mr_selector *selector;
    uint64_t seen;
    struct mr_record records[MR_BATCH_RECORDS];
    size_t inner_index[MR_BATCH_RECORDS];
};

static struct selection *selection_of(struct mr_source *source)
{
    return MR_CONTAINER_OF(source, struct selection, source);
}

static int selection_claim(struct mr_source *source, uint64_t *turn, struct mr_error *err)
{
    struct mr_source *inner = selection_of(source)->inner;
    return inner->ops->claim(inner, turn, err);
}

static ssize_t selection_read(struct mr_source *source, struct mr_batch *batch,
                              struct mr_error *err)
{
    struct selection *selection = selection_of(source);
    size_t kept = 0;
    while (kept == 0) {
        ssize_t count = selection->inner->ops->read(selection->inner, batch, err);
        if (count <= 0)
            return count;
        for (size_t i = 0; i < batch->count; i++) {
            int wanted = selection->selector->wants(selection->selector, &batch->records[i],
                                                    ++selection->seen, err);
            if (wanted < 0)
                return mr_batch_blame(batch, i, err);
            selection->records[kept] = batch->records[i];
            selection->inner_index[kept] = i;
            kept += (size_t)wanted;
        }
    }
    *batch = (struct mr_batch){selection->records, kept, .origin = source};
    return (ssize_t)kept;
}

static struct mr_position selection_locate(struct mr_source *source, size_t index)
{
    struct selection *selection = selection_of(source);
    return selection->inner->ops->locate(selection->inner, selection->inner_index[index]);
}

static uint64_t selection_offset(struct mr_source *source, size_t index)
{
    struct selection *selection = selection_of(source);
    return selection->inner->ops->offset(selection->inner, selection->inner_index[index]);
}

static void selection_cancel(struct mr_source *source)
{
    mr_source_cancel(selection_of(source)->inner);
}

static void selection_close(struct mr_source *source)
{
    struct selection *selection = selection_of(source);
    mr_source_close(selection->inner);
    selection->selector->free(selection->selector);
    free(selection);
}

static const struct mr_source_ops selection_ops = {selection_claim,
                                                   selection_read,
                                                   selection_close,
                                                   .cancel = selection_cancel,
                                                   .locate = selection_locate,
                                                   .offset = selection_offset};

struct mr_source *mr_select_open(struct mr_source *source, struct mr_selector *selector,
                                 struct mr_error *err)
{
    struct selection *selection = selector ? mr_alloc(1, sizeof *selection, err) : NULL;
    if (!selection) {
        mr_source_close(source);
        if (selector)
            selector->free(selector);
        return NULL;
    }
    selection->source =
        (struct mr_source){&selection_ops, source->size_bytes, .keys_only = source->keys_only};
    selection->inner = source;
    selection->selector = selector;
    return &selection->source;
}

struct listed {
    struct mr_selector selector;
    const char *rest;
    uint64_t first, last;
};

/* False if the list is malformed. After its end comes a range that holds no number. */
static bool next_range(struct listed *listed)
{
    uint64_t previous = listed->last;
    listed->first = listed->last = UINT64_MAX;
    if (*listed->rest == '\0')
        return true;
    char *end;
    bool has_number = isdigit((unsigned char)*listed->rest);
    listed->first = listed->last = strtoull(listed->rest, &end, 10);
    if (*end == '-')
        listed->last = isdigit((unsigned char)*++end) ? strtoull(end, &end, 10) : UINT64_MAX;
    listed->rest = end + (*end == ',');
    return has_number && (*end == ',' || *end == '\0') && previous < listed->first &&
           listed->first <= listed->last;
}

static int listed_wants(struct mr_selector *selector, const struct mr_record *record,
                        uint64_t number, struct mr_error *err)
{
    (void)record, (void)err;
    struct listed *listed = MR_CONTAINER_OF(selector, struct listed, selector);
    if (number > listed->last)
        next_range(listed);
    return number >= listed->first;
}

static void listed_free(struct mr_selector *selector)
{
    free(MR_CONTAINER_OF(selector, struct listed, selector));
}

struct mr_source *mr_select_listed(struct mr_source *source, const char *list, struct mr_error *err)
{
    struct listed start = {{listed_wants, listed_free}, list, 0, 0};
    for (struct listed trial = start; *trial.rest;) {
        if (!next_range(&trial)) {
            mr_error_set(err, MR_ERR_USAGE, "%s is not an ascending list such as 1-10,12,20-",
                         mr_quote(list, strlen(list)).text);
            return mr_select_open(source, NULL, err);
        }
    }
    struct listed *listed = mr_alloc(1, sizeof *listed, err);
    if (listed)
        *listed = start;
    return mr_select_open(source, listed ? &listed->selector : NULL, err);
}
