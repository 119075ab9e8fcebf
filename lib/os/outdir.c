#include "os/outdir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/cleanup.h"

struct mr_outdir {
    const char *path;
    bool exists;
    char *hidden; /* private to the user, as mkdtemp makes it */
    char *draft;  /* inside that, and with the mode of any new directory */
};

/* Inside the directory if it exists, and otherwise beside it: on the same file system. */
static int make_draft(struct mr_outdir *directory, struct mr_error *err)
{
    const char *path = directory->path;
    size_t size = strlen(path);
    while (!directory->exists && size > 0 && path[size - 1] == '/')
        size--;
    while (!directory->exists && size > 0 && path[size - 1] != '/')
        size--;
    char *hidden =
        mr_format(err, "%.*s%s.mrkit-XXXXXX", (int)size, path, directory->exists ? "/" : "");
    if (!hidden || mr_cleanup_lock(err) < 0) {
        free(hidden);
        return -1;
    }
    directory->hidden = mkdtemp(hidden);
    int result = directory->hidden ? mr_cleanup_add_path(hidden, err)
                                   : mr_fail_errno(err, "cannot create %s", path);
    mr_cleanup_unlock();
    if (!directory->hidden)
        free(hidden);
    if (result < 0 || !(directory->draft = mr_format(err, "%s/new", directory->hidden)))
        return -1;
    return mkdir(directory->draft, 0777) < 0 ? mr_fail_errno(err, "cannot create %s", path) : 0;
}

struct mr_outdir *mr_outdir_open(const char *path, struct mr_error *err)
{
    struct mr_outdir *directory = mr_alloc(1, sizeof *directory, err);
    if (!directory)
        return NULL;
    struct stat status;
    *directory = (struct mr_outdir){.path = path, .exists = lstat(path, &status) == 0};
    if (make_draft(directory, err) < 0) {
        mr_outdir_abort(directory);
        return NULL;
    }
    return directory;
}

const char *mr_outdir_draft(const struct mr_outdir *directory)
{
    return directory->draft;
}

/* Without "." and "..". At the end, errno says whether it failed. */
static const char *next_name(DIR *listing)
{
    const struct dirent *entry;
    do {
        errno = 0;
        entry = readdir(listing);
    } while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0));
    return entry ? entry->d_name : NULL;
}

static int move_files(DIR *from, DIR *to, const char *path, const char *family,
                      struct mr_error *err)
{
    const char *name;
    while ((name = next_name(to)))
        if (strncmp(name, family, strlen(family)) == 0 && faccessat(dirfd(from), name, F_OK, 0) < 0)
            return mr_fail(err, MR_ERR_USAGE,
                           "%s/%s: would remain from an earlier run; remove it or use another "
                           "directory",
                           path, name);
    if (errno != 0)
        return mr_fail_errno(err, "cannot read %s", path);
    while ((name = next_name(from)))
        if (renameat(dirfd(from), name, dirfd(to), name) < 0)
            break;
    return errno != 0 ? mr_fail_errno(err, "cannot replace all the files in %s", path) : 0;
}

static int publish(const struct mr_outdir *directory, const char *family, struct mr_error *err)
{
    const char *path = directory->path;
    if (!directory->exists)
        return rename(directory->draft, path) < 0 ? mr_fail_errno(err, "cannot create %s", path)
                                                  : 0;
    DIR *from = opendir(directory->draft);
    DIR *to = from ? opendir(path) : NULL;
    int result =
        to ? move_files(from, to, path, family, err) : mr_fail_errno(err, "cannot read %s", path);
    if (to)
        closedir(to);
    if (from)
        closedir(from);
    return result;
}

int mr_outdir_commit(struct mr_outdir *directory, const char *family, struct mr_error *err)
{
    mr_cleanup_relock();
    int result = publish(directory, family, err);
    mr_cleanup_unlock();
    mr_outdir_abort(directory);
    return result;
}

void mr_outdir_abort(struct mr_outdir *directory)
{
    if (!directory)
        return;
    if (directory->hidden) {
        mr_cleanup_relock();
        mr_remove_tree(directory->hidden);
        mr_cleanup_forget_path(directory->hidden);
        mr_cleanup_unlock();
    }
    free(directory->hidden);
    free(directory->draft);
    free(directory);
}
