#include "job/job.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"

const char *const mr_stage_names[MR_STAGE_COUNT] = {"map", "sample", "deal", "reduce", "merge"};

struct mr_task_name mr_task_name(struct mr_task_id id)
{
    struct mr_task_name name;
    (void)snprintf(name.text, sizeof name.text, "%s-%05zu", mr_stage_names[id.stage], id.index);
    return name;
}

/* What follows `word` and `separator` at the start of the text, or NULL. */
static const char *after(const char *text, const char *word, char separator)
{
    size_t size = strlen(word);
    return strncmp(text, word, size) == 0 && text[size] == separator ? text + size + 1 : NULL;
}

bool mr_stage_parse(const char *name, enum mr_stage *stage)
{
    for (*stage = 0; *stage < MR_STAGE_COUNT; ++*stage)
        if (after(name, mr_stage_names[*stage], '\0'))
            return true;
    return false;
}

bool mr_task_id_parse(const char *name, struct mr_task_id *id)
{
    for (enum mr_stage stage = 0; stage < MR_STAGE_COUNT; stage++) {
        const char *digits = after(name, mr_stage_names[stage], '-');
        struct mr_error ignored;
        uint64_t index;
        if (digits && mr_parse_count(digits, &index, &ignored) == 0) {
            *id = (struct mr_task_id){stage, index};
            return index < MR_MAX_STAGE_TASKS;
        }
    }
    return false;
}

struct setting {
    const char *name;
    size_t offset;
    bool is_number;
};
#define SETTING(type, member)                                                        \
    {                                                                                \
#member, offsetof(struct type, member),                                            \
            _Generic(((struct type *)NULL)->member, uint64_t : true, const char * : false) \
    }

static const struct setting job_settings[] = {
    SETTING(mr_job, name),
    SETTING(mr_job, id),
    SETTING(mr_job, caller_directory),
    SETTING(mr_job, tool_directory),
    SETTING(mr_job, output),
    SETTING(mr_job, suffix),
    SETTING(mr_job, launcher),
    SETTING(mr_job, debug_script),
    SETTING(mr_job, force),
    SETTING(mr_job, lazy),
    SETTING(mr_job, temporary),
    SETTING(mr_job, isolate),
    SETTING(mr_job, speculate),
    SETTING(mr_job, progress),
    SETTING(mr_job, parts),
    SETTING(mr_job, slots),
    SETTING(mr_job, memory_bytes),
    SETTING(mr_job, cpus),
    SETTING(mr_job, task_memory_bytes),
    SETTING(mr_job, timeout_ms),
    SETTING(mr_job, skip_records),
    SETTING(mr_job, niceness),
    {0},
};

static const struct setting step_settings[] = {
    SETTING(mr_step, command),
    SETTING(mr_step, save_command),
    SETTING(mr_step, splits),
    SETTING(mr_step, tasks),
    SETTING(mr_step, user_code),
    SETTING(mr_step, attempts),
    SETTING(mr_step, tolerated_percent),
    {0},
};

static const char *next_entry(const char *entry)
{
    return entry + strlen(entry) + 1;
}

static const char *text_end(const struct mr_job *job)
{
    return (const char *)job->text.data + job->text.size;
}

const char *mr_job_next(const struct mr_job *job, const struct mr_step *step, const char *name,
                        const char *previous)
{
    const char *entry = step ? step->entries : (const char *)job->text.data;
    const char *end = step ? step->entries_end : text_end(job);
    for (entry = previous ? next_entry(previous) : entry; entry < end; entry = next_entry(entry))
        if (after(entry, name, '='))
            return after(entry, name, '=');
    return NULL;
}

/* A setting that is missing is empty, or 0. */
static int fill(const struct mr_job *job, const struct mr_step *step, const struct setting *table,
                void *object, struct mr_error *err)
{
    for (; table->name; table++) {
        const char *value = mr_job_next(job, step, table->name, NULL);
        void *member = (char *)object + table->offset;
        if (!table->is_number) {
            *(const char **)member = value ? value : "";
        } else if (value && *value && mr_parse_count(value, member, err) < 0) {
            mr_error_prepend(err, "%s/settings: %s: ", job->directory, table->name);
            return -1;
        }
    }
    return 0;
}

static int read_steps(struct mr_job *job, struct mr_error *err)
{
    for (const char *name = NULL; (name = mr_job_next(job, NULL, "stage", name));)
        job->step_count++;
    if (job->step_count == 0)
        return mr_fail(err, MR_ERR_DAMAGE, "%s/settings: there is no stage", job->directory);
    job->steps = mr_alloc(job->step_count, sizeof *job->steps, err);
    if (!job->steps)
        return -1;

    const char *name = mr_job_next(job, NULL, "stage", NULL);
    for (struct mr_step *step = job->steps; name; step++) {
        if (!mr_stage_parse(name, &step->stage))
            return mr_fail(err, MR_ERR_DAMAGE, "%s/settings: unknown stage", job->directory);
        step->entries = next_entry(name);
        name = mr_job_next(job, NULL, "stage", name);
        step->entries_end = name ? name - strlen("stage=") : text_end(job);
        if (fill(job, step, step_settings, step, err) < 0)
            return -1;
    }
    return 0;
}

static int load(struct mr_job *job, const char *directory, struct mr_error *err)
{
    job->directory = realpath(directory, NULL);
    if (!job->directory)
        return mr_fail_errno(err, "%s", directory);
    if (mr_path_load(mr_path("%s/settings", job->directory).text, 0, &job->text, err) < 0) {
        mr_error_prepend(err, "%s is not a job directory: ", directory);
        return -1;
    }
    return fill(job, NULL, job_settings, job, err) < 0 ? -1 : read_steps(job, err);
}

struct mr_job *mr_job_open(const char *directory, struct mr_error *err)
{
    struct mr_job *job = mr_alloc(1, sizeof *job, err);
    if (job && load(job, directory, err) < 0) {
        mr_job_close(job);
        return NULL;
    }
    return job;
}

void mr_job_close(struct mr_job *job)
{
    if (!job)
        return;
    mr_buffer_free(&job->text);
    free(job->steps);
    free(job->directory);
    free(job);
}

struct mr_path mr_job_done_path(const struct mr_job *job, struct mr_task_id id, const char *entry)
{
    return mr_path("%s/done/%s%s%s", job->directory, mr_task_name(id).text, *entry ? "/" : "",
                   entry);
}

struct mr_path mr_attempt_path(const char *directory, struct mr_task_id id, const char *label)
{
    return mr_path("%s/attempts/%s.%s", directory, mr_task_name(id).text, label);
}

struct mr_path mr_log_path(const char *directory, struct mr_task_id id, const char *label)
{
    return mr_path("%s/_logs/%s.%s.log", directory, mr_task_name(id).text, label);
}

struct mr_path mr_skipping_path(const char *directory, struct mr_task_id id)
{
    return mr_path("%s/_logs/skipped/%s", directory, mr_task_name(id).text);
}

static int open_lock(const char *directory)
{
    return open(mr_path("%s/job.lock", directory).text, O_RDWR | O_CLOEXEC);
}

void mr_job_hold(const struct mr_job *job)
{
    int fd = open_lock(job->directory);
    if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0)
        close(fd);
}

bool mr_job_is_running(const char *directory)
{
    int fd = open_lock(directory);
    if (fd < 0)
        return false;
    bool held = flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
    close(fd);
    return held;
}
