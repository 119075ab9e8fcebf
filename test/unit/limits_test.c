/* Limits are read from made-up /proc and /sys trees. */
#include "check.h"

#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/cleanup.h"
#include "os/limits.h"
#include "os/temp.h"

static void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "root/%s", name);
    for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void start(const char *cgroups)
{
    mr_remove_tree("root");
    put("proc/meminfo", "MemTotal:  16000000 kB\nMemFree:  5 kB\nMemAvailable:  8388608 kB\n");
    put("proc/self/cgroup", cgroups);
}

#define EXPECT(cpu_count, bytes)                                              \
    do {                                                                      \
        struct mr_limits got = mr_limits_read("root");                        \
        CHECK_THAT(got.cpus == (cpu_count) && got.memory_bytes == (bytes),    \
                   "%" PRIu64 " CPUs, %" PRIu64, got.cpus, got.memory_bytes); \
    } while (0)

static void test_version_2(void)
{
    start("0::/jobs/one\n");
    put("sys/fs/cgroup/jobs/one/memory.max", "max\n");
    put("sys/fs/cgroup/jobs/one/cpu.max", "max 100000\n");
    EXPECT(UINT64_MAX, 8 * MR_GIB);

    put("sys/fs/cgroup/jobs/memory.max", "1000000\n");
    put("sys/fs/cgroup/jobs/memory.current", "900000\n");
    put("sys/fs/cgroup/jobs/memory.stat", "anon 1\ninactive_file 500000\nactive_file 100000\n");
    put("sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
    EXPECT(3, 700000);

    put("sys/fs/cgroup/jobs/one/memory.high", "4096\n");
    put("sys/fs/cgroup/jobs/one/cpu.max", "5000 100000\n");
    EXPECT(1, 4096);
    put("sys/fs/cgroup/jobs/one/memory.current", "8192\n");
    EXPECT(1, 0);

    start("0::/\n");
    put("sys/fs/cgroup/memory.max", "65536\n");
    EXPECT(UINT64_MAX, 65536);
}

static void test_version_1(void)
{
    start("5:cpuset:/other\n4:cpu,cpuacct:/docker/a:b\n3:memory:/docker/a:b\n1:name=systemd:/\n");
    put("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "1\n");
    put("sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "1\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    EXPECT(UINT64_MAX, 8 * MR_GIB);

    /* A container sees the host's path, but has its own group at the mount point. */
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "400000\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
    put("sys/fs/cgroup/memory/memory.usage_in_bytes", "3000\n");
    put("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 1000\n");
    EXPECT(4, 3000);
    put("sys/fs/cgroup/memory/docker/a:b/memory.limit_in_bytes", "100\n");
    EXPECT(4, 100);
}

static void test_slurm(void)
{
    start("");
    setenv("SLURM_CPUS_ON_NODE", "8", 1);
    setenv("SLURM_MEM_PER_CPU", "100", 1);
    EXPECT(8, 800 * MR_MIB);
    setenv("SLURM_CPUS_PER_TASK", "2", 1);
    EXPECT(2, 200 * MR_MIB);
    unsetenv("SLURM_MEM_PER_CPU");
    setenv("SLURM_MEM_PER_NODE", "0", 1);
    EXPECT(2, 8 * MR_GIB);
    setenv("SLURM_MEM_PER_NODE", "512", 1);
    EXPECT(2, 512 * MR_MIB);
}

static void test_descriptors(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
    size_t spare = mr_limit_open_files();
    CHECK(spare > 32 && spare < 61);
    CHECK(dup(STDOUT_FILENO) >= 0 && mr_limit_open_files() == spare - 1);
}

int main(void)
{
    char top[PATH_MAX];
    (void)snprintf(top, sizeof top, "%s/limits.XXXXXX", mr_temp_dir(NULL, 0));
    CHECK(mkdtemp(top) && chdir(top) == 0 && clearenv() == 0);
    EXPECT(UINT64_MAX, UINT64_MAX);
    test_version_2();
    test_version_1();
    test_slurm();
    test_descriptors();
    mr_remove_tree(top);
    return 0;
}
