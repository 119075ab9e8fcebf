/* spec.h - the first operand of mr-map and mr-reduce, which names code and not a file. */
#pragma once

#include <string.h>

#include "cli/tool.h"

/* Removes it from the operands. `role` is "mapper" or "reducer". */
static inline const char *mr_spec_take(struct mr_tool *tool, const char *role, struct mr_error *err)
{
    struct mr_texts *operands = &tool->operands;
    if (operands->count == 0) {
        mr_error_set(err, MR_ERR_USAGE, "no %s is named; try '%s --help'", role, tool->name);
        return NULL;
    }
    const char *spec = operands->items[0];
    memmove((void *)operands->items, (void *)(operands->items + 1),
            --operands->count * sizeof spec);
    return spec;
}
