/* resources.h - the options -S, -j and -T, and their defaults. */
#pragma once

#include "cli/options.h"
#include "os/temp.h"

#define MR_MIN_MEMORY_BYTES (8 * MR_MIB)
#define MR_MAX_THREADS 256

struct mr_resource_args {
    uint64_t memory_bytes;
    uint64_t threads;
    struct mr_texts temp_paths;
};
extern const struct mr_option mr_resource_options[];

struct mr_resources {
    size_t memory_bytes; /* at least the minimum */
    unsigned threads;    /* no more than have a MiB each */
    struct mr_temp_dirs temp;
};

/* `input_bytes` is 0 if unknown. A tiny input is not worth reading the system's limits for. */
struct mr_resources mr_resources_resolve(const struct mr_resource_args *args, uint64_t input_bytes);
