#include "os/io.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

/* After a failed call: whether to make it again. A descriptor that we inherit may not block. */
static bool worth_retrying(int fd, short event)
{
    if (errno == EAGAIN)
        return poll(&(struct pollfd){.fd = fd, .events = event}, 1, -1) >= 0 || errno == EINTR;
    return errno == EINTR;
}

ssize_t mr_read_some(int fd, void *to, size_t size, const char *name, struct mr_error *err)
{
    ssize_t got;
    while ((got = read(fd, to, size)) < 0)
        if (!worth_retrying(fd, POLLIN))
            return mr_fail_errno(err, "%s: cannot read", name);
    return got;
}

ssize_t mr_read_full(int fd, void *to, size_t size, const char *name, struct mr_error *err)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = mr_read_some(fd, (char *)to + done, size - done, name, err);
        if (got < 0)
            return -1;
        if (got == 0)
            break;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

ssize_t mr_pread_full(int fd, void *to, size_t size, uint64_t offset, const char *name,
                      struct mr_error *err)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = pread(fd, (char *)to + done, size - done, (off_t)(offset + done));
        if (got == 0)
            break;
        if (got > 0)
            done += (size_t)got;
        else if (!worth_retrying(fd, POLLIN))
            return mr_fail_errno(err, "%s: cannot read", name);
    }
    return (ssize_t)done;
}

int mr_write_all(int fd, const void *from, size_t size, const char *name, struct mr_error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = write(fd, (const char *)from + done, size - done);
        if (put >= 0)
            done += (size_t)put;
        else if (!worth_retrying(fd, POLLOUT))
            return mr_fail_errno(err, "%s: cannot write", name);
    }
    return 0;
}

int mr_append_all(int fd, const void *from, size_t size, const char *name, struct mr_error *err)
{
    bool locked = flock(fd, LOCK_EX) == 0; /* not every file system has locks */
    off_t start = lseek(fd, 0, SEEK_END);
    int result = mr_write_all(fd, from, size, name, err);
    if (result < 0 && locked && start >= 0 && ftruncate(fd, start) < 0)
        mr_error_append(err, "; its last line may be cut");
    flock(fd, LOCK_UN);
    return result;
}

int mr_pwrite_all(int fd, const void *from, size_t size, uint64_t offset, const char *name,
                  struct mr_error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = pwrite(fd, (const char *)from + done, size - done, (off_t)(offset + done));
        if (put >= 0)
            done += (size_t)put;
        else if (!worth_retrying(fd, POLLOUT))
            return mr_fail_errno(err, "%s: cannot write", name);
    }
    return 0;
}

int mr_writev_all(int fd, struct iovec *parts, size_t count, const char *name, struct mr_error *err)
{
    while (count > 0) {
        ssize_t put = writev(fd, parts, (int)mr_min(count, IOV_MAX));
        if (put < 0 && !worth_retrying(fd, POLLOUT))
            return mr_fail_errno(err, "%s: cannot write", name);
        size_t done = put < 0 ? 0 : (size_t)put;
        for (; count > 0 && done >= parts->iov_len; parts++, count--)
            done -= parts->iov_len;
        if (count > 0) {
            parts->iov_base = (char *)parts->iov_base + done;
            parts->iov_len -= done;
        }
    }
    return 0;
}

void mr_pipe_widen(int fd)
{
    (void)fcntl(fd, F_SETPIPE_SZ, (int)MR_MIB);
}
