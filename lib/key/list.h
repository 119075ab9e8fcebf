/* list.h - keys in an order that a file gives, such as chromosomes. Private to this folder.
 *
 * The file has a key a line. What follows a tab is ignored, so a .fai or .genome file serves.
 */
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct mr_key_list;

struct mr_key_list *mr_key_list_read(const char *path, struct mr_error *err);
void mr_key_list_free(struct mr_key_list *list); /* accepts NULL */

/* Tells this list from others. */
uint64_t mr_key_list_digest(const struct mr_key_list *list);
/* Writes the key's place in the list, and moves *to past it. Returns false for a key that is not
 * there, whose place is after all the others. Blanks around it are ignored. Both need slack. */
bool mr_key_list_put(const struct mr_key_list *list, struct mr_slice key, bool any_case,
                     uint8_t **to);
