/* memory.h - allocation that reports failure as an mr_error. */
#pragma once

#include <stdlib.h>

#include "base/error.h"

/* Zeroed; release with free(). */
void *mr_alloc(size_t count, size_t size, struct mr_error *err);
/* Resizes an array. On failure the old one stays valid. */
void *mr_realloc(void *array, size_t count, size_t size, struct mr_error *err);
char *mr_format(struct mr_error *err, const char *format, ...) MR_PRINTF(2, 3);

/* Zeroed memory straight from the kernel, for arenas and tables. It costs nothing until it is
 * touched. From 4 MiB up it is in huge pages, so it becomes resident 2 MiB at a time. */
void *mr_pages_map(size_t size, struct mr_error *err);
void mr_pages_unmap(void *pages, size_t size); /* accepts NULL */
/* Makes whole pages resident at once. That is cheaper than a fault for each, and far cheaper than
 * reading a page first: the write after that interrupts every other thread. */
void mr_pages_populate(void *pages, size_t size);

/* Freed blocks of less than this are kept for reuse, and larger ones go back to the system. */
void mr_heap_keep_below(size_t size);
