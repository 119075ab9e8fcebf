/* limits.h - what this process may use, by affinity, cgroups, Slurm, rlimits and free memory. */
#pragma once

#include "base/compiler.h"

unsigned mr_limit_cpus(void);
/* What can be had now without swapping or meeting a limit. */
uint64_t mr_limit_memory_bytes(void);
/* The most that can be mapped under `ulimit -v` and `-d`; UINT64_MAX without them. */
uint64_t mr_limit_address_bytes(void);
uint64_t mr_physical_memory_bytes(void);
/* How many more descriptors can be opened, leaving a few for temporary files and libraries. */
size_t mr_limit_open_files(void);

struct mr_limits {
    uint64_t cpus;         /* UINT64_MAX where nothing limits it */
    uint64_t memory_bytes; /* likewise */
};
/* The part of the above that comes from /proc, /sys and Slurm's variables. `root` goes in front of
 * every path: it is "" except in tests. */
struct mr_limits mr_limits_read(const char *root);
