#include "stream/inlet.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/io.h"

/* Files that the kernel makes up as they are read have sizes that mean nothing. */
static bool is_made_up(int fd, const struct stat *status)
{
    struct statfs system;
    return status->st_blocks == 0 && fstatfs(fd, &system) == 0 &&
           (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
            system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC);
}

static int examine(struct mr_inlet *file, struct mr_error *err)
{
    struct stat status;
    if (fstat(file->fd, &status) < 0)
        return mr_fail_errno(err, "%s: cannot read", file->name);
    file->regular = S_ISREG(status.st_mode) && !is_made_up(file->fd, &status);
    if (file->regular) {
        off_t origin = file->is_stdin ? lseek(file->fd, 0, SEEK_CUR) : 0;
        if (origin < 0)
            return mr_fail_errno(err, "%s: cannot read", file->name);
        file->size = (uint64_t)status.st_size;
        file->origin = mr_min((uint64_t)origin, file->size);
        return 0;
    }
    if (S_ISFIFO(status.st_mode))
        mr_pipe_widen(file->fd);
    if ((file->wake_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        return mr_fail_errno(err, "%s: cannot open", file->name);
    return 0;
}

struct mr_inlet *mr_inlet_open(const char *path, struct mr_error *err)
{
    struct mr_inlet *file = mr_alloc(1, sizeof *file, err);
    if (!file)
        return NULL;
    file->is_stdin = strcmp(path, "-") == 0;
    file->fd = file->wake_fd = -1;
    if (!(file->name = mr_format(err, "%s", path)))
        goto fail;
    do
        file->fd = file->is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    while (file->fd < 0 && errno == EINTR);
    if (file->fd < 0) {
        mr_error_set_errno(err, "%s: cannot open", path);
        goto fail;
    }
    if (examine(file, err) == 0)
        return file;
fail:
    mr_inlet_close(file);
    return NULL;
}

void mr_inlet_close(struct mr_inlet *file)
{
    if (!file)
        return;
    /* Whoever shares standard input finds it used up, although pread never moves it. */
    if (file->is_stdin && file->regular)
        lseek(file->fd, (off_t)file->size, SEEK_SET);
    if (!file->is_stdin && file->fd >= 0)
        close(file->fd);
    if (file->wake_fd >= 0)
        close(file->wake_fd);
    free(file->name);
    free(file);
}

static int changed(const struct mr_inlet *file, bool grew, struct mr_error *err)
{
    return mr_fail(err, MR_ERR_DAMAGE,
                   "%s: the file %s while it was read (it had %" PRIu64
                   " bytes); wait for its writer to finish, or work on a copy",
                   file->name, grew ? "grew" : "shrank", file->size);
}

int mr_inlet_check_size(const struct mr_inlet *file, struct mr_error *err)
{
    struct stat status;
    if (!file->regular)
        return 0;
    if (fstat(file->fd, &status) < 0)
        return mr_fail_errno(err, "%s: cannot read", file->name);
    uint64_t size = (uint64_t)status.st_size;
    return size == file->size ? 0 : changed(file, size > file->size, err);
}

static ssize_t read_regular(struct mr_inlet *file, void *to, size_t size, struct mr_error *err)
{
    uint64_t offset = file->origin + file->position;
    if (offset >= file->size)
        return mr_inlet_check_size(file, err);
    size = mr_min(size, file->size - offset);
    ssize_t got = mr_pread_full(file->fd, to, size, offset, file->name, err);
    return got >= 0 && (size_t)got < size ? changed(file, false, err) : got;
}

ssize_t mr_inlet_read(struct mr_inlet *file, void *to, size_t size, struct mr_error *err)
{
    struct pollfd events[] = {{file->fd, POLLIN, 0}, {file->wake_fd, POLLIN, 0}};
    while (!file->regular && poll(events, MR_COUNT_OF(events), -1) < 0)
        if (errno != EINTR)
            return mr_fail_errno(err, "%s: cannot read", file->name);
    if (file->cancelled)
        return mr_fail(err, MR_ERR_CANCELLED, "%s: reading was cancelled", file->name);
    ssize_t got = file->regular ? read_regular(file, to, size, err)
                                : mr_read_some(file->fd, to, size, file->name, err);
    if (got > 0)
        file->position += (uint64_t)got;
    return got;
}

void mr_inlet_cancel(struct mr_inlet *file)
{
    file->cancelled = true;
    if (file->wake_fd >= 0)
        eventfd_write(file->wake_fd, 1);
}
