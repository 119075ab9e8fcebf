/* select.h - a source that yields only some records of another, on one thread. */
#pragma once

#include "record/source.h"

struct mr_selector {
    /* 1 to keep the record, 0 to drop it, or -1. `number` counts from 1. */
    int (*wants)(struct mr_selector *selector, const struct mr_record *record, uint64_t number,
                 struct mr_error *err);
    void (*free)(struct mr_selector *selector);
};

/* These take over the source and the selector, even on failure. */
struct mr_source *mr_select_open(struct mr_source *source, struct mr_selector *selector,
                                 struct mr_error *err);
/* `list` is borrowed, and holds ascending numbers and ranges, as in 1-10,12,20-. */
struct mr_source *mr_select_listed(struct mr_source *source, const char *list,
                                   struct mr_error *err);
