/* directory.h - make directories, and read them in an order that does not depend on the disk. */
#pragma once

#include "base/error.h"

/* Visits the names in a directory, in byte order. */
typedef int mr_entry_visitor(void *context, const char *directory, const char *name,
                             struct mr_error *err);
MR_MUST_CHECK int mr_directory_visit(const char *path, mr_entry_visitor *visit, void *context,
                                     struct mr_error *err);

/* It may exist already. */
MR_MUST_CHECK int mr_directory_make(const char *path, struct mr_error *err);
