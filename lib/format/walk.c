#include "format/walk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/directory.h"

static bool holds_sequence_file(int directory, const char *name)
{
    char magic[4];
    int fd = openat(directory, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool found = read(fd, magic, sizeof magic) == sizeof magic && memcmp(magic, "SEQ\6", 4) == 0;
    close(fd);
    return found;
}

static bool is_mapfile(const char *path)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool found = holds_sequence_file(fd, "index") && holds_sequence_file(fd, "data");
    close(fd);
    return found;
}

static int walk_entry(void *files, const char *directory, const char *name, struct mr_error *err)
{
    if (name[0] == '.' || strcmp(name, "_SUCCESS") == 0 || strcmp(name, "_logs") == 0)
        return 0;
    bool has_slash = directory[strlen(directory) - 1] == '/';
    char *path = mr_format(err, "%s%s%s", directory, has_slash ? "" : "/", name);
    int result = path ? mr_walk(path, files, err) : -1;
    free(path);
    return result;
}

int mr_walk(const char *path, struct mr_descriptors *files, struct mr_error *err)
{
    struct stat status = {0};
    if (strcmp(path, "-") != 0 && stat(path, &status) < 0)
        return mr_fail_errno(err, "%s", path);
    if (S_ISDIR(status.st_mode))
        return is_mapfile(path) ? walk_entry(files, path, "data", err)
                                : mr_directory_visit(path, walk_entry, files, err);
    struct mr_descriptor *file = mr_descriptors_add(files, err);
    if (!file || !(file->path = mr_format(err, "%s", path)))
        return -1;
    file->whole = true;
    file->length = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    file->file_bytes = S_ISREG(status.st_mode) ? file->length : UINT64_MAX;
    return 0;
}
