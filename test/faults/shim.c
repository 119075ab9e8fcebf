/* shim.c - an LD_PRELOAD library that makes the system misbehave, in programs named mr-*.
 *
 * FAULT=KIND:N fails the Nth call of a kind, counted from 1 over all threads and processes:
 *
 *     open read write close rename sync alloc thread spawn
 *     damage   flips a bit in what the Nth read of a temporary file returns
 *     full     lets temporary files take N writes less one, and refuses all later ones
 *     shrink   halves the input file that the Nth read of one is about to read
 *     grow     adds a byte to it
 *
 * Two kinds are not failures, and a program must give its usual result:
 *
 *     flaky    makes every read and write short or interrupted, as seed N decides
 *     nfs      refuses O_TMPFILE, fallocate and RENAME_EXCHANGE; FAULT_ON_NFS adds it to any kind
 *
 * FAULT=count fails nothing, and counts every kind. The counts are the sizes of files named for the
 * kinds, in the directory FAULT_TALLY, where `injected` counts the faults. FAULT_PROGRAM replaces
 * "mr-" as the start of the programs' names.
 */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MAX_FDS = 1024 };

static char kind[16];
static unsigned long chosen;
static const char *tally_directory;
static bool on_nfs;
static atomic_bool is_temporary[MAX_FDS];

__attribute__((constructor)) static void start(void)
{
    const char *fault = getenv("FAULT");
    const char *program = getenv("FAULT_PROGRAM");
    if (!program)
        program = "mr-";
    if (!fault || strncmp(program_invocation_short_name, program, strlen(program)) != 0)
        return;
    size_t size = strcspn(fault, ":");
    chosen = fault[size] ? strtoul(fault + size + 1, NULL, 10) : 0;
    tally_directory = getenv("FAULT_TALLY");
    (void)snprintf(kind, sizeof kind, "%.*s", (int)size, fault);
    on_nfs = strcmp(kind, "nfs") == 0 || getenv("FAULT_ON_NFS");
}

/* Adds one to a count and returns it. An append is atomic, and says where it ended. */
static unsigned long tally(const char *name)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", tally_directory, name);
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0 || syscall(SYS_write, fd, ".", 1) != 1)
        abort();
    long count = syscall(SYS_lseek, fd, 0, SEEK_CUR);
    syscall(SYS_close, fd);
    return (unsigned long)count;
}

static bool inject(int code)
{
    tally("injected");
    errno = code;
    return true;
}

static bool is_kind(const char *name)
{
    return strcmp(kind, name) == 0;
}

/* The number of this call, if its kind is the one to fail; or else 0. */
static unsigned long number_call(const char *name)
{
    if (is_kind("count"))
        tally(name);
    return is_kind(name) ? tally(name) : 0;
}

static bool fails(const char *name, int code)
{
    unsigned long number = number_call(name);
    return number > 0 && number == chosen && inject(code);
}

static bool nfs_refuses(int code)
{
    errno = on_nfs ? code : errno;
    return on_nfs;
}

static bool on_temporary(int fd)
{
    return fd >= 0 && fd < MAX_FDS && is_temporary[fd];
}

/* Whether a transfer is interrupted. If not, it may be shortened. */
static bool is_interrupted(size_t *size)
{
    static atomic_ulong calls;
    if (!is_kind("flaky"))
        return false;
    uint64_t noise = (++calls + (chosen << 32)) * 0x9e3779b97f4a7c15U;
    noise = (noise ^ noise >> 29) * 0xbf58476d1ce4e5b9U >> 32;
    if (noise % 4 == 0)
        return inject(EINTR);
    if (*size > 1)
        *size = noise % 4 == 1 ? 1 : 1 + noise / 4 % *size;
    return false;
}

static bool read_fails(size_t *size)
{
    return fails("read", EIO) || is_interrupted(size);
}

static bool write_fails(int fd, size_t *size)
{
    if (fd == STDERR_FILENO)
        return false;
    if (on_temporary(fd) && number_call("full") >= (chosen ? chosen : 1))
        return inject(ENOSPC);
    return fails("write", EIO) || is_interrupted(size);
}

ssize_t read(int fd, void *to, size_t size)
{
    return read_fails(&size) ? -1 : syscall(SYS_read, fd, to, size);
}

static void resize_input(int fd)
{
    struct stat status;
    bool shrinks = fails("shrink", 0);
    if (!(shrinks || fails("grow", 0)) || fstat(fd, &status) < 0)
        return;
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (truncate(path, shrinks ? status.st_size / 2 : status.st_size + 1) < 0)
        abort();
}

ssize_t pread(int fd, void *to, size_t size, off_t offset)
{
    if (!on_temporary(fd))
        resize_input(fd);
    ssize_t got = read_fails(&size) ? -1 : syscall(SYS_pread64, fd, to, size, offset);
    if (got > 0 && on_temporary(fd) && fails("damage", 0))
        ((uint8_t *)to)[chosen * 7919 % (size_t)got] ^= (uint8_t)(1 << chosen % 8);
    return got;
}

ssize_t write(int fd, const void *from, size_t size)
{
    return write_fails(fd, &size) ? -1 : syscall(SYS_write, fd, from, size);
}

ssize_t pwrite(int fd, const void *from, size_t size, off_t offset)
{
    return write_fails(fd, &size) ? -1 : syscall(SYS_pwrite64, fd, from, size, offset);
}

ssize_t writev(int fd, const struct iovec *parts, int count)
{
    size_t size = count > 0 ? parts->iov_len : 0;
    if (write_fails(fd, &size))
        return -1;
    if (count > 0 && size < parts->iov_len)
        return syscall(SYS_write, fd, parts->iov_base, size);
    return syscall(SYS_writev, fd, parts, count);
}

ssize_t sendfile(int to, int from, off_t *offset, size_t size)
{
    return write_fails(to, &size) ? -1 : syscall(SYS_sendfile, to, from, offset, size);
}

int open(const char *path, int flags, ...)
{
    bool nameless = (flags & O_TMPFILE) == O_TMPFILE;
    va_list rest;
    va_start(rest, flags);
    mode_t mode = nameless || flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (fails("open", ENFILE) || (nameless && nfs_refuses(EOPNOTSUPP)))
        return -1;
    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
    if (fd >= 0 && fd < MAX_FDS)
        is_temporary[fd] = nameless && flags & O_EXCL; /* an output's draft gets a name later */
    return fd;
}

int mkdir(const char *path, mode_t mode)
{
    return fails("open", ENOSPC) ? -1 : (int)syscall(SYS_mkdirat, AT_FDCWD, path, mode);
}

int pipe2(int ends[2], int flags)
{
    return fails("open", ENFILE) ? -1 : (int)syscall(SYS_pipe2, ends, flags);
}

int close(int fd)
{
    if (on_temporary(fd))
        is_temporary[fd] = false;
    int result = (int)syscall(SYS_close, fd);
    return fails("close", EIO) ? -1 : result;
}

int fallocate(int fd, int mode, off_t offset, off_t size)
{
    if (nfs_refuses(EOPNOTSUPP))
        return -1;
    return (int)syscall(SYS_fallocate, fd, mode, offset, size);
}

int fsync(int fd)
{
    return fails("sync", EIO) ? -1 : (int)syscall(SYS_fsync, fd);
}

int renameat2(int from_directory, const char *from, int to_directory, const char *to,
              unsigned flags)
{
    if ((flags && nfs_refuses(EINVAL)) || fails("rename", EIO))
        return -1;
    return (int)syscall(SYS_renameat2, from_directory, from, to_directory, to, flags);
}

int renameat(int from_directory, const char *from, int to_directory, const char *to)
{
    return renameat2(from_directory, from, to_directory, to, 0);
}

int rename(const char *from, const char *to)
{
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int linkat(int from_directory, const char *from, int to_directory, const char *to, int flags)
{
    if (fails("rename", EIO))
        return -1;
    return (int)syscall(SYS_linkat, from_directory, from, to_directory, to, flags);
}

/* dlsym allocates, so these go to glibc's own names. */
void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *old, size_t size) __asm__("__libc_realloc");

void *malloc(size_t size)
{
    return fails("alloc", ENOMEM) ? NULL : glibc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return fails("alloc", ENOMEM) ? NULL : glibc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
    return fails("alloc", ENOMEM) ? NULL : glibc_realloc(old, size);
}

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

void *mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (fails("alloc", ENOMEM))
        return MAP_FAILED;
    return NEXT(mmap)(at, size, protection, flags, fd, offset);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *context)
{
    return fails("thread", EAGAIN) ? EAGAIN
                                   : NEXT(pthread_create)(thread, attributes, run, context);
}

int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    return fails("spawn", EAGAIN) ? EAGAIN
                                  : NEXT(posix_spawnp)(pid, file, actions, attributes, argv, envp);
}
