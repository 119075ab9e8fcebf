/* Copy the pieces into files, as the records come. */
#include "format/part_files.h"
#include "format/split.h"

struct dealer {
    const struct mr_split_config *config;
    const struct mr_output_config *output;
    const char *directory;
    struct mr_sink *sink; /* of the part being filled, or NULL */
    uint64_t parts;       /* opened so far */
    uint64_t limit, used; /* of that part, in records or in bytes */
    size_t framing_bytes; /* that a record takes besides its key and value */
};

static int close_part(struct dealer *dealer, struct mr_error *err)
{
    int result = dealer->sink ? mr_sink_finish(dealer->sink, err) : 0;
    mr_sink_close(dealer->sink);
    dealer->sink = NULL;
    return result;
}

static int next_part(struct dealer *dealer, struct mr_error *err)
{
    if (close_part(dealer, err) < 0)
        return -1;
    dealer->sink = mr_part_file_open(dealer->output, dealer->directory, dealer->parts++, err);
    dealer->used = 0;
    if (dealer->parts == dealer->config->count)
        dealer->limit = UINT64_MAX;
    return dealer->sink ? 0 : -1;
}

static int deal(struct dealer *dealer, const struct mr_batch *batch, struct mr_error *err)
{
    for (size_t at = 0; at < batch->count;) {
        if (dealer->used >= dealer->limit && next_part(dealer, err) < 0)
            return -1;
        struct mr_batch run = {batch->records + at, 0, .origin = at == 0 ? batch->origin : NULL};
        for (; at < batch->count && dealer->used < dealer->limit; at++, run.count++) {
            const struct mr_record *record = &batch->records[at];
            dealer->used += dealer->config->records
                                ? 1
                                : record->key.size + record->value.size + dealer->framing_bytes;
        }
        if (mr_sink_write(dealer->sink, &run, err) < 0)
            return -1;
    }
    return 0;
}

int mr_split_write(struct mr_source *source, const struct mr_split_config *config,
                   const struct mr_output_config *output, const char *directory,
                   struct mr_error *err)
{
    enum mr_format format = output->shape.format;
    struct dealer dealer = {config, output, directory, .limit = config->records + config->bytes};
    dealer.framing_bytes = (size_t)(format != MR_FORMAT_FIXED) + mr_format_has_values(format);
    if (config->count)
        dealer.limit = mr_split_share_bytes(source->size_bytes, config->count);

    struct mr_batch batch;
    ssize_t more = next_part(&dealer, err) < 0 ? -1 : 1;
    while (more > 0 && (more = mr_source_next(source, &batch, err)) > 0)
        if (deal(&dealer, &batch, err) < 0)
            more = -1;
    while (more == 0 && dealer.parts < config->count)
        more = next_part(&dealer, err);
    if (more == 0)
        return close_part(&dealer, err);
    mr_sink_close(dealer.sink);
    return -1;
}
