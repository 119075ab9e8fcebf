/* map_kind.h - what one built-in mapper provides. Private to the mappers. */
#pragma once

#include "base/cpu.h"
#include "record/emitter.h"
#include "task/mapper.h"

/* `state` belongs to one thread. The emitter is flushed before the batch goes away. */
typedef int mr_map_function(void *state, const struct mr_batch *batch, struct mr_emitter *out,
                            struct mr_error *err);

/* What a mapper is given of a record that has a value. */
enum mr_map_input {
    MR_MAP_RECORD,
    MR_MAP_LINE, /* one key: the record as `kv` text shows it */
    MR_MAP_ROW,  /* the same, but with a tab even before an empty value */
};

struct mr_map_kind {
    const char *name;
    const char *usage; /* NULL if it takes no arguments */
    enum mr_map_input input;
    /* May be NULL. The config has no shape when a spec is only being checked. */
    void *(*open)(const char *arguments, const struct mr_mapper_config *config,
                  struct mr_error *err);
    mr_map_function *map;
    void (*close)(void *state);
};

extern const struct mr_map_kind mr_grep_mapper;
extern const struct mr_map_kind mr_fields_mapper;

MR_SIMD_DECLARE(int, mr_map_words,
                (const struct mr_batch *batch, struct mr_emitter *out, struct mr_error *err));

enum { MR_MAX_NGRAM_WORDS = 100 };
MR_SIMD_DECLARE(int, mr_map_ngrams,
                (size_t n, const struct mr_batch *batch, struct mr_emitter *out,
                 struct mr_error *err));

/* The keys from *index on that lie in memory as lines of one text, with a newline between each
 * two. Moves *index past them. Scanning that text costs less than starting afresh on each line. */
static inline struct mr_slice mr_batch_stretch(const struct mr_batch *batch, size_t *index)
{
    size_t i = *index;
    const uint8_t *start = batch->records[i].key.data;
    const uint8_t *end = start + batch->records[i].key.size;
    while (++i < batch->count && batch->records[i].key.data == end + 1 && *end == '\n')
        end += 1 + batch->records[i].key.size;
    *index = i;
    return (struct mr_slice){start, (size_t)(end - start)};
}
