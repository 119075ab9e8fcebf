#include "os/path.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/io.h"

struct mr_path mr_path(const char *format, ...)
{
    struct mr_path path;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(path.text, sizeof path.text, format, args);
    va_end(args);
    return path;
}

bool mr_path_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

bool mr_path_is_within(const char *path, const char *directory)
{
    size_t size = strlen(directory);
    return strncmp(path, directory, size) == 0 && (path[size] == '/' || path[size] == '\0');
}

static int read_rest(int fd, const char *path, uint64_t offset, struct mr_buffer *text,
                     struct mr_error *err)
{
    for (text->size = 0;;) {
        if (mr_buffer_reserve(text, 4 * MR_KIB, err) < 0)
            return -1;
        size_t room = text->capacity - text->size;
        ssize_t got =
            mr_pread_full(fd, text->data + text->size, room, offset + text->size, path, err);
        if (got < 0)
            return -1;
        text->size += (size_t)got;
        text->data[text->size] = '\0';
        if ((size_t)got < room)
            return 0;
    }
}

int mr_path_load(const char *path, uint64_t offset, struct mr_buffer *text, struct mr_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return mr_fail_errno(err, "%s", path);
    int result = read_rest(fd, path, offset, text, err);
    close(fd);
    return result;
}

const char *mr_path_tail(const char *path, size_t limit_bytes, struct mr_buffer *text)
{
    struct stat status;
    struct mr_error ignored;
    if (stat(path, &status) < 0)
        return "";
    uint64_t offset = mr_max((size_t)status.st_size, limit_bytes) - limit_bytes;
    if (mr_path_load(path, offset, text, &ignored) < 0)
        return "";
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] == '\0')
            text->data[i] = '?';
    char *tail = (char *)text->data, *newline = strchr(tail, '\n');
    if (offset > 0 && newline && newline[1]) {
        text->size = strlen(newline + 1);
        memmove(tail, newline + 1, text->size + 1);
    }
    return tail;
}

int mr_path_create(const char *path, int flags, struct mr_error *err)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
    return fd < 0 ? mr_fail_errno(err, "%s", path) : fd;
}

int mr_path_close(int fd, int result, const char *path, struct mr_error *err)
{
    if (close(fd) < 0 && result == 0)
        return mr_fail_errno(err, "%s: cannot write", path);
    return result;
}

int mr_path_save(const char *path, int flags, struct mr_slice text, struct mr_error *err)
{
    int fd = mr_path_create(path, flags, err);
    if (fd < 0)
        return -1;
    int result =
        (flags & O_APPEND ? mr_append_all : mr_write_all)(fd, text.data, text.size, path, err);
    return mr_path_close(fd, result, path, err);
}
