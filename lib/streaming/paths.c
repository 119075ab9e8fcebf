#include "streaming/paths.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"

const char *mr_local_path(const char *uri, struct mr_error *err)
{
    if (strncmp(uri, "file:/", 6) == 0)
        return uri + (strncmp(uri, "file:///", 8) == 0 ? 7 : 5);
    size_t scheme = strspn(uri, "abcdefghijklmnopqrstuvwxyz0123456789");
    if (scheme == 0 || strncmp(uri + scheme, ":/", 2) != 0)
        return uri;
    mr_error_set(err, MR_ERR_USAGE, "%s: only local or mounted files can be used, not %.*s", uri,
                 (int)scheme, uri);
    return NULL;
}

static bool is_hidden(const char *path)
{
    size_t end = strlen(path);
    while (end > 1 && path[end - 1] == '/')
        end--;
    size_t start = end;
    while (start > 0 && path[start - 1] != '/')
        start--;
    bool only_dots = end - start <= 2 && strspn(path + start, ".") >= end - start;
    return !only_dots && (path[start] == '_' || path[start] == '.');
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '_' && entry->d_name[0] != '.';
}

static int add_path(const char *path, bool named, enum mr_subdirectories rule,
                    struct mr_words *files, struct mr_error *err)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return mr_fail(err, MR_ERR_DATA, "%s: cannot read: %m", path);
    if (!S_ISDIR(status.st_mode) || (!named && rule == MR_SUBDIRECTORIES_MAPFILES)) {
        /* mr-run takes "-" for standard input. */
        mr_words_add(files, "%s%s%s", path[0] == '-' ? "./" : "", path,
                     S_ISDIR(status.st_mode) ? "/data" : "");
        return 0;
    }
    if (!named && rule == MR_SUBDIRECTORIES_REFUSED)
        return mr_fail(err, MR_ERR_DATA,
                       "%s: not a file; to read subdirectories, give "
                       "-D mapreduce.input.fileinputformat.input.dir.recursive=true",
                       path);
    struct dirent **entries;
    int count = scandir(path, &entries, is_visible, alphasort), result = 0;
    if (count < 0)
        return mr_fail(err, MR_ERR_DATA, "%s: cannot list: %m", path);
    for (int i = 0; i < count; i++) {
        if (result == 0) {
            const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
            char *inner = mr_format(err, "%s%s%s", path, slash, entries[i]->d_name);
            result = inner ? add_path(inner, false, rule, files, err) : -1;
            free(inner);
        }
        free(entries[i]);
    }
    free(entries);
    return result;
}

/* Left to itself, glob passes over a directory that it cannot list. */
static int stops_glob(const char *path, int error)
{
    (void)path;
    return error != ENOENT && error != ENOTDIR;
}

/* It also takes a name that it may not look up for one that is absent. Such a name is made to
 * match, as a directory so that the pattern can go on below it, and add_path then refuses it. */
static int match_if_denied(int result, struct stat *status)
{
    if (result == 0 || errno != EACCES)
        return result;
    *status = (struct stat){.st_mode = S_IFDIR};
    return 0;
}

static int stat_for_glob(const char *path, struct stat *status)
{
    return match_if_denied(stat(path, status), status);
}

static int lstat_for_glob(const char *path, struct stat *status)
{
    return match_if_denied(lstat(path, status), status);
}

static void *opendir_for_glob(const char *path)
{
    return opendir(path);
}

static struct dirent *readdir_for_glob(void *directory)
{
    return readdir(directory);
}

static void closedir_for_glob(void *directory)
{
    closedir(directory);
}

static int add_pattern(const char *uri, enum mr_subdirectories rule, struct mr_words *files,
                       struct mr_error *err)
{
    const char *pattern = mr_local_path(uri, err);
    if (!pattern)
        return -1;
    glob_t matches = {
        .gl_stat = stat_for_glob,
        .gl_lstat = lstat_for_glob,
        .gl_opendir = opendir_for_glob,
        .gl_readdir = readdir_for_glob,
        .gl_closedir = closedir_for_glob,
    };
    int result = 0, found = glob(pattern, GLOB_BRACE | GLOB_ALTDIRFUNC, stops_glob, &matches);
    if (found == GLOB_NOSPACE)
        result = mr_fail(err, MR_ERR_SYSTEM, "out of memory");
    else if (found == GLOB_ABORTED)
        result = mr_fail(err, MR_ERR_DATA, "%s: cannot list a directory that it matches", uri);
    size_t visible = 0;
    for (size_t i = 0; result == 0 && i < matches.gl_pathc; i++) {
        if (!is_hidden(matches.gl_pathv[i])) {
            visible++;
            result = add_path(matches.gl_pathv[i], true, rule, files, err);
        }
    }
    if (result == 0 && visible == 0)
        result = mr_fail(err, MR_ERR_DATA, "%s: the input path does not exist%s", uri,
                         matches.gl_pathc ? " (names that start with _ or . are ignored)" : "");
    globfree(&matches);
    return result;
}

struct sized {
    char *path;
    off_t size;
    size_t rank;
};

static int larger_first(const void *left, const void *right)
{
    const struct sized *a = left, *b = right;
    return a->size != b->size ? (a->size < b->size) - (a->size > b->size)
                              : (a->rank > b->rank) - (a->rank < b->rank);
}

int mr_list_inputs(const struct mr_words *patterns, enum mr_subdirectories rule,
                   struct mr_words *files, struct mr_error *err)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (add_pattern(patterns->items[i], rule, files, err) < 0)
            return -1;
    struct sized *order = mr_alloc(files->count + 1, sizeof *order, err);
    if (!order)
        return -1;
    for (size_t i = 0; i < files->count; i++) {
        struct stat status;
        off_t size = stat(files->items[i], &status) == 0 ? status.st_size : 0;
        order[i] = (struct sized){files->items[i], size, i};
    }
    qsort(order, files->count, sizeof *order, larger_first);
    for (size_t i = 0; i < files->count; i++)
        files->items[i] = order[i].path;
    free(order);
    return mr_words_check(files, err);
}
