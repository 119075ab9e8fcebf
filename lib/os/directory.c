#include "os/directory.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

int mr_directory_visit(const char *path, mr_entry_visitor *visit, void *context,
                       struct mr_error *err)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_child, by_name);
    if (count < 0)
        return mr_fail_errno(err, "%s", path);
    int result = 0;
    for (int i = 0; i < count; i++) {
        if (result == 0)
            result = visit(context, path, entries[i]->d_name, err);
        free(entries[i]);
    }
    free(entries);
    return result;
}

int mr_directory_make(const char *path, struct mr_error *err)
{
    if (mkdir(path, 0777) < 0 && errno != EEXIST)
        return mr_fail_errno(err, "cannot make %s", path);
    return 0;
}
