#include "stream/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static int resolve(const struct mr_library *library, struct mr_error *err)
{
    void *handle = dlopen(library->soname, RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return mr_fail(err, MR_ERR_SYSTEM, "cannot load %s; is it installed?", dlerror());
    char *slot = library->functions;
    for (const char *name = library->names; *name; name += strlen(name) + 1) {
        void *function = dlsym(handle, name);
        if (!function)
            return mr_fail(err, MR_ERR_SYSTEM, "%s is too old: it lacks %s", library->soname, name);
        memcpy(slot, (const void *)&function, sizeof function);
        slot += sizeof function;
    }
    return 0;
}

int mr_library_load(struct mr_library *library, struct mr_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (library->loaded)
        return 0;
    pthread_mutex_lock(&lock);
    int result = library->loaded ? 0 : resolve(library, err);
    library->loaded = result == 0;
    pthread_mutex_unlock(&lock);
    return result;
}
