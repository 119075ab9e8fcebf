/* translation.h - what the steps of a translation share. Private to this folder.
 *
 * The first refusal is latched, and the steps after it run on harmlessly.
 */
#pragma once

#include <string.h>

#include "streaming/paths.h"
#include "streaming/streaming.h"

/* What a program's output is to Hadoop, and so how it is passed on. */
enum mr_payload {
    MR_PAYLOAD_TEXT,
    MR_PAYLOAD_KEYS,    /* Text and NullWritable */
    MR_PAYLOAD_BYTES,   /* BytesWritable twice */
    MR_PAYLOAD_OFFSETS, /* LongWritable and Text, from a text file with no mapper */
    MR_PAYLOAD_STORED,  /* whatever a SequenceFile holds, with no mapper */
};

struct mr_translation {
    struct mr_streaming_job *job;
    struct mr_words *command;
    struct mr_words scratch; /* strings that live as long as this does */
    struct mr_error *err;
    bool failed;

    uint64_t reducers;
    bool reads_seq, has_mapper;
    bool sends_keys; /* to the mapper, unless a property says otherwise */
    enum mr_subdirectories subdirectories;
    enum mr_payload payload; /* after the steps translated so far */
};

void mr_translation_refuse(struct mr_translation *t, const char *format, ...) MR_PRINTF(2, 3);
#define mr_translation_add(t, ...) mr_words_add((t)->command, __VA_ARGS__)

const char *mr_translation_text(struct mr_translation *t, const char *name, const char *otherwise);
uint64_t mr_translation_count(struct mr_translation *t, const char *name, uint64_t otherwise);
bool mr_translation_flag(struct mr_translation *t, const char *name, bool otherwise);
/* Whether `given` is Hadoop's class of this simple name, with or without its package. */
bool mr_is_hadoop_class(const char *given, const char *simple_name);
/* The value of stream.STAGE.DIRECTION, or of -io, as the name of one of mr-map's framings. */
const char *mr_translation_framing(struct mr_translation *t, const char *property);

/* The steps, in their order. */
void mr_translate_input(struct mr_translation *t);
void mr_translate_mapper(struct mr_translation *t);
void mr_translate_shuffle(struct mr_translation *t, const struct mr_words *inputs);
void mr_translate_reducer(struct mr_translation *t);
void mr_translate_output(struct mr_translation *t);
void mr_translate_surroundings(struct mr_translation *t);

/* Whether a mapper or reducer is none, or Hadoop's class for that. */
static inline bool mr_is_identity(const char *program)
{
    return !program || mr_is_hadoop_class(program, "IdentityMapper") ||
           mr_is_hadoop_class(program, "IdentityReducer");
}

static inline bool mr_is_aggregate(const char *program)
{
    return program && (strcmp(program, "aggregate") == 0 ||
                       mr_is_hadoop_class(program, "ValueAggregatorReducer") ||
                       mr_is_hadoop_class(program, "ValueAggregatorCombiner"));
}
