#include "job/environment.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/memory.h"

struct setter { /* keeps its first error */
    int result;
    struct mr_error *err;
};

/* `names` are separated by spaces. */
MR_PRINTF(3, 4) static void set(struct setter *setter, const char *names, const char *format, ...)
{
    char *value;
    va_list args;
    va_start(args, format);
    int size = vasprintf(&value, format, args);
    va_end(args);
    struct mr_path list = mr_path("%s", names);
    for (char *rest = list.text; rest && setter->result == 0;)
        if (size < 0 || setenv(strsep(&rest, " "), value, 1) < 0)
            setter->result = mr_fail_errno(setter->err, "cannot set %s", names);
    if (size >= 0)
        free(value);
}

static void set_hadoop_names(struct setter *setter, const struct mr_job *job,
                             const struct mr_task *task, const char *label, const char *directory)
{
    bool is_map = task->id.stage == MR_STAGE_MAP;
    struct mr_path id = mr_path("%s_%c_%06zu", job->id, is_map ? 'm' : 'r', task->id.index);
    size_t attempts_before = mr_max(strtoul(label, NULL, 10), 1) - 1;
    set(setter, "mapreduce_job_id mapred_job_id", "job_%s", job->id);
    set(setter, "mapreduce_task_id mapred_tip_id", "task_%s", id.text);
    set(setter, "mapreduce_task_attempt_id mapred_task_id", "attempt_%s_%zu", id.text,
        attempts_before);
    set(setter, "mapreduce_task_partition mapred_task_partition", "%zu", task->id.index);
    set(setter, "mapreduce_task_ismap mapred_task_is_map", "%s", is_map ? "true" : "false");
    set(setter, "mapreduce_task_output_dir mapred_work_output_dir", "file:%s/side", directory);
    set(setter, "mapreduce_job_maps", "%" PRIu64, task->maps);
    set(setter, "mapreduce_job_reduces", "%" PRIu64, job->parts);
}

int mr_environment_set(const struct mr_job *job, const struct mr_task *task, const char *label,
                       const char *temp, struct mr_error *err)
{
    /* A make that the user's code runs has nothing to do with ours. */
    static const char *const of_make[] = {"MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES"};
    for (size_t i = 0; i < MR_COUNT_OF(of_make); i++)
        unsetenv(of_make[i]);

    struct setter setter = {.err = err};
    struct mr_path directory = mr_attempt_path(job->directory, task->id, label);
    set(&setter, "MRKIT_REPORT", "%s/report", directory.text);
    if (!task->step->user_code)
        return setter.result;

    set(&setter, "MRKIT_JOB_NAME", "%s", job->name);
    set(&setter, "MRKIT_JOB_DIR", "%s", job->directory);
    set(&setter, "MRKIT_TASK_ID", "%s", mr_task_name(task->id).text);
    set(&setter, "MRKIT_PART", "%zu", task->id.index);
    set(&setter, "MRKIT_ATTEMPT", "%s", label);
    set(&setter, "MRKIT_SCRATCH", "%s/scratch", job->directory);
    set(&setter, "MRKIT_OUTPUT_DIR", "%s/side", directory.text);
    set_hadoop_names(&setter, job, task, label, directory.text);
    for (const char *entry = NULL; (entry = mr_job_next(job, NULL, "variable", entry));) {
        int size = (int)strcspn(entry, "=");
        set(&setter, mr_path("%.*s", size, entry).text, "%s", entry + size + (entry[size] != '\0'));
    }
    set(&setter, "TMPDIR", "%s", temp);
    return setter.result;
}
