/* Records wait in pages, chained by part. When the pages run out, all are spilled, part after part
 * and with an index. At the end each part is read back from every spill and then from memory. */
#include "format/parts.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/memory.h"

#include "format/formats.h"
#include "record/encoding.h"
#include "spill/spill.h"

enum { MIN_PAGE_BYTES = 256, MAX_PAGE_BYTES = 64 * 1024 };

struct page {
    struct page *next;
    uint8_t *end, *limit;
    uint8_t bytes[];
};

struct chain {
    struct page *first, *last;
};

struct mr_parts {
    struct mr_output_config config;
    const char *directory;
    struct mr_sink *file; /* if there is no directory */
    struct chain *chains;
    uint8_t *pool;
    size_t pool_bytes, pool_used, page_bytes;

    struct mr_spill_config spill_config;
    struct mr_spill_file *spill;
    struct mr_spiller *spiller;
    struct mr_buffer indexes; /* where each spill's index is, as uint64_t */
    struct mr_buffer scratch;
};

struct mr_sink *mr_part_file_open(const struct mr_output_config *config, const char *directory,
                                  uint64_t part, struct mr_error *err)
{
    static const char *const suffixes[] = {
        [MR_CODEC_ZLIB] = ".deflate", [MR_CODEC_ZSTD] = ".zst",  [MR_CODEC_LZ4] = ".lz4",
        [MR_CODEC_GZIP] = ".gz",      [MR_CODEC_BZIP2] = ".bz2", [MR_CODEC_LZ4_FRAME] = ".lz4"};
    bool has_suffix = !mr_formats[config->shape.format].binary &&
                      config->codec < MR_COUNT_OF(suffixes) && suffixes[config->codec];
    if (mkdir(directory, 0777) < 0 && errno != EEXIST) {
        mr_error_set_errno(err, "%s: cannot make the directory", directory);
        return NULL;
    }
    struct mr_output_config own = *config;
    char *path = mr_format(err, "%s/part-%05" PRIu64 "%s", directory, part,
                           has_suffix ? suffixes[config->codec] : "");
    own.path = path;
    own.parts = 0;
    struct mr_sink *sink = path ? mr_output_open(&own, err) : NULL;
    free(path);
    return sink;
}

static struct mr_slice page_slice(const struct page *page)
{
    return (struct mr_slice){page->bytes, (size_t)(page->end - page->bytes)};
}

/* Also writes `extra` as the last of the part `extra_part`. */
static int spill_all(struct mr_parts *parts, struct mr_slice extra, uint32_t extra_part,
                     struct mr_error *err)
{
    uint32_t count = parts->config.parts;
    if (!parts->spill && !(parts->spill = mr_spill_open(&parts->spill_config, 0, err)))
        return -1;
    uint64_t *offsets = mr_alloc((size_t)count + 1, sizeof *offsets, err);
    int result = offsets ? 0 : -1;
    for (uint32_t part = 0; result == 0 && part < count; part++) {
        offsets[part] = mr_spill_size(parts->spill);
        for (struct page *page = parts->chains[part].first; result == 0 && page; page = page->next)
            result = mr_spill_gather(parts->spill, parts->spiller,
                                     (struct mr_slice[]){page_slice(page)}, 1, err);
        if (result == 0 && part == extra_part && extra.size > 0)
            result = mr_spill_append(parts->spill, parts->spiller, extra, err);
        parts->chains[part] = (struct chain){0};
    }
    uint64_t index = mr_spill_size(parts->spill);
    if (result == 0 && (result = mr_spill_flush(parts->spill, parts->spiller, err)) == 0) {
        offsets[count] = index;
        result = mr_spill_append_index(parts->spill, offsets, (size_t)count + 1, err);
    }
    free(offsets);
    parts->pool_used = 0;
    return result < 0 ? -1 : mr_buffer_append(&parts->indexes, &index, sizeof index, err);
}

/* Starts a page for a record of up to `size` bytes. A record too long for any is spilled: 1. */
static int add_page(struct mr_parts *parts, const struct mr_record *record, size_t size,
                    uint32_t part, struct mr_error *err)
{
    size_t page_bytes =
        mr_round_up(mr_max(sizeof(struct page) + size + MR_SLACK, parts->page_bytes), 8);
    if (page_bytes > parts->pool_bytes) {
        parts->scratch.size = 0;
        if (mr_buffer_reserve(&parts->scratch, size, err) < 0)
            return -1;
        uint8_t *start = parts->scratch.data;
        uint8_t *end = mr_record_put(start, *record);
        return spill_all(parts, (struct mr_slice){start, (size_t)(end - start)}, part, err) < 0 ? -1
                                                                                                : 1;
    }
    if (page_bytes > parts->pool_bytes - parts->pool_used &&
        spill_all(parts, MR_EMPTY_SLICE, 0, err) < 0)
        return -1;
    struct page *page = (struct page *)(void *)(parts->pool + parts->pool_used);
    parts->pool_used += page_bytes;
    *page = (struct page){NULL, page->bytes, parts->pool + parts->pool_used - MR_SLACK};
    struct chain *chain = &parts->chains[part];
    *(chain->last ? &chain->last->next : &chain->first) = page;
    chain->last = page;
    return 0;
}

int mr_parts_write(struct mr_parts *parts, const struct mr_batch *batch, const uint32_t *part_of,
                   struct mr_error *err)
{
    if (parts->file && parts->config.parts == 1)
        return mr_sink_write(parts->file, batch, err);
    for (size_t i = 0; i < batch->count; i++) {
        const struct mr_record *record = &batch->records[i];
        size_t size = record->key.size + record->value.size + MR_RECORD_SIZES_BYTES;
        struct page *page = parts->chains[part_of[i]].last;
        if (MR_UNLIKELY(!page || size > (size_t)(page->limit - page->end))) {
            int spilled = add_page(parts, record, size, part_of[i], err);
            if (spilled < 0)
                return -1;
            if (spilled)
                continue;
            page = parts->chains[part_of[i]].last;
        }
        page->end = mr_record_put(page->end, *record);
    }
    return 0;
}

static int replay(struct mr_slice encoded, struct mr_sink *sink, struct mr_error *err)
{
    struct mr_record records[MR_BATCH_RECORDS];
    for (const uint8_t *at = encoded.data, *end = at + encoded.size; at && at < end;) {
        struct mr_batch batch = {records, 0, NULL};
        while (batch.count < MR_BATCH_RECORDS && at && at < end)
            at = mr_record_get(at, end, &records[batch.count++]);
        if (mr_sink_write(sink, &batch, err) < 0)
            return -1;
    }
    return 0;
}

static int write_part(struct mr_parts *parts, uint32_t part, struct mr_sink *sink,
                      struct mr_error *err)
{
    for (size_t at = 0; at < parts->indexes.size; at += sizeof(uint64_t)) {
        uint64_t index, frames[2];
        memcpy(&index, parts->indexes.data + at, sizeof index);
        if (mr_spill_read_index(parts->spill, index, part, frames, err) < 0)
            return -1;
        while (frames[0] < frames[1]) {
            parts->scratch.size = 0;
            if (mr_spill_read(parts->spill, parts->spiller, &frames[0], &parts->scratch, err) < 0 ||
                replay(mr_buffer_slice(&parts->scratch), sink, err) < 0)
                return -1;
        }
        if (frames[0] != frames[1])
            return mr_spill_damaged(parts->spill, err);
    }
    for (const struct page *page = parts->chains[part].first; page; page = page->next)
        if (replay(page_slice(page), sink, err) < 0)
            return -1;
    return 0;
}

int mr_parts_finish(struct mr_parts *parts, struct mr_error *err)
{
    for (uint32_t part = 0; part < parts->config.parts; part++) {
        struct mr_sink *sink = parts->file
                                   ? parts->file
                                   : mr_part_file_open(&parts->config, parts->directory, part, err);
        int result = sink ? write_part(parts, part, sink, err) : -1;
        bool more = parts->file && part + 1 < parts->config.parts;
        if (result == 0)
            result = more ? mr_output_next_part(sink, err) : mr_sink_finish(sink, err);
        if (!parts->file)
            mr_sink_close(sink);
        if (result < 0)
            return -1;
        mr_meter_pulse(parts->config.meter);
    }
    return 0;
}

struct mr_parts *mr_parts_open(const struct mr_output_config *config, const char *directory,
                               struct mr_error *err)
{
    if (!directory && config->shape.format != MR_FORMAT_REC) {
        mr_error_set(err, MR_ERR_USAGE,
                     "only a record file can hold parts; use --to rec, or --dir");
        return NULL;
    }
    struct mr_parts *parts = mr_alloc(1, sizeof *parts, err);
    if (!parts)
        return NULL;
    size_t memory = mr_max(config->memory_bytes, 2 * MR_MIB);
    *parts = (struct mr_parts){*config, directory,
                               .spill_config = {config->temp, .meter = config->meter}};
    parts->config.memory_bytes = mr_min(memory / 4, 16 * MR_MIB);
    parts->pool_bytes = memory - memory / 4;
    parts->page_bytes =
        mr_clamp(parts->pool_bytes / 4 / config->parts, MIN_PAGE_BYTES, MAX_PAGE_BYTES);
    if (!(parts->chains = mr_alloc(config->parts, sizeof *parts->chains, err)) ||
        !(parts->pool = mr_pages_map(parts->pool_bytes, err)) ||
        !(parts->spiller = mr_spiller_new(err)) ||
        (!directory && !(parts->file = mr_output_open(&parts->config, err)))) {
        mr_parts_close(parts);
        return NULL;
    }
    return parts;
}

void mr_parts_close(struct mr_parts *parts)
{
    if (!parts)
        return;
    mr_sink_close(parts->file);
    mr_spill_close(parts->spill);
    mr_spiller_free(parts->spiller);
    mr_buffer_free(&parts->indexes);
    mr_buffer_free(&parts->scratch);
    mr_pages_unmap(parts->pool, parts->pool_bytes);
    free(parts->chains);
    free(parts);
}
