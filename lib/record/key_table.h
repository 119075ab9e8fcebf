/* key_table.h - a hash table from keys to a few 64-bit cells, within a budget. For one thread. */
#pragma once

#include "base/cpu.h"
#include "record/record.h"

struct mr_key_table;

/* The table starts small, and grows with its keys. */
struct mr_key_table *mr_key_table_new(size_t cell_count, size_t memory_bytes, struct mr_error *err);
void mr_key_table_free(struct mr_key_table *table); /* accepts NULL */

/* Points cells[i] at those of record i's key, which are zero if fresh[i] says that it was not
 * there. They stay in place until the next call. Returns 1, or -1; or 0 if the table is full, in
 * which case no key was added and each fresh record has cells of its own, outside the table. */
MR_MUST_CHECK int mr_key_table_find(struct mr_key_table *table, const struct mr_batch *batch,
                                    int64_t **cells, bool *fresh, struct mr_error *err);

size_t mr_key_table_count(const struct mr_key_table *table);
/* About how many keys like those that it holds would fill the budget. */
size_t mr_key_table_limit(const struct mr_key_table *table);

/* Lists up to MR_BATCH_RECORDS entries, in no order, and returns how many: 0 at the end. `cursor`
 * starts at 0. The keys have slack. */
size_t mr_key_table_list(struct mr_key_table *table, size_t *cursor, struct mr_slice *keys,
                         int64_t **cells);
void mr_key_table_clear(struct mr_key_table *table);
