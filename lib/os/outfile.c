#include "os/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/cleanup.h"

enum method {
    DIRECT,
    RENAME, /* the draft is beside the target */
    COPY,   /* the draft is anywhere, and the target is open */
};

struct mr_outfile {
    enum method method;
    int fd;
    int target_fd;
    uint64_t allocated; /* how far; UINT64_MAX once that has failed */
    char *name;
    char *target;     /* where the name's symbolic links lead */
    char *directory;  /* of the draft, with a slash at its end */
    char *draft_path; /* while the draft has a name, which is then registered for cleanup */
};

static int fail_to(const char *verb, const struct mr_outfile *file, struct mr_error *err)
{
    return mr_fail_errno(err, "cannot %s %s", verb, file->name);
}

/* Takes over `path`. */
static int set_target(struct mr_outfile *file, char *path, struct mr_error *err)
{
    if (!path)
        return -1;
    free(file->target);
    free(file->directory);
    file->target = path;
    const char *slash = strrchr(path, '/');
    file->directory =
        slash ? mr_format(err, "%.*s", (int)(slash + 1 - path), path) : mr_format(err, "./");
    return file->directory ? 0 : -1;
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. Returns 1 if it
 * stops in /proc, where a link stands for an open descriptor and not for a name. */
static int follow_links(struct mr_outfile *file, struct mr_error *err)
{
    if (set_target(file, mr_format(err, "%s", file->name), err) < 0)
        return -1;
    for (int hops = 0; hops <= 40; hops++) {
        struct statfs system;
        if (statfs(file->directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC)
            return 1;
        char link[PATH_MAX];
        ssize_t size = readlink(file->target, link, sizeof link);
        if (size < 0)
            return errno == EINVAL || errno == ENOENT ? 0 : fail_to("create", file, err);
        const char *base = link[0] == '/' ? "" : file->directory;
        if (set_target(file, mr_format(err, "%s%.*s", base, (int)size, link), err) < 0)
            return -1;
    }
    errno = ELOOP;
    return fail_to("create", file, err);
}

static bool is_standard_output(const char *path)
{
    struct stat named;
    struct stat standard;
    return stat(path, &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
           named.st_dev == standard.st_dev && named.st_ino == standard.st_ino;
}

/* Returns 0 or -1 with errno. */
static int link_draft(const struct mr_outfile *file, const char *path)
{
    char self[32];
    (void)snprintf(self, sizeof self, "/proc/self/fd/%d", file->fd);
    return linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

/* Gives the draft a hidden name, creating it if it is not open yet. */
static int name_draft(struct mr_outfile *file, mode_t mode, struct mr_error *err)
{
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, 0) < 0)
        return fail_to("create", file, err);
    char *path = mr_format(err, "%s.mrkit-%016" PRIx64, file->directory, unique);
    if (!path || mr_cleanup_lock(err) < 0) {
        free(path);
        return -1;
    }
    int result = file->fd >= 0
                     ? link_draft(file, path)
                     : (file->fd = open(path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode));
    if (result < 0) {
        fail_to("create", file, err);
        free(path);
    } else {
        file->draft_path = path;
        result = mr_cleanup_add_path(path, err);
    }
    mr_cleanup_unlock();
    return result;
}

/* Naming a nameless file later takes /proc, and NFS has no such files. */
static int open_draft(struct mr_outfile *file, mode_t mode, struct mr_error *err)
{
    if (access("/proc/self/fd", X_OK) == 0) {
        file->fd = open(file->directory, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
        if (file->fd >= 0)
            return 0;
        if (errno != EOPNOTSUPP)
            return fail_to("create", file, err);
    }
    return name_draft(file, mode, err);
}

static int open_draft_elsewhere(struct mr_outfile *file, const char *directory,
                                struct mr_error *err)
{
    free(file->directory);
    file->directory = mr_format(err, "%s/", directory);
    if (file->directory && open_draft(file, 0600, err) == 0)
        return 0;
    mr_error_append(err, " by way of %s; choose another directory with -T or TMPDIR", directory);
    return -1;
}

/* These hold access control lists and security labels. */
static bool copy_attributes(int from, int to)
{
    char names[4096];
    char value[4096];
    ssize_t size = flistxattr(from, names, sizeof names);
    if (size < 0)
        return errno == ENOTSUP;
    (void)fremovexattr(to, "system.posix_acl_access"); /* inherited from the directory */
    for (const char *name = names; name < names + size; name += strlen(name) + 1) {
        ssize_t value_size = fgetxattr(from, name, value, sizeof value);
        if (value_size < 0 || fsetxattr(to, name, value, (size_t)value_size, 0) < 0)
            return false;
    }
    return true;
}

/* Whether the draft could be made to pass for the old file. */
static bool take_identity(const struct mr_outfile *file, const struct statx *old)
{
    return old->stx_nlink == 1 && !(old->stx_attributes & STATX_ATTR_MOUNT_ROOT) &&
           fchown(file->fd, old->stx_uid, old->stx_gid) == 0 &&
           copy_attributes(file->target_fd, file->fd) &&
           fchmod(file->fd, old->stx_mode & ALLPERMS) == 0;
}

static int close_fd(int *fd)
{
    int result = *fd < 0 ? 0 : close(*fd);
    *fd = -1;
    return result;
}

static int open_over_old(struct mr_outfile *file, bool is_descriptor,
                         const struct mr_temp_dirs *temp, struct mr_error *err)
{
    struct statx old;
    if (statx(file->target_fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &old) < 0)
        return fail_to("open", file, err);
    if (!S_ISREG(old.stx_mode)) {
        file->fd = file->target_fd;
        file->target_fd = -1;
        return 0;
    }
    file->method = COPY;
    if (is_descriptor || open_draft(file, 0600, err) < 0)
        return file->fd >= 0 ? -1 : open_draft_elsewhere(file, mr_temp_dir(temp, 0), err);
    if (take_identity(file, &old)) {
        file->method = RENAME;
        close_fd(&file->target_fd);
    }
    return 0;
}

static int open_path(struct mr_outfile *file, const struct mr_temp_dirs *temp, struct mr_error *err)
{
    int is_descriptor = follow_links(file, err);
    if (is_descriptor < 0)
        return -1;
    if (is_descriptor && is_standard_output(file->name)) {
        file->fd = STDOUT_FILENO;
        return 0;
    }
    /* Opening the old file proves that we may write it, which a rename would not ask. */
    file->target_fd = open(file->name, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (file->target_fd >= 0)
        return open_over_old(file, is_descriptor, temp, err);
    if (errno != ENOENT || is_descriptor || !*file->name)
        return fail_to("write", file, err);
    file->method = RENAME;
    return open_draft(file, 0666, err);
}

struct mr_outfile *mr_outfile_open(const char *path, const struct mr_temp_dirs *temp,
                                   struct mr_error *err)
{
    struct mr_outfile *file = mr_alloc(1, sizeof *file, err);
    if (!file)
        return NULL;
    file->fd = path ? -1 : STDOUT_FILENO;
    file->target_fd = -1;
    file->name = mr_format(err, "%s", path ? path : "standard output");
    if (!file->name || (path && open_path(file, temp, err) < 0)) {
        mr_outfile_abort(file);
        return NULL;
    }
    return file;
}

int mr_outfile_fd(const struct mr_outfile *file)
{
    return file->fd;
}

const char *mr_outfile_name(const struct mr_outfile *file)
{
    return file->name;
}

/* Truncating a file to its own size frees the blocks past its end. */
static int trim(int fd)
{
    struct stat status;
    return fstat(fd, &status) < 0 ? -1 : ftruncate(fd, status.st_size);
}

/* ext4 takes a fifth less time to write to space that is already allocated. */
void mr_outfile_will_reach(struct mr_outfile *file, uint64_t size)
{
    if (file->method == DIRECT || size <= mr_max(file->allocated, MR_MIB))
        return;
    uint64_t start = file->allocated;
    file->allocated = mr_round_up(size + mr_min(size / 8, 32 * MR_MIB), MR_MIB);
    if (fallocate(file->fd, FALLOC_FL_KEEP_SIZE, (off_t)start, (off_t)(file->allocated - start)) ==
        0)
        return;
    /* A failed call may keep what it got, which is then all that the disk has. */
    (void)trim(file->fd);
    file->allocated = UINT64_MAX;
}

static int sync_directory(const struct mr_outfile *file, struct mr_error *err)
{
    int fd = open(file->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return 0; /* unreadable; a crash would bring back the old file, whole */
    int result = fsync(fd) < 0 && errno != EINVAL ? fail_to("write", file, err) : 0;
    close(fd);
    return result;
}

/* Under the cleanup lock. */
static void disown_draft(struct mr_outfile *file)
{
    mr_cleanup_forget_path(file->draft_path);
    free(file->draft_path);
    file->draft_path = NULL;
}

static int commit_by_rename(struct mr_outfile *file, bool durable, struct mr_error *err)
{
    mr_cleanup_relock();
    int result = rename(file->draft_path, file->target) < 0 ? fail_to("replace", file, err) : 0;
    if (result == 0)
        disown_draft(file);
    mr_cleanup_unlock();
    return result == 0 && durable ? sync_directory(file, err) : result;
}

/* Returns 0 or -1 with errno. */
static int copy_range(const struct mr_outfile *file, off_t start, off_t end)
{
    if (lseek(file->target_fd, start, SEEK_SET) < 0)
        return -1;
    while (start < end) {
        ssize_t sent = sendfile(file->target_fd, file->fd, &start, (size_t)(end - start));
        if (sent == 0)
            errno = EIO;
        if (sent <= 0 && errno != EINTR)
            return -1;
    }
    return 0;
}

/* What lies past the old end goes first, since that can be undone if the disk proves full. */
static int copy_over(struct mr_outfile *file, bool durable, struct mr_error *err)
{
    struct stat draft;
    struct stat old;
    if (fstat(file->fd, &draft) < 0 || fstat(file->target_fd, &old) < 0)
        return fail_to("write", file, err);
    off_t overlap = draft.st_size < old.st_size ? draft.st_size : old.st_size;
    bool holes_filled = overlap == 0 ||
                        fallocate(file->target_fd, FALLOC_FL_KEEP_SIZE, 0, overlap) == 0 ||
                        errno == EOPNOTSUPP;
    if (!holes_filled || copy_range(file, overlap, draft.st_size) < 0) {
        fail_to("write", file, err);
        if (ftruncate(file->target_fd, old.st_size) < 0)
            mr_error_append(err, "; new data is left after its old end");
        return -1;
    }
    if (copy_range(file, 0, overlap) < 0 || ftruncate(file->target_fd, draft.st_size) < 0 ||
        (durable && fsync(file->target_fd) < 0) || close_fd(&file->target_fd) < 0) {
        fail_to("write", file, err);
        mr_error_append(err, "; it may be partly overwritten, but the whole result is in %s",
                        file->draft_path);
        disown_draft(file);
        return -1;
    }
    return 0;
}

/* The draft has a name by now, so that it outlives a crash or a failure in mid-copy. With the lock
 * held, a signal waits until the file is whole. */
static int commit_by_copy(struct mr_outfile *file, bool durable, struct mr_error *err)
{
    if (durable && sync_directory(file, err) < 0)
        return -1;
    mr_cleanup_relock();
    int result = copy_over(file, durable, err);
    mr_cleanup_unlock();
    return result;
}

/* Closing a copy of the descriptor brings a network's late errors to light. So does syncing,
 * which is slower but needs no spare descriptor. */
static int check_written(const struct mr_outfile *file, struct mr_error *err)
{
    int copy = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    bool failed = copy >= 0 ? close(copy) < 0 : fdatasync(file->fd) < 0 && errno != EINVAL;
    return failed ? fail_to("write", file, err) : 0;
}

/* Where there is no old file, a nameless draft needs no hidden name, and so no cleanup. */
static bool commit_by_link(const struct mr_outfile *file)
{
    mr_cleanup_relock();
    bool linked = link_draft(file, file->target) == 0;
    mr_cleanup_unlock();
    return linked;
}

static int commit(struct mr_outfile *file, bool durable, struct mr_error *err)
{
    if (file->method == DIRECT)
        return check_written(file, err);
    if ((file->allocated > 0 && trim(file->fd) < 0) || (durable && fsync(file->fd) < 0))
        return fail_to("write", file, err);
    if (check_written(file, err) < 0)
        return -1;
    if (file->method == RENAME && !file->draft_path && !durable && commit_by_link(file))
        return 0;
    if (!file->draft_path && name_draft(file, 0, err) < 0)
        return -1;
    return (file->method == RENAME ? commit_by_rename : commit_by_copy)(file, durable, err);
}

int mr_outfile_commit(struct mr_outfile *file, bool durable, struct mr_error *err)
{
    int result = commit(file, durable, err);
    mr_outfile_abort(file);
    return result;
}

void mr_outfile_abort(struct mr_outfile *file)
{
    if (!file)
        return;
    if (file->fd != STDOUT_FILENO)
        close_fd(&file->fd);
    close_fd(&file->target_fd);
    if (file->draft_path) {
        mr_cleanup_relock();
        unlink(file->draft_path);
        disown_draft(file);
        mr_cleanup_unlock();
    }
    free(file->directory);
    free(file->target);
    free(file->name);
    free(file);
}
