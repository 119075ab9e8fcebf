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
