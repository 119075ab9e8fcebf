#include "os/temp.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/cleanup.h"

static bool is_in_memory(const char *directory)
{
    struct statfs system;
    return statfs(directory, &system) == 0 &&
           (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

const char *mr_temp_dir(const struct mr_temp_dirs *dirs, size_t index)
{
    if (dirs && dirs->count > 0)
        return dirs->paths[index % dirs->count];
    const char *chosen = getenv("TMPDIR");
    if (chosen && *chosen)
        return chosen;
    return is_in_memory("/tmp") && access("/var/tmp", W_OK | X_OK) == 0 ? "/var/tmp" : "/tmp";
}

static int fail_to_create(const char *directory, struct mr_error *err)
{
    mr_error_set_errno(err, "cannot create a temporary file in %s", directory);
    if (err->code != EMFILE && err->code != ENFILE)
        mr_error_append(err, "; choose another directory with -T or TMPDIR");
    return -1;
}

/* For file systems without O_TMPFILE, such as NFS. The lock keeps signals out of the gap. */
static int open_and_unlink(const char *directory, struct mr_error *err)
{
    char *path = mr_format(err, "%s/mrkit.XXXXXX", directory);
    if (!path || mr_cleanup_lock(err) < 0) {
        free(path);
        return -1;
    }
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0) {
        fail_to_create(directory, err);
    } else if (unlink(path) < 0) {
        fail_to_create(directory, err);
        close(fd);
        fd = -1;
    }
    mr_cleanup_unlock();
    free(path);
    return fd;
}

int mr_temp_open(const char *directory, struct mr_error *err)
{
    int fd = open(directory, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0)
        return fd;
    return errno == EOPNOTSUPP ? open_and_unlink(directory, err) : fail_to_create(directory, err);
}

static bool shares_earlier_disk(const struct mr_temp_dirs *dirs, size_t index)
{
    struct stat own;
    struct stat other;
    if (stat(mr_temp_dir(dirs, index), &own) < 0)
        return false;
    for (size_t i = 0; i < index; i++)
        if (stat(mr_temp_dir(dirs, i), &other) == 0 && other.st_dev == own.st_dev)
            return true;
    return false;
}

uint64_t mr_temp_free_bytes(const struct mr_temp_dirs *dirs)
{
    uint64_t total = 0;
    for (size_t i = 0; i < mr_max(dirs ? dirs->count : 0, 1); i++) {
        struct statvfs disk;
        if (!shares_earlier_disk(dirs, i) && statvfs(mr_temp_dir(dirs, i), &disk) == 0)
            total += (uint64_t)disk.f_bavail * disk.f_frsize;
    }
    return total;
}

void mr_temp_release(int fd, uint64_t offset, uint64_t size)
{
    /* The kernel would write zeros over a part of a block. */
    const uint64_t block = 4 * MR_KIB;
    uint64_t start = mr_round_up(offset, block);
    uint64_t end = (offset + size) / block * block;
    if (start < end)
        (void)fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)start,
                        (off_t)(end - start));
}
