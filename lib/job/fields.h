/* fields.h - the lines of a job's own files, whose fields are separated by tabs. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* Cuts the line at `*cursor` into fields, in place, and moves on. Fields that it lacks are empty.
 * Returns false if no whole line is left. */
static inline bool mr_next_fields(char **cursor, char **fields, size_t count)
{
    char *at = *cursor, *end = strchr(at, '\n');
    if (!end)
        return false;
    *end = '\0';
    *cursor = end + 1;
    for (size_t i = 0; i < count; i++)
        fields[i] = at ? strsep(&at, "\t") : end;
    return true;
}
