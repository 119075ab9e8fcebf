/* picker.h - a source that yields only some records of another, chosen by number. */
#pragma once

#include "record/source.h"

/* `list` is like "1-5,8,10-": numbers from 1, rising. Both are borrowed. It serves one thread. */
struct mr_source *mr_picker_open(struct mr_source *source, const char *list, struct mr_error *err);
