#include "plugin/loader.h"

#include <dlfcn.h>
#include <string.h>

#include "base/memory.h"

int mr_plugin_load(const char *path, struct mrkit_plugin *plugin, struct mr_error *err)
{
    char *file = mr_format(err, "%s%s", strchr(path, '/') ? "" : "./", path);
    if (!file)
        return -1;
    void *object = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    free(file);
    if (!object)
        return mr_fail(err, MR_ERR_USAGE, "cannot load the plugin: %s", dlerror());
    const struct mrkit_plugin *found = dlsym(object, "mrkit_plugin");
    if (!found)
        return mr_fail(err, MR_ERR_USAGE,
                       "%s is not a plugin: it does not define mrkit_plugin; see mrkit_plugin(3)",
                       path);
    if (found->version == 0)
        return mr_fail(err, MR_ERR_USAGE, "%s: mrkit_plugin must start with MRKIT_PLUGIN_HEAD",
                       path);
    if (found->version > MRKIT_PLUGIN_VERSION)
        return mr_fail(err, MR_ERR_USAGE,
                       "%s needs version %u of the plugin interface, and this is version %u; "
                       "rebuild it or upgrade mrkit",
                       path, found->version, MRKIT_PLUGIN_VERSION);
    *plugin = (struct mrkit_plugin){0};
    memcpy(plugin, found, mr_min(found->size, sizeof *plugin));
    return 0;
}
