/* mapper.h - the built-in mappers, as a stage in front of a sink. */
#pragma once

#include "record/shape.h"
#include "record/sink.h"

struct mr_mapper_config {
    const char *spec;             /* such as "words" or "fields:3:4" */
    const struct mr_shape *shape; /* of the input */
    uint8_t separator;            /* of fields, from -t; 0 leaves it to the shape */
    bool zero_terminated;         /* -z, so that a line may hold newlines */
    bool offsets;                 /* a line is a value, with its byte offset as key */
};

/* Refuses an unknown name or wrong arguments. */
MR_MUST_CHECK int mr_mapper_check(const char *spec, struct mr_error *err);

/* The columns that a checked spec names, for finding a header. Release the array with free(). */
const char **mr_mapper_column_names(const char *spec, size_t *count, struct mr_error *err);

/* The config is copied; what it points to is borrowed. */
struct mr_sink *mr_mapper_open(const struct mr_mapper_config *config, struct mr_sink *next,
                               struct mr_error *err);
