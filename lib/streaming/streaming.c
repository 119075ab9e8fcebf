/* streaming.c - the order of the steps, and the settings that concern the job as a whole. */
#include "streaming/translation.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/units.h"

void mr_translation_refuse(struct mr_translation *t, const char *format, ...)
{
    char text[sizeof t->err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (!t->failed)
        mr_error_set(t->err, MR_ERR_USAGE, "%s", text);
    t->failed = true;
}

const char *mr_translation_text(struct mr_translation *t, const char *name, const char *otherwise)
{
    return mr_properties_get(&t->job->properties, name, otherwise);
}

/* Hadoop ignores white space around a number or a truth value. */
static const char *trimmed(struct mr_translation *t, const char *name)
{
    static const char blanks[] = " \t\r\n";
    const char *text = mr_translation_text(t, name, "");
    text += strspn(text, blanks);
    size_t size = strlen(text);
    while (size > 0 && strchr(blanks, text[size - 1]))
        size--;
    return mr_words_add(&t->scratch, "%.*s", (int)size, text);
}

uint64_t mr_translation_count(struct mr_translation *t, const char *name, uint64_t otherwise)
{
    const char *text = trimmed(t, name);
    struct mr_error err;
    uint64_t count;
    if (*text == '\0')
        return otherwise;
    if (mr_parse_count(text, &count, &err) == 0)
        return count;
    mr_translation_refuse(t, "%s: %s", name, err.message);
    return otherwise;
}

bool mr_translation_flag(struct mr_translation *t, const char *name, bool otherwise)
{
    const char *text = trimmed(t, name);
    return strcasecmp(text, "true") == 0 || (otherwise && strcasecmp(text, "false") != 0);
}

bool mr_is_hadoop_class(const char *given, const char *simple_name)
{
    static const char package[] = "org.apache.hadoop.";
    bool qualified = strncmp(given, package, sizeof package - 1) == 0;
    return strcmp(qualified ? strrchr(given, '.') + 1 : given, simple_name) == 0;
}

static void refuse_unsupported(struct mr_translation *t)
{
    static const char *const names[] = {
        "aggregate.max.num.unique.values",
        "mapred.combiner.class",
        "mapred.map.runner.class",
        "mapred.mapper.class",
        "mapred.reducer.class",
        "mapreduce.input.pathFilter.class",
        "mapreduce.job.combine.class",
        "mapreduce.job.combiner.group.comparator.class",
        "mapreduce.job.inputformat.class",
        "mapreduce.job.map.class",
        "mapreduce.job.output.group.comparator.class",
        "mapreduce.job.outputformat.class",
        "mapreduce.job.partitioner.class",
        "mapreduce.job.reduce.class",
        "stream.io.identifier.resolver.class",
        "stream.recordreader.class",
    };
    for (size_t i = 0; i < MR_COUNT_OF(names); i++) {
        const char *value = mr_translation_text(t, names[i], NULL);
        if (value)
            mr_translation_refuse(t, "%s=%s is not supported", names[i], value);
    }
    if (mr_translation_count(t, "mapreduce.reduce.skip.maxgroups", 0) > 0)
        mr_translation_refuse(t, "mapreduce.reduce.skip.maxgroups is not supported");
    const char *system = mr_translation_text(t, "fs.defaultFS", "local");
    if (strcmp(system, "local") != 0 && strncmp(system, "file:", 5) != 0)
        mr_translation_refuse(t, "fs.defaultFS=%s is not supported; use -fs file:///", system);
}

static void translate_failures(struct mr_translation *t)
{
    mr_translation_add(t, "--attempts=%" PRIu64 ",%" PRIu64,
                       mr_translation_count(t, "mapreduce.map.maxattempts", 4),
                       mr_translation_count(t, "mapreduce.reduce.maxattempts", 4));
    uint64_t maps = mr_translation_count(t, "mapreduce.map.failures.maxpercent", 0);
    uint64_t reduces = mr_translation_count(t, "mapreduce.reduce.failures.maxpercent", 0);
    if (maps > 0 || reduces > 0)
        mr_translation_add(t, "--tolerate=%" PRIu64 ",%" PRIu64, maps, reduces);
    uint64_t milliseconds = mr_translation_count(t, "mapreduce.task.timeout", 0);
    if (milliseconds > 0)
        mr_translation_add(t, "--timeout=%" PRIu64, (milliseconds - 1) / 1000 + 1);
    uint64_t records = mr_translation_count(t, "mapreduce.map.skip.maxrecords", 0);
    if (records > 0)
        mr_translation_add(t, "--skip-bad-records=%" PRIu64, mr_min(records, INT32_MAX));
    const char *name = mr_translation_text(t, "mapreduce.job.name", "");
    if (*name)
        mr_translation_add(t, "--name=%s", name);
}

static void count_reducers(struct mr_translation *t)
{
    static const char name[] = "mapreduce.job.reduces";
    struct mr_streaming_job *job = t->job;
    const char *given = job->reducer && strcmp(job->reducer, "NONE") == 0 ? "0" : job->reducers;
    if (given && mr_properties_set(&job->properties, name, given, MR_PROPERTY_COMMAND_LINE, t->err))
        t->failed = true;
    t->reducers = mr_translation_count(t, name, 1);
    mr_translation_add(t, "--parts=%" PRIu64, t->reducers);
}

static int place_output(struct mr_translation *t, struct mr_error *err)
{
    struct stat status;
    const char *path = mr_local_path(t->job->output, err);
    if (!path)
        return -1;
    if (lstat(path, &status) == 0)
        return mr_fail(err, MR_ERR_DATA, "%s: the output directory already exists", path);
    mr_translation_add(t, "--output=%s", path);
    return 0;
}

int mr_streaming_translate(struct mr_streaming_job *job, struct mr_words *command,
                           struct mr_words *inputs, struct mr_error *err)
{
    if (job->inputs.count == 0 || !job->output)
        return mr_fail(err, MR_ERR_USAGE, "-input and -output are required");
    if (mr_properties_expand(&job->properties, err) < 0)
        return -1;
    struct mr_translation t = {
        .job = job, .command = command, .err = err, .has_mapper = !mr_is_identity(job->mapper)};
    refuse_unsupported(&t);
    count_reducers(&t);
    mr_words_add_list(&job->files, mr_translation_text(&t, "mapreduce.job.cache.files", ""));
    mr_words_add_list(&job->archives, mr_translation_text(&t, "mapreduce.job.cache.archives", ""));

    mr_translate_input(&t);
    mr_translate_mapper(&t);
    t.failed = t.failed || place_output(&t, err) < 0 ||
               mr_list_inputs(&job->inputs, t.subdirectories, inputs, err) < 0;
    if (t.reducers > 0) {
        mr_translate_shuffle(&t, inputs);
        mr_translate_reducer(&t);
    }
    mr_translate_output(&t);
    mr_translate_surroundings(&t);
    translate_failures(&t);

    const struct mr_words *lists[] = {&t.scratch,  command,        &job->inputs,
                                      &job->files, &job->archives, &job->environment};
    for (size_t i = 0; i < MR_COUNT_OF(lists); i++)
        t.failed |= mr_words_check(lists[i], err) < 0;
    mr_words_free(&t.scratch);
    return t.failed ? -1 : 0;
}
