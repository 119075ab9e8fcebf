/* sampling.h - keep some of a source's records, by the three rules of Hadoop's input filters. */
#pragma once

#include "record/source.h"

struct mr_sampling { /* a record is kept if it passes every rule that is set */
    uint64_t every;
    uint64_t md5_divisor;
    const char *regex;
};

/* Takes over the source, even on failure. With no rule set, returns it as it is. */
struct mr_source *mr_sampling_open(struct mr_source *source, const struct mr_sampling *sampling,
                                   struct mr_error *err);
