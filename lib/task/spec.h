/* spec.h - the grammar that names mappers and reducers: NAME, or NAME:ARGUMENTS. */
#pragma once

#include "base/slice.h"

/* Whether `spec` has this name. If so, `arguments` is what follows its colon, or NULL. */
static inline bool mr_spec_is(const char *spec, const char *name, const char **arguments)
{
    size_t size = strlen(name);
    if (strncmp(spec, name, size) != 0 || (spec[size] != '\0' && spec[size] != ':'))
        return false;
    *arguments = spec[size] ? spec + size + 1 : NULL;
    return true;
}
