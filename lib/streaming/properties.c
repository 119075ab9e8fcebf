#include "streaming/properties.h"

#include <pwd.h>
#include <unistd.h>

#include "base/array.h"
#include "base/slice.h"

enum {
    MAX_SUBSTITUTIONS = 20, /* as in Hadoop */
    MAX_VALUE_BYTES = 1 << 20,
};

#define NEW(name) "mapreduce." name
static const struct {
    const char *old, *current;
} renamed[] = {
    {"fs.default.name", "fs.defaultFS"},
    {"dfs.block.size", "dfs.blocksize"},
    {"io.sort.factor", NEW("task.io.sort.factor")},
    {"io.sort.mb", NEW("task.io.sort.mb")},
    {"job.end.notification.url", NEW("job.end-notification.url")},
    {"keep.failed.task.files", NEW("task.files.preserve.failedtasks")},
    {"key.value.separator.in.input.line",
     NEW("input.keyvaluelinerecordreader.key.value.separator")},
    {"map.output.key.field.separator", NEW("map.output.key.field.separator")},
    {"mapred.cache.archives", NEW("job.cache.archives")},
    {"mapred.cache.files", NEW("job.cache.files")},
    {"mapred.compress.map.output", NEW("map.output.compress")},
    {"mapred.input.dir.recursive", NEW("input.fileinputformat.input.dir.recursive")},
    {"mapred.input.pathFilter.class", NEW("input.pathFilter.class")},
    {"mapred.job.name", NEW("job.name")},
    {"mapred.job.priority", NEW("job.priority")},
    {"mapred.job.queue.name", NEW("job.queuename")},
    {"mapred.line.input.format.linespermap", NEW("input.lineinputformat.linespermap")},
    {"mapred.linerecordreader.maxlength", NEW("input.linerecordreader.line.maxlength")},
    {"mapred.local.dir", NEW("cluster.local.dir")},
    {"mapred.map.max.attempts", NEW("map.maxattempts")},
    {"mapred.map.output.compression.codec", NEW("map.output.compress.codec")},
    {"mapred.map.task.debug.script", NEW("map.debug.script")},
    {"mapred.map.tasks", NEW("job.maps")},
    {"mapred.map.tasks.speculative.execution", NEW("map.speculative")},
    {"mapred.max.map.failures.percent", NEW("map.failures.maxpercent")},
    {"mapred.max.reduce.failures.percent", NEW("reduce.failures.maxpercent")},
    {"mapred.max.split.size", NEW("input.fileinputformat.split.maxsize")},
    {"mapred.min.split.size", NEW("input.fileinputformat.split.minsize")},
    {"mapred.output.compress", NEW("output.fileoutputformat.compress")},
    {"mapred.output.compression.codec", NEW("output.fileoutputformat.compress.codec")},
    {"mapred.output.compression.type", NEW("output.fileoutputformat.compress.type")},
    {"mapred.output.key.comparator.class", NEW("job.output.key.comparator.class")},
    {"mapred.output.value.groupfn.class", NEW("job.output.group.comparator.class")},
    {"mapred.reduce.max.attempts", NEW("reduce.maxattempts")},
    {"mapred.reduce.task.debug.script", NEW("reduce.debug.script")},
    {"mapred.reduce.tasks", NEW("job.reduces")},
    {"mapred.reduce.tasks.speculative.execution", NEW("reduce.speculative")},
    {"mapred.skip.attempts.to.start.skipping", NEW("task.skip.start.attempts")},
    {"mapred.skip.map.max.skip.records", NEW("map.skip.maxrecords")},
    {"mapred.skip.out.dir", NEW("job.skip.outdir")},
    {"mapred.skip.reduce.max.skip.groups", NEW("reduce.skip.maxgroups")},
    {"mapred.task.timeout", NEW("task.timeout")},
    {"mapred.text.key.comparator.options", NEW("partition.keycomparator.options")},
    {"mapred.text.key.partitioner.options", NEW("partition.keypartitioner.options")},
    {"mapred.textoutputformat.separator", NEW("output.textoutputformat.separator")},
    {"min.num.spills.for.combine", NEW("map.combine.minspills")},
    {"sequencefile.filter.class", NEW("input.sequencefileinputfilter.class")},
    {"sequencefile.filter.frequency", NEW("input.sequencefileinputfilter.frequency")},
    {"sequencefile.filter.regex", NEW("input.sequencefileinputfilter.regex")},
};

static const char *current_name(const char *name)
{
    for (size_t i = 0; i < MR_COUNT_OF(renamed); i++)
        if (strcmp(name, renamed[i].old) == 0)
            return renamed[i].current;
    return name;
}

static struct mr_property *find(const struct mr_properties *properties, const char *name)
{
    name = current_name(name);
    for (size_t i = 0; i < properties->count; i++)
        if (strcmp(name, properties->items[i].name) == 0)
            return &properties->items[i];
    return NULL;
}

const char *mr_properties_get(const struct mr_properties *properties, const char *name,
                              const char *otherwise)
{
    const struct mr_property *property = find(properties, name);
    return property && property->value ? property->value : otherwise;
}

static int replace_value(struct mr_property *property, char *value)
{
    if (!value)
        return -1;
    free(property->value);
    property->value = value;
    return 0;
}

int mr_properties_set(struct mr_properties *properties, const char *name, const char *value,
                      enum mr_property_origin origin, struct mr_error *err)
{
    struct mr_property *property = find(properties, name);
    if (property && property->final && origin != MR_PROPERTY_COMMAND_LINE)
        return 0;
    if (!property) {
        property = mr_array_grow(properties->items, properties->count, &properties->capacity,
                                 sizeof *property, err);
        if (!property)
            return -1;
        properties->items = property;
        property += properties->count;
        *property = (struct mr_property){.name = mr_format(err, "%s", current_name(name))};
        if (!property->name)
            return -1;
        properties->count++;
    }
    property->final = origin != MR_PROPERTY_FILE;
    return replace_value(property, mr_format(err, "%s", value));
}

/* `name` may be env.NAME:-DEFAULT, and is then cut short. */
static const char *look_up(const struct mr_properties *properties, char *name)
{
    if (strncmp(name, "env.", 4) == 0) {
        char *otherwise = strstr(name, ":-");
        if (otherwise)
            *otherwise = '\0';
        const char *value = getenv(name + 4);
        return otherwise && !(value && *value) ? otherwise + 2 : value;
    }
    const struct passwd *user = strcmp(name, "user.name") == 0 ? getpwuid(getuid()) : NULL;
    return mr_properties_get(properties, name, user ? user->pw_name : NULL);
}

/* Replaces the first variable that has a value: 1, or 0 if there is none, or -1. */
static int substitute(const struct mr_properties *properties, struct mr_property *property,
                      struct mr_error *err)
{
    for (const char *start = property->value; (start = strstr(start, "${")); start++) {
        size_t size = strcspn(start + 2, "}$ ");
        if (start[2 + size] != '}')
            continue;
        char *name = mr_format(err, "%.*s", (int)size, start + 2);
        if (!name)
            return -1;
        const char *value = look_up(properties, name);
        int result = 0;
        if (value && value != property->value) {
            char *text = mr_format(err, "%.*s%s%s", (int)(start - property->value), property->value,
                                   value, start + 3 + size);
            result = replace_value(property, text) < 0 ? -1 : 1;
        }
        free(name);
        if (result != 0)
            return result;
    }
    return 0;
}

int mr_properties_expand(struct mr_properties *properties, struct mr_error *err)
{
    for (size_t i = 0; i < properties->count; i++) {
        struct mr_property *property = &properties->items[i];
        for (int count = 0, result; (result = substitute(properties, property, err)) != 0;) {
            if (result < 0)
                return -1;
            if (++count > MAX_SUBSTITUTIONS || strlen(property->value) > MAX_VALUE_BYTES)
                return mr_fail(err, MR_ERR_USAGE, "%s: too many ${...} substitutions",
                               property->name);
        }
    }
    return 0;
}
