/* reader.h - what a format supplies so that input.c can read it and split.c can split it. */
#pragma once

#include "format/input.h"
#include "format/table.h"

/* One open file, or piece of one. Only `open` and `claim` may change it, and `load` in turn. */
struct mr_file {
    const struct mr_descriptor *piece;
    const struct mr_input_config *config;
    const struct mr_reader_ops *ops;
    struct mr_stream *stream;
    const char *name;
    int fd;        /* for pread, or -1 */
    uint64_t size; /* of a regular file, when it was opened */
    uint64_t end;  /* of the piece; UINT64_MAX for the end of the stream */
    struct mr_shape shape;
    double expansion; /* a guess at what decompressing its blocks multiplies it by, or 0 */

    /* Text. */
    struct mr_table_head *head;       /* NULL except in the file that gave the shape */
    struct mr_buffer passed_preamble; /* of any other file */
    struct mr_dialect dialect;
    uint8_t terminator;

    uint64_t offset;        /* where the next turn starts */
    uint64_t rows;          /* how many come before it */
    bool rows_known;        /* otherwise they are counted only when an error needs them */
    bool past_limit;        /* a scan has met a length that is */
    struct mr_buffer carry; /* read from the stream, and not yet in a turn */
    void *state;            /* the format's own */
    size_t users;           /* private to input.c */
};

/* One handle's claim on a file. Only the buffers and the coder outlast a turn. */
struct mr_turn {
    struct mr_file *file;
    size_t turn_bytes;
    struct mr_buffer bytes;
    uint64_t offset;      /* in the file, of the start of `bytes` */
    uint64_t rows;        /* before the turn, if the file knows them */
    struct mr_slice rest; /* whole records, not yet read */

    struct mr_buffer scratch; /* for records that are not a part of `bytes` */
    struct mr_coder *coder;
    enum mr_codec codec;
    struct mr_slice block;  /* what is left of a decoded block */
    uint64_t start, end;    /* of a range that is read outside the lock */
    uint64_t range;         /* its number in the file */
    uint64_t block_records; /* that `block` should still hold */
    size_t tail;            /* where in `bytes` an unfinished record starts */
    void *state;            /* a format's own, which outlasts the turn */
    void (*free_state)(void *state);

    struct mr_record records[MR_BATCH_RECORDS];
    const uint8_t *starts[MR_BATCH_RECORDS]; /* of each in `bytes`, where its key is elsewhere */
    bool has_starts;
    uint64_t batch_row; /* records before the batch, for a format that counts as it reads */
};

struct mr_reader_ops {
    /* Whether a file that starts so, with up to MR_DETECT_BYTES shown, is in this format. */
    bool (*detect)(struct mr_slice ahead);
    /* Reads what stands before the records and fills in the shape. `first` is the earlier file
     * that gave the shape, or NULL. The stream is at the file's start, even for a piece. */
    int (*open)(struct mr_file *file, const struct mr_file *first, struct mr_error *err);
    /* Under the input's lock, so it should do little: 1, or 0 at the end of the file. */
    int (*claim)(struct mr_file *file, struct mr_turn *turn, struct mr_error *err);
    /* Fills turn->records: their count, or 0 at the end of the turn. */
    ssize_t (*read)(struct mr_turn *turn, struct mr_error *err);
    /* The row of a record of the latest batch, from 1; 0 if it is unknown. */
    uint64_t (*row)(const struct mr_turn *turn, size_t index);

    /* The rest may be NULL. */

    /* Follows at once on the claim of a range, outside the lock. */
    int (*load)(struct mr_turn *turn, struct mr_error *err);
    /* In place of mr_stream_open, for a file that is said to be in this format. */
    struct mr_stream *(*open_stream)(const char *path, const struct mr_stream_config *config,
                                     struct mr_error *err);
    /* Sets turn->rest to whole records within turn->bytes, which come from `turn->offset`. */
    void (*probe)(struct mr_turn *turn);
    /* In place of `probe`: fills turn->records from a block that starts between turn->offset and
     * `end` in `fd`, and returns their count. */
    ssize_t (*probe_blocks)(struct mr_turn *turn, int fd, const char *name, uint64_t end,
                            struct mr_error *err);
    /* Moves file->offset to the first boundary that is `bytes` or more ahead, or `records` ahead.
     * One of them is 0. Returns 1, or 0 if it was at the end. */
    int (*advance)(struct mr_file *file, uint64_t bytes, uint64_t records, struct mr_error *err);
    void (*close)(struct mr_file *file); /* if NULL, `state` is freed */
};

enum { MR_DETECT_BYTES = 512 };

static inline bool mr_piece_is_stdin(const struct mr_descriptor *piece)
{
    return piece->whole && strcmp(piece->path, "-") == 0;
}

/* Only standard input: a data file must not be able to have other files read in its place. */
static inline bool mr_may_hold_splits(const struct mr_descriptor *piece,
                                      const struct mr_input_config *config)
{
    return config->follow_splits && mr_piece_is_stdin(piece);
}

/* It decompresses on one thread until a file takes it over. */
struct mr_stream *mr_piece_open_stream(const struct mr_descriptor *piece,
                                       const struct mr_input_config *config, struct mr_error *err);
/* Finds the format and reads what stands before the records. Takes over the piece's stream, even on
 * failure, or opens it if that is NULL. */
struct mr_file *mr_file_open(const struct mr_descriptor *piece, struct mr_stream *stream,
                             const struct mr_input_config *config, const struct mr_file *first,
                             struct mr_error *err);
void mr_file_close(struct mr_file *file); /* accepts NULL */
/* Moves to the start of the piece, unless the file is read whole. */
MR_MUST_CHECK int mr_file_enter_piece(struct mr_file *file, struct mr_error *err);
/* Appends up to `size` bytes of the piece, growing the buffer only as they come. */
MR_MUST_CHECK ssize_t mr_file_read(struct mr_file *file, struct mr_buffer *to, size_t size,
                                   struct mr_error *err);
/* Fails unless both name the same reducer's partial states, or both are NULL for plain values. */
MR_MUST_CHECK int mr_file_check_states(const struct mr_file *file, const char *these,
                                       const char *earlier, struct mr_error *err);
int mr_file_record_too_long(const struct mr_file *file, uint64_t offset, struct mr_error *err);

/* For formats whose records follow each other with no blocks. A scan looks at the next bytes of
 * the file, adds the records that end there to file->rows, stopping if that reaches a `row_limit`
 * that is not 0, and returns the offset just past the last of them, or 0. */
struct mr_framing {
    size_t (*scan)(struct mr_file *file, struct mr_slice bytes, uint64_t row_limit);
    /* The file ends inside the record that ends `turn->bytes`: complete it, or fail. */
    int (*finish)(struct mr_file *file, struct mr_turn *turn, struct mr_error *err);
};
int mr_framed_claim(const struct mr_framing *framing, struct mr_file *file, struct mr_turn *turn,
                    struct mr_error *err);
int mr_framed_advance(const struct mr_framing *framing, struct mr_file *file, uint64_t bytes,
                      uint64_t records, struct mr_error *err);

/* Gives the turn a coder for this codec. */
MR_MUST_CHECK int mr_turn_use_codec(struct mr_turn *turn, enum mr_codec codec,
                                    struct mr_error *err);

static inline const uint8_t *mr_turn_record_start(const struct mr_turn *turn, size_t index)
{
    return turn->has_starts ? turn->starts[index] : turn->records[index].key.data;
}
