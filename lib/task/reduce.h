/* reduce.h - run a built-in reducer over sorted groups. */
#pragma once

#include "task/reducer.h"
#include "task/user_code.h"

/* Writes one record whose value comes in pieces. */
typedef int mr_piece_writer(struct mr_sink *sink, struct mr_slice key, struct mr_slice piece,
                            bool first, bool last, struct mr_error *err);

struct mr_reduce_config {
    const struct mr_reducer *reducer;
    bool partial_input;    /* the values are the reducer's partial states */
    bool combining;        /* write partial states, not results */
    size_t key_fields;     /* a result's key is cut after this many fields; 0 keeps all of it */
    uint8_t key_separator; /* between those fields */
    mr_piece_writer *write_piece; /* NULL if the sink takes only whole records */
    size_t memory_bytes;
    struct mr_spill_config spill;
};

/* The caller finishes the sink. */
MR_MUST_CHECK int mr_reduce(const struct mr_reduce_config *config, struct mr_group_reader groups,
                            struct mr_sink *sink, struct mr_error *err);
