/* mapper.c - the table of built-in mappers, the simplest of them, and the stage that runs one. */
#include "task/mapper.h"

#include "base/memory.h"
#include "base/units.h"
#include "record/source.h"
#include "record/stage.h"
#include "task/map_kind.h"
#include "task/spec.h"

struct mapper {
    struct mr_stage stage;
    struct mr_mapper_config config;
    const struct mr_map_kind *kind;
    void *state;
    struct mr_buffer text; /* for the records that the mapper is given in place of the input's */
};

static int map_words(void *state, const struct mr_batch *batch, struct mr_emitter *out,
                     struct mr_error *err)
{
    (void)state;
    return MR_SIMD_CALL(mr_map_words)(batch, out, err);
}

static void *open_ngrams(const char *arguments, const struct mr_mapper_config *config,
                         struct mr_error *err)
{
    (void)config;
    uint64_t count;
    if (mr_parse_count(arguments, &count, err) < 0 || count == 0 || count > MR_MAX_NGRAM_WORDS) {
        mr_error_set(err, MR_ERR_USAGE, "ngrams: N must be from 1 to %d", MR_MAX_NGRAM_WORDS);
        return NULL;
    }
    size_t *n = mr_alloc(1, sizeof *n, err);
    if (n)
        *n = count;
    return n;
}

static int map_ngrams(void *state, const struct mr_batch *batch, struct mr_emitter *out,
                      struct mr_error *err)
{
    return MR_SIMD_CALL(mr_map_ngrams)(*(size_t *)state, batch, out, err);
}

static int map_lines(void *state, const struct mr_batch *batch, struct mr_emitter *out,
                     struct mr_error *err)
{
    (void)state;
    for (size_t i = 0; i < batch->count; i++)
        if (mr_emit(out, batch->records[i].key, MR_ONE_SLICE, err) < 0)
            return -1;
    return 0;
}

static int map_identity(void *state, const struct mr_batch *batch, struct mr_emitter *out,
                        struct mr_error *err)
{
    (void)state;
    return mr_sink_write(out->sink, batch, err);
}

static int map_swap(void *state, const struct mr_batch *batch, struct mr_emitter *out,
                    struct mr_error *err)
{
    (void)state;
    for (size_t i = 0; i < batch->count; i++)
        if (mr_emit(out, batch->records[i].value, batch->records[i].key, err) < 0)
            return -1;
    return 0;
}

static const struct mr_map_kind *const kinds[] = {
    &(const struct mr_map_kind){"words", .input = MR_MAP_LINE, .map = map_words},
    &(const struct mr_map_kind){"lines", .input = MR_MAP_LINE, .map = map_lines},
    &(const struct mr_map_kind){"ngrams", "ngrams:N", MR_MAP_LINE, open_ngrams, map_ngrams, free},
    &mr_grep_mapper,
    &mr_fields_mapper,
    &(const struct mr_map_kind){"identity", .map = map_identity},
    &(const struct mr_map_kind){"swap", .map = map_swap},
};

static const struct mr_map_kind *find_kind(const char *spec, const char **arguments)
{
    if (strncmp(spec, "grep.", strlen("grep.")) == 0) {
        const char *colon = strchr(spec, ':');
        *arguments = colon ? colon + 1 : NULL;
        return &mr_grep_mapper;
    }
    for (size_t i = 0; i < MR_COUNT_OF(kinds); i++)
        if (mr_spec_is(spec, kinds[i]->name, arguments))
            return kinds[i];
    return NULL;
}

static int open_kind(struct mapper *m, struct mr_error *err)
{
    const char *spec = m->config.spec;
    const char *arguments;
    const struct mr_map_kind *kind = m->kind = find_kind(spec, &arguments);
    if (!kind)
        return mr_fail(err, MR_ERR_USAGE,
                       "unknown mapper %s; use words, lines, ngrams:N, grep:REGEX, "
                       "fields:KEYS[:VALUES], identity, swap, exec:COMMAND or plugin:FILE",
                       mr_quote(spec, strlen(spec)).text);
    if (!kind->usage)
        return arguments
                   ? mr_fail(err, MR_ERR_USAGE, "the mapper %s takes no arguments", kind->name)
                   : 0;
    if (!arguments || !*arguments)
        return mr_fail(err, MR_ERR_USAGE, "the mapper %s needs arguments: %s", kind->name,
                       kind->usage);
    m->state = kind->open(arguments, &m->config, err);
    return m->state ? 0 : -1;
}

int mr_mapper_check(const char *spec, struct mr_error *err)
{
    struct mapper m = {.config.spec = spec};
    if (open_kind(&m, err) < 0)
        return -1;
    if (m.state)
        m.kind->close(m.state);
    return 0;
}

static int join_values_to_keys(struct mapper *m, const struct mr_batch *batch,
                               struct mr_record *lines, struct mr_error *err)
{
    size_t size = 0;
    for (size_t i = 0; i < batch->count; i++)
        size += batch->records[i].key.size + batch->records[i].value.size + 2;
    if (mr_buffer_reserve(&m->text, size, err) < 0)
        return -1;
    uint8_t *at = m->text.data;
    for (size_t i = 0; i < batch->count; i++) {
        const struct mr_record *record = &batch->records[i];
        const uint8_t *start = at;
        at = mempcpy(at, record->key.data, record->key.size);
        if (record->value.size || m->kind->input == MR_MAP_ROW)
            *at++ = '\t';
        at = mempcpy(at, record->value.data, record->value.size);
        lines[i] = (struct mr_record){{start, (size_t)(at - start)}, MR_EMPTY_SLICE};
        *at++ = '\n';
    }
    return 0;
}

static int key_by_offsets(struct mapper *m, const struct mr_batch *batch, struct mr_record *records,
                          struct mr_error *err)
{
    enum { OFFSET_DIGITS = 20 };
    if (mr_buffer_reserve(&m->text, batch->count * OFFSET_DIGITS, err) < 0)
        return -1;
    uint8_t *at = m->text.data;
    for (size_t i = 0; i < batch->count; i++) {
        struct mr_slice line = batch->records[i].key;
        const uint8_t *start = at;
        at = mr_put_decimal(at, batch->origin->ops->offset(batch->origin, i));
        records[i] = (struct mr_record){{start, (size_t)(at - start)}, line};
    }
    return 0;
}

static struct mapper *mapper_of(struct mr_sink *sink)
{
    return MR_CONTAINER_OF(sink, struct mapper, stage.sink);
}

static int mapper_write(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct mapper *m = mapper_of(sink);
    struct mr_record records[MR_BATCH_RECORDS];
    struct mr_batch input = {batch->records, batch->count, .origin = batch->origin};
    if (m->kind->input == MR_MAP_RECORD && m->config.offsets) {
        input.records = records;
        if (key_by_offsets(m, batch, records, err) < 0)
            return -1;
    } else if (m->kind->input != MR_MAP_RECORD && mr_format_has_values(m->config.shape->format)) {
        input.records = records;
        if (join_values_to_keys(m, batch, records, err) < 0)
            return -1;
    }
    if (m->kind->map(m->state, &input, &m->stage.out, err) < 0)
        return -1;
    return mr_emitter_flush(&m->stage.out, err);
}

static void mapper_close(struct mr_sink *sink)
{
    struct mapper *m = mapper_of(sink);
    if (m->state)
        m->kind->close(m->state);
    mr_stage_release(&m->stage);
    mr_buffer_free(&m->text);
    free(m);
}

static struct mr_sink *open_like(struct mr_sink *sink, struct mr_sink *next, struct mr_error *err)
{
    return mr_mapper_open(&mapper_of(sink)->config, next, err);
}

static struct mr_sink *mapper_clone(struct mr_sink *sink, struct mr_error *err)
{
    return mr_stage_clone(sink, open_like, err);
}

struct mr_sink *mr_mapper_open(const struct mr_mapper_config *config, struct mr_sink *next,
                               struct mr_error *err)
{
    struct mapper *m = mr_alloc(1, sizeof *m, err);
    if (!m)
        return NULL;
    mr_stage_init(&m->stage,
                  (struct mr_sink_ops){.write = mapper_write,
                                       .finish = mr_stage_finish,
                                       .close = mapper_close,
                                       .clone = mapper_clone},
                  next);
    m->config = *config;
    if (open_kind(m, err) == 0)
        return &m->stage.sink;
    mapper_close(&m->stage.sink);
    return NULL;
}
