/* A file that is missing or unreadable sets no limit. */
#include "os/limits.h"

#include <dirent.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define UNLIMITED UINT64_MAX

static uint64_t left_of(uint64_t limit, uint64_t used)
{
    return limit == UNLIMITED ? limit : limit - mr_min(used, limit);
}

static FILE *open_in(const char *directory, const char *name)
{
    char path[PATH_MAX];
    int size = snprintf(path, sizeof path, "%s/%s", directory, name);
    return size < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* Words such as "max" and "-1" are no number. */
static uint64_t parse_number(const char *text, uint64_t otherwise)
{
    text += strspn(text, " \t");
    return *text >= '0' && *text <= '9' ? strtoull(text, NULL, 10) : otherwise;
}

/* The number after `label` on the first line that starts with it; with no label, the file's word
 * number `word`. */
static uint64_t read_number(const char *directory, const char *name, const char *label, int word,
                            uint64_t otherwise)
{
    FILE *file = open_in(directory, name);
    if (!file)
        return otherwise;
    uint64_t number = otherwise;
    char line[256];
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, label, strlen(label)) != 0)
            continue;
        const char *text = line + strlen(label);
        for (; word > 0; word--) {
            text += strcspn(text, " ");
            text += strspn(text, " ");
        }
        number = parse_number(text, otherwise);
        break;
    }
    (void)fclose(file);
    return number;
}

static void limit_by_quota(struct mr_limits *limits, uint64_t quota, uint64_t period)
{
    if (quota != UNLIMITED && period > 0)
        limits->cpus = mr_min(limits->cpus, (quota + period - 1) / period);
}

/* Usage includes the page cache, which the kernel gives up before it kills anything. */
static void limit_by_usage(struct mr_limits *limits, const char *group, uint64_t limit,
                           const char *usage_file, const char *const cache_labels[2])
{
    if (limit == UNLIMITED)
        return;
    uint64_t used = read_number(group, usage_file, "", 0, 0);
    for (size_t i = 0; i < 2; i++)
        used = left_of(used, read_number(group, "memory.stat", cache_labels[i], 0, 0));
    limits->memory_bytes = mr_min(limits->memory_bytes, left_of(limit, used));
}

static void limit_by_v2(struct mr_limits *limits, const char *group)
{
    limit_by_quota(limits, read_number(group, "cpu.max", "", 0, UNLIMITED),
                   read_number(group, "cpu.max", "", 1, 0));
    limit_by_usage(limits, group,
                   mr_min(read_number(group, "memory.max", "", 0, UNLIMITED),
                          read_number(group, "memory.high", "", 0, UNLIMITED)),
                   "memory.current", (const char *[]){"active_file ", "inactive_file "});
}

static void limit_by_v1_cpu(struct mr_limits *limits, const char *group)
{
    limit_by_quota(limits, read_number(group, "cpu.cfs_quota_us", "", 0, UNLIMITED),
                   read_number(group, "cpu.cfs_period_us", "", 0, 0));
}

static void limit_by_v1_memory(struct mr_limits *limits, const char *group)
{
    limit_by_usage(limits, group, read_number(group, "memory.limit_in_bytes", "", 0, UNLIMITED),
                   "memory.usage_in_bytes",
                   (const char *[]){"total_active_file ", "total_inactive_file "});
}

static const struct hierarchy {
    const char *controller; /* empty for version 2 */
    const char *mount;
    void (*limit)(struct mr_limits *limits, const char *group);
} hierarchies[] = {
    {"", "/sys/fs/cgroup", limit_by_v2},
    {"cpu", "/sys/fs/cgroup/cpu", limit_by_v1_cpu},
    {"memory", "/sys/fs/cgroup/memory", limit_by_v1_memory},
};

static bool is_listed(const char *list, const char *word)
{
    for (;; list++) {
        size_t size = strcspn(list, ",");
        if (size == strlen(word) && memcmp(list, word, size) == 0)
            return true;
        list += size;
        if (!*list)
            return false;
    }
}

/* Every ancestor's limit applies. The walk ends at the mount point, which is also where a
 * container that is shown the host's paths finds its own group. */
static void limit_by_ancestry(struct mr_limits *limits, const char *root,
                              const struct hierarchy *hierarchy, const char *path)
{
    char group[PATH_MAX];
    if (snprintf(group, sizeof group, "%s%s%s", root, hierarchy->mount,
                 strcmp(path, "/") == 0 ? "" : path) >= (int)sizeof group)
        return;
    char *below_mount = group + strlen(root) + strlen(hierarchy->mount);
    for (;;) {
        hierarchy->limit(limits, group);
        char *slash = strrchr(below_mount, '/');
        if (!slash)
            return;
        *slash = '\0';
    }
}

static void limit_by_cgroups(struct mr_limits *limits, const char *root)
{
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) { /* ID:CONTROLLERS:PATH */
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        const char *path = strsep(&rest, "\n");
        for (size_t i = 0; path && i < MR_COUNT_OF(hierarchies); i++)
            if (is_listed(controllers, hierarchies[i].controller))
                limit_by_ancestry(limits, root, &hierarchies[i], path);
    }
    (void)fclose(file);
}

static uint64_t slurm_number(const char *variable)
{
    const char *text = getenv(variable);
    return text ? parse_number(text, 0) : 0;
}

/* Slurm may enforce these by polling, with no cgroup to show them. Sizes are in MiB, and 0 means
 * all of the node's. */
static void limit_by_slurm(struct mr_limits *limits)
{
    uint64_t cpus = slurm_number("SLURM_CPUS_PER_TASK");
    if (cpus == 0)
        cpus = slurm_number("SLURM_CPUS_ON_NODE");
    if (cpus > 0)
        limits->cpus = mr_min(limits->cpus, cpus);
    uint64_t mib = slurm_number("SLURM_MEM_PER_NODE");
    if (mib == 0)
        mib = slurm_number("SLURM_MEM_PER_CPU") * mr_max(cpus, 1);
    if (mib > 0 && mib < UNLIMITED / MR_MIB)
        limits->memory_bytes = mr_min(limits->memory_bytes, mib * MR_MIB);
}

struct mr_limits mr_limits_read(const char *root)
{
    uint64_t available_kib = read_number(root, "proc/meminfo", "MemAvailable:", 0, UNLIMITED);
    struct mr_limits limits = {
        .cpus = UNLIMITED,
        .memory_bytes = available_kib == UNLIMITED ? UNLIMITED : available_kib * MR_KIB,
    };
    limit_by_cgroups(&limits, root);
    limit_by_slurm(&limits);
    return limits;
}

unsigned mr_limit_cpus(void)
{
    cpu_set_t sets[8]; /* the kernel refuses a mask that is smaller than its own */
    long allowed = sched_getaffinity(0, sizeof sets, sets) == 0 ? CPU_COUNT_S(sizeof sets, sets)
                                                                : sysconf(_SC_NPROCESSORS_ONLN);
    return allowed > 1 ? (unsigned)mr_clamp(mr_limits_read("").cpus, 1, (size_t)allowed) : 1;
}

uint64_t mr_physical_memory_bytes(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

static uint64_t soft_limit(unsigned resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0 || limit.rlim_cur == RLIM_INFINITY)
        return UNLIMITED;
    return limit.rlim_cur;
}

static uint64_t left_to_map(unsigned resource, const char *usage_label)
{
    uint64_t limit = soft_limit(resource);
    if (limit == UNLIMITED)
        return limit;
    return left_of(limit, read_number("/proc/self", "status", usage_label, 0, 0) * MR_KIB);
}

uint64_t mr_limit_address_bytes(void)
{
    return mr_min(left_to_map(RLIMIT_AS, "VmSize:"), left_to_map(RLIMIT_DATA, "VmData:"));
}

uint64_t mr_limit_memory_bytes(void)
{
    uint64_t system = mr_min(mr_limits_read("").memory_bytes, mr_physical_memory_bytes());
    return mr_min(system, mr_min(mr_limit_address_bytes(), soft_limit(RLIMIT_RSS)));
}

static size_t count_open_files(void)
{
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return 3;
    size_t entries = 0;
    while (readdir(listing))
        entries++;
    closedir(listing);
    return left_of(entries, 3); /* ".", ".." and the listing's own */
}

size_t mr_limit_open_files(void)
{
    const size_t reserve = 8;
    return left_of(mr_min(soft_limit(RLIMIT_NOFILE), INT_MAX), count_open_files() + reserve);
}
