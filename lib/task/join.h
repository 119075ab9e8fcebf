/* join.h - merge join of two sorted sources. */
#pragma once

#include "key/order.h"
#include "record/shape.h"
#include "record/sink.h"
#include "record/source.h"
#include "spill/spill.h"

enum mr_join_kind {
    MR_JOIN_INNER,
    MR_JOIN_LEFT,
    MR_JOIN_RIGHT,
    MR_JOIN_FULL,
    MR_JOIN_ANTI, /* the left records that have no match, unchanged */
};

struct mr_join_side {
    struct mr_source *source;
    const struct mr_order *order; /* records match if they tie; both sides' codes must compare */
    struct mr_dialect dialect;    /* how its keys divide into fields */
    struct mr_slice header;       /* the row that names them, or empty */
    const size_t *columns;        /* the fields that are joined on, from 0 */
    size_t column_count;          /* 0 stands for the whole key */
};

struct mr_join_config {
    enum mr_join_kind kind;
    struct mr_join_side left;
    struct mr_join_side right;
    bool has_values;     /* records, not rows */
    const char *missing; /* stands in for each value or field of an absent side */
    size_t memory_bytes; /* most of it for the right side of one group */
    unsigned threads;
    struct mr_spill_config spill;
    struct mr_meter *meter;
};

/* How many of `threads` a join can use with this much memory. */
unsigned mr_join_threads(unsigned threads, size_t memory_bytes);

/* Appends the header of a joined table, with its ending; or nothing, if neither side has one. */
MR_MUST_CHECK int mr_join_header(const struct mr_join_config *config, struct mr_buffer *header,
                                 struct mr_error *err);

/* For more than one thread the sources and the sink must have clones. A pair's key is the left key
 * and then the right one's other fields; its value is the two values with a tab between. Both
 * sources are read to their ends, and their order is checked. The caller finishes the sink. */
MR_MUST_CHECK int mr_join(const struct mr_join_config *config, struct mr_sink *sink,
                          struct mr_error *err);
