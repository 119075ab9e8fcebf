#include "os/copy.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/directory.h"
#include "os/io.h"
#include "os/path.h"

#define COPY_BYTES (256 * MR_KIB)

/* Only advice, which saves ext4 a fifth of the copy. Exactly this much will be written. */
static void allocate_for(int from, int fd)
{
    struct stat status;
    off_t start = lseek(fd, 0, SEEK_CUR);
    if (start >= 0 && fstat(from, &status) == 0 && status.st_size > (off_t)MR_MIB)
        (void)fallocate(fd, FALLOC_FL_KEEP_SIZE, start, status.st_size);
}

int mr_copy_file(const char *path, int fd, const char *name, struct mr_error *err)
{
    int from = open(path, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return mr_fail_errno(err, "%s", path);
    allocate_for(from, fd);
    /* sendfile refuses a file that is open for appending. The loop goes on from where it stops. */
    while (sendfile(fd, from, NULL, MR_GIB) > 0)
        continue;
    uint8_t *block = mr_alloc(1, COPY_BYTES, err);
    ssize_t got = -1;
    while (block && (got = mr_read_some(from, block, COPY_BYTES, path, err)) > 0)
        if (mr_write_all(fd, block, (size_t)got, name, err) < 0)
            break;
    free(block);
    close(from);
    return got == 0 ? 0 : -1;
}

struct copy {
    const char *to;
    bool may_link;
};

static int copy_entry(void *context, const char *directory, const char *name, struct mr_error *err)
{
    const struct copy *copy = context;
    return mr_copy_tree(mr_path("%s/%s", directory, name).text,
                        mr_path("%s/%s", copy->to, name).text, copy->may_link, err);
}

int mr_copy_tree(const char *from, const char *to, bool may_link, struct mr_error *err)
{
    struct stat status;
    if (stat(from, &status) < 0)
        return mr_fail_errno(err, "%s", from);
    if (S_ISDIR(status.st_mode)) {
        if (mr_directory_make(to, err) < 0)
            return -1;
        return mr_directory_visit(from, copy_entry, &(struct copy){to, may_link}, err);
    }
    if (may_link && linkat(AT_FDCWD, from, AT_FDCWD, to, AT_SYMLINK_FOLLOW) == 0)
        return 0;
    int fd = mr_path_create(to, O_EXCL, err);
    return fd < 0 ? -1 : mr_path_close(fd, mr_copy_file(from, fd, to, err), to, err);
}
