/* user_code.h - `exec:COMMAND` and `plugin:FILE.so` as mapper, combiner, reducer or partitioner.
 *
 * Every call takes the whole spec, such as "exec:./map.py". The spec, the config and the sink
 * behind a stage are borrowed. A stage passes on the last of its output when it is finished.
 */
#pragma once

#include "base/meter.h"
#include "record/key_coder.h"
#include "record/sink.h"
#include "record/source.h"
#include "spill/spill.h"

/* How records cross a command's pipe. */
enum mr_pipe_framing {
    MR_FRAMING_UNSET, /* text; but input that has no values is sent as bare lines */
    MR_FRAMING_TEXT,  /* key, separator, value, LF */
    MR_FRAMING_KEY,   /* a line is a key */
    MR_FRAMING_VALUE, /* a line is a value */
    MR_FRAMING_RAW,   /* key and value, each after a 4-byte big-endian length */
};

struct mr_user_config {          /* zero selects the default */
    const char *const *settings; /* NAME=VALUE; the last one for a name wins */
    size_t setting_count;

    enum mr_pipe_framing input_framing;
    enum mr_pipe_framing output_framing;
    const char *input_separator;
    const char *output_separator;
    uint64_t key_fields;         /* of the command's output */
    bool accepted_statuses[256]; /* besides 0 */
    const char *reporter_prefix;
    bool hadoop; /* Hadoop's quirks: a CR ends a line, a reducer without input has no output */

    /* The rest is for the command to fill in. */
    bool keys_only;         /* the input is lines or rows, which have no values */
    bool quoted_rows;       /* and is a table, so that a row may span lines */
    const char *input_file; /* if the task reads just one */
    uint64_t input_start;
    uint64_t input_bytes;
    size_t memory_bytes; /* for the records that a combiner or partitioner holds */
    unsigned threads;    /* among which a combiner divides that memory */
    struct mr_spill_config spill;
    struct mr_meter *meter;
};

/* Whether a spec names user code and not a built-in. */
bool mr_is_user_code(const char *spec);
/* Whether it is a plugin that can be loaded, and says that it is thread-safe. */
bool mr_user_code_is_threaded(const char *spec);

/* These stages serve one thread, and so have no clone, unless a plugin says that it may run on
 * several. A combiner groups by the bytes of the keys. */
struct mr_sink *mr_user_mapper_open(const char *spec, const struct mr_user_config *config,
                                    struct mr_sink *next, struct mr_error *err);
struct mr_sink *mr_user_combiner_open(const char *spec, const struct mr_user_config *config,
                                      struct mr_sink *next, struct mr_error *err);

/* Yields sorted records a batch at a time, as mr_source_next does, and points `starts` at one flag
 * a record that says whether it is the first of its group. */
struct mr_group_reader {
    ssize_t (*next)(void *context, struct mr_batch *batch, const bool **starts,
                    struct mr_error *err);
    void *context;
};

/* Reduces every group. `combining` picks a plugin's combine function in place of its reduce.
 * The caller finishes the sink. */
MR_MUST_CHECK int mr_user_reduce(const char *spec, const struct mr_user_config *config,
                                 bool combining, struct mr_group_reader groups,
                                 struct mr_sink *sink, struct mr_error *err);

/* Takes records, in their input order, with the part of each. */
struct mr_part_writer {
    int (*write)(void *context, const struct mr_batch *batch, const uint32_t *parts,
                 struct mr_error *err);
    void *context;
};

/* A command may answer long after it was asked, so this is a sink (for one thread) that calls the
 * writer when it knows. */
struct mr_sink *mr_user_partitioner_open(const char *spec, const struct mr_user_config *config,
                                         uint32_t part_count, struct mr_part_writer writer,
                                         struct mr_error *err);

/* The order that a plugin's encode_key defines. `path` may start with "plugin:". Of the config,
 * which may be NULL, only the settings and the meter are used. Release it with free(). */
struct mr_key_coder *mr_user_key_coder_new(const char *path, const struct mr_user_config *config,
                                           struct mr_error *err);
