#include "base/memory.h"
#include "sort/sorter.h"

struct mr_sort_reader *mr_sort_readers_open(const struct mr_sorter *sorter, unsigned count,
                                            struct mr_error *err)
{
    const struct mr_order *order = sorter->config->order;
    struct mr_source *source = sorter->source;
    struct mr_sort_reader *readers = mr_alloc(count, sizeof *readers, err);
    for (unsigned i = 0; readers && i < count; i++) {
        if (!(readers[i].source = i == 0 ? source : source->ops->clone(source, err)) ||
            (order->coded && !(readers[i].encoder = mr_encoder_new(order, err)))) {
            mr_sort_readers_close(readers, count);
            return NULL;
        }
    }
    return readers;
}

void mr_sort_readers_close(struct mr_sort_reader *readers, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        if (i > 0)
            mr_source_close(readers[i].source);
        mr_encoder_free(readers[i].encoder);
    }
    free(readers);
}
