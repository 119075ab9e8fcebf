#include "job/task.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

#include "job/fields.h"
#include "job/text.h"
#include "os/limits.h"

#define HOLE "\1"
#define MEMORY "memory="
#define TOOL_MIN_BYTES (8 * MR_MIB)
/* A longer split is passed in a file, to keep commands far below the kernel's limit. */
#define INLINE_SPLIT_BYTES (4 * MR_KIB)

static struct mr_path task_path(const struct mr_job *job, struct mr_task_id id, const char *suffix)
{
    return mr_path("%s/tasks/%s%s", job->directory, mr_task_name(id).text, suffix);
}

static bool split_is_inline(const struct mr_task *task)
{
    return strlen(task->split) <= INLINE_SPLIT_BYTES;
}

int mr_task_save(const struct mr_job *job, const struct mr_task *task, struct mr_error *err)
{
    struct mr_buffer text = {0};
    int result = mr_buffer_printf(
        &text, err, "%" PRIu64 "\t%td\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\n",
        task->fingerprint, task->step - job->steps, task->peers, task->maps, task->memory_bytes,
        task->threads);
    size_t numbers_size = text.size;
    if (result == 0)
        result = mr_buffer_printf(&text, err, "%s\n", task->split);
    if (result == 0 && !split_is_inline(task))
        result = mr_path_save(task_path(job, task->id, ".split").text, O_TRUNC,
                              mr_slice_from(mr_buffer_slice(&text), numbers_size), err);
    if (result == 0)
        result =
            mr_path_save(task_path(job, task->id, "").text, O_TRUNC, mr_buffer_slice(&text), err);
    mr_buffer_free(&text);
    return result;
}

int mr_task_load(const struct mr_job *job, struct mr_task_id id, struct mr_task *task,
                 struct mr_error *err)
{
    *task = (struct mr_task){.id = id};
    struct mr_path path = task_path(job, id, "");
    if (mr_path_load(path.text, 0, &task->text, err) < 0)
        return -1;
    uint64_t step = 0;
    uint64_t *numbers[] = {&task->fingerprint,  &step,         &task->peers, &task->maps,
                           &task->memory_bytes, &task->threads};
    char *cursor = (char *)task->text.data, *fields[MR_COUNT_OF(numbers)];
    if (!mr_next_fields(&cursor, fields, MR_COUNT_OF(fields)) || !strchr(cursor, '\n'))
        return mr_fail(err, MR_ERR_DAMAGE, "%s: the file is cut short", path.text);
    for (size_t i = 0; i < MR_COUNT_OF(numbers); i++)
        *numbers[i] = strtoull(fields[i], NULL, 10);
    if (step >= job->step_count)
        return mr_fail(err, MR_ERR_DAMAGE, "%s: the task is not of this job", path.text);
    task->step = &job->steps[step];
    task->split = strsep(&cursor, "\n");
    return 0;
}

void mr_task_free(struct mr_task *task)
{
    mr_buffer_free(&task->text);
}

/* Adds up the tools of a pipeline, and their weights. */
static uint64_t count_tools(const char *command, uint64_t *weights)
{
    uint64_t tools = 0;
    *weights = 0;
    for (const char *at = command; (at = strstr(at, HOLE MEMORY)); tools++) {
        at += strlen(HOLE MEMORY);
        *weights += strtoull(at, NULL, 10);
    }
    return tools;
}

uint64_t mr_step_min_memory_bytes(const struct mr_step *step)
{
    uint64_t weights;
    return mr_max(count_tools(step->command, &weights), 1) * TOOL_MIN_BYTES;
}

static void print_memory(FILE *to, const struct mr_task *task, const char *command, uint64_t weight)
{
    uint64_t weights, least = count_tools(command, &weights) * TOOL_MIN_BYTES;
    uint64_t total = task->memory_bytes ? task->memory_bytes : mr_limit_memory_bytes() / 4;
    uint64_t spare = mr_max(total, least) - least;
    fprintf(to, "-S %" PRIu64 "M", (TOOL_MIN_BYTES + spare * weight / mr_max(weights, 1)) / MR_MIB);
}

static void print_shared(FILE *to, const struct mr_job *job, const struct mr_task *task)
{
    fprintf(to, "-j %" PRIu64, task->threads ? task->threads : mr_limit_cpus());
    for (const char *path = NULL; (path = mr_job_next(job, NULL, "local_directory", path));) {
        fputs(" -T ", to);
        mr_print_word(to, path);
    }
}

static void print_split(FILE *to, const struct mr_job *job, const struct mr_task *task)
{
    if (!*task->split) {
        fputs("/dev/null", to);
    } else if (split_is_inline(task)) {
        fputs("--split ", to);
        mr_print_word(to, task->split);
    } else {
        fputc('<', to);
        mr_print_word(to, task_path(job, task->id, ".split").text);
    }
}

static bool is_hole(const char *text, const char *name)
{
    return strncmp(text, name, strlen(name)) == 0 && text[strlen(name)] == *HOLE;
}

static void fill_hole(FILE *to, const char *hole, const struct mr_job *job,
                      const struct mr_task *task, const struct mr_command_config *config)
{
    if (is_hole(hole, "tools") && !config->for_reading)
        mr_print_word(to, mr_path("%s/", job->tool_directory).text);
    else if (is_hole(hole, "job"))
        mr_print_word(to, job->directory);
    else if (is_hole(hole, "number"))
        fprintf(to, "%05zu", task->id.index);
    else if (is_hole(hole, "output"))
        mr_print_word(to, config->output);
    else if (strncmp(hole, MEMORY, strlen(MEMORY)) == 0)
        print_memory(to, task, config->text, strtoull(hole + strlen(MEMORY), NULL, 10));
    else if (is_hole(hole, "shared"))
        print_shared(to, job, task);
    else if (is_hole(hole, "split"))
        print_split(to, job, task);
    else if (is_hole(hole, "records") && config->records)
        fprintf(to, " --records %s", config->records);
}

void mr_task_print_command(FILE *to, const struct mr_job *job, const struct mr_task *task,
                           const struct mr_command_config *config)
{
    const char *text = config->text;
    for (bool in_hole = false; *text; in_hole = !in_hole) {
        size_t size = strcspn(text, HOLE);
        if (in_hole)
            fill_hole(to, text, job, task, config);
        else
            fwrite(text, 1, size, to);
        text += size + (text[size] != '\0');
    }
}
