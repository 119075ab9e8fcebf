#include "cli/resources.h"

#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "os/limits.h"

#define TINY_INPUT_BYTES (64 * MR_KIB)

/* As in sort(1): a bare number is KiB, a percentage is of physical memory, and the largest wins. */
static int parse_budget(const struct mr_option *option, void *member, const char *value,
                        struct mr_error *err)
{
    (void)option;
    value += strspn(value, " \t");
    value += *value == '+';
    size_t digits = strspn(value, "0123456789");
    uint64_t bytes, *budget = member;
    if (digits > 0 && strcmp(value + digits, "%") == 0)
        bytes = mr_physical_memory_bytes() / 100 * mr_min(strtoull(value, NULL, 10), 10000);
    else if (mr_parse_size(value, MR_KIB, &bytes, err) < 0)
        return -1;
    *budget = mr_max(*budget, mr_max(bytes, MR_MIN_MEMORY_BYTES));
    return 0;
}

const struct mr_option mr_resource_options[] = {
    MR_OPT('S', "buffer-size", parse_budget, struct mr_resource_args, memory_bytes, "SIZE",
           "use at most SIZE of memory (default: a quarter of what is available)",
           .flags = MR_OPTION_GNU),
    MR_OPT_COUNT('j', "parallel", struct mr_resource_args, threads, "N",
                 "use up to N threads (default: one for each CPU)", .flags = MR_OPTION_GNU,
                 .tag = 1),
    MR_OPT_TEXTS('T', "temporary-directory", struct mr_resource_args, temp_paths, "DIR",
                 "put temporary data in DIR; several are used in turn", .flags = MR_OPTION_GNU),
    MR_OPT_END,
};

struct mr_resources mr_resources_resolve(const struct mr_resource_args *args, uint64_t input_bytes)
{
    bool tiny = input_bytes > 0 && input_bytes <= TINY_INPUT_BYTES;
    uint64_t memory = args->memory_bytes, threads = args->threads;
    if (memory == 0)
        memory = tiny ? MR_MIN_MEMORY_BYTES : mr_limit_memory_bytes() / 4;
    else if (memory > MR_MIN_MEMORY_BYTES)
        memory = mr_min(memory, mr_min(mr_physical_memory_bytes(), mr_limit_address_bytes() / 2));
    memory = mr_max(memory, MR_MIN_MEMORY_BYTES);
    if (threads == 0)
        threads = tiny ? 1 : mr_limit_cpus();
    threads = mr_clamp(threads, 1, mr_min(memory / MR_MIB, MR_MAX_THREADS));
    /* What the heap keeps is outside the budget. */
    mr_heap_keep_below(mr_clamp(memory / threads / 64, 64 * MR_KIB, 8 * MR_MIB));
    return (struct mr_resources){
        .memory_bytes = memory,
        .threads = (unsigned)threads,
        .temp = {args->temp_paths.items, args->temp_paths.count},
    };
}
