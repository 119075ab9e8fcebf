/* array.h - arrays that grow an item at a time. */
#pragma once

#include <string.h>

#include "base/memory.h"

/* Makes room for an item after the first `count`, by doubling. What is added is zeroed. Returns the
 * array, which may have moved; or NULL, and the old one stays valid. */
static inline void *mr_array_grow(void *array, size_t count, size_t *capacity, size_t size,
                                  struct mr_error *err)
{
    if (count < *capacity)
        return array;
    size_t larger = 2 * count + 4;
    char *items = mr_realloc(array, larger, size, err);
    if (items) {
        memset(items + count * size, 0, (larger - count) * size);
        *capacity = larger;
    }
    return items;
}
