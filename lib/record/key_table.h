/* key_table.h - a hash table from keys to a few 64-bit cells, within a budget. For one thread. */
#pragma once

#include "base/cpu.h"
#include "record/record.h"

struct mr_key_table;

/* The table starts small, and grows with its keys. */
struct mr_key_table *mr_key_table_new(size_t cell_count, size_t memory_bytes, struct mr_error *err);
void mr_key_table_free(struct mr_key_table *table); /* accepts NULL */

/* For each record of a batch. Cells stay in place until the next call. */
struct mr_found {
    int64_t *cells[MR_BATCH_RECORDS];
    bool fresh[MR_BATCH_RECORDS]; /* its key was not there, so its cells are zero; false past the
                                     count */
    size_t count;
    bool full; /* no key was added, and each fresh record has cells of its own, outside the table */
};

MR_MUST_CHECK int mr_key_table_find(struct mr_key_table *table, const struct mr_batch *batch,
                                    struct mr_found *found, struct mr_error *err);

size_t mr_key_table_count(const struct mr_key_table *table);
/* About how many keys like those that it holds would fill the budget. */
size_t mr_key_table_limit(const struct mr_key_table *table);

/* Lists up to MR_BATCH_RECORDS entries, in no order, and returns how many: 0 at the end. `cursor`
 * starts at 0. The keys have slack. */
size_t mr_key_table_list(struct mr_key_table *table, size_t *cursor, struct mr_slice *keys,
                         int64_t **cells);
void mr_key_table_clear(struct mr_key_table *table);
