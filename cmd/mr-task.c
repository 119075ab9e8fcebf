/* mr-task - the steps of mr-run that concern each task or each file. */
#include <inttypes.h>

#include "cli/resources.h"
#include "cli/tool.h"
#include "job/attempt.h"
#include "job/drive.h"
#include "job/graph.h"
#include "job/plan.h"
#include "job/publish.h"
#include "job/supervise.h"
#include "job/watch.h"

struct args {
    struct mr_resource_args resources;
    uint64_t task_memory_bytes;
    const char *output;
    bool force;
    struct mr_attempt_config attempt;
};

static const struct mr_option options[] = {
    MR_OPT_GROUP("For check", mr_resource_options, struct args, resources),
    MR_OPT_SIZE(0, "task-memory", struct args, task_memory_bytes, "SIZE", "a limit to convert"),
    MR_OPT_TEXT('o', "output", struct args, output, "DIR", "the job's output directory"),
    MR_OPT_FLAG(0, "force", struct args, force, "it may be an earlier job's output"),
    MR_OPT_TEXT(0, "records", struct args, attempt.records, "LIST",
                "for attempt: read only these records"),
    MR_OPT_FLAG(0, "save-input", struct args, attempt.save_input,
                "for attempt: copy the records and do not map them"),
    MR_OPT_END,
};

static const struct mr_command command = {
    .name = "mr-task",
    .usage = "ACTION [JOB [OPERAND]...]",
    .summary = "Do one step of a job, in the job directory JOB that mr-run has made.",
    .notes = "Actions:\n"
             "  rerun JOB TASK          run a task alone, showing its log and committing nothing\n"
             "  show JOB                print the tasks as pipelines\n"
             "  check                   check an output, and print the resources to use\n"
             "  plan JOB                write the task files and the Makefile\n"
             "  drive JOB COMMAND...    run make, and follow the job\n"
             "  run JOB TASK            make attempts until one commits\n"
             "  attempt JOB TASK LABEL  run one attempt on this machine\n"
             "  gather JOB STAGE        list the outputs of a stage\n"
             "  publish JOB             deliver the result",
    .options = options,
};

static int check(const struct args *args, struct mr_error *err)
{
    struct mr_resources resources = mr_resources_resolve(&args->resources, 0);
    if (args->output && mr_output_check(args->output, args->force, err) < 0)
        return -1;
    printf("%zu %u %" PRIu64 " %s\n", resources.memory_bytes, resources.threads,
           args->task_memory_bytes, mr_temp_dir(&resources.temp, 0));
    return 0;
}

static int act_on_task(const struct mr_job *job, const char *const *words, struct args *args,
                       struct mr_error *err)
{
    struct mr_task_id id;
    if (!mr_task_id_parse(words[2], &id))
        return mr_fail(err, MR_ERR_USAGE, "%s is not the name of a task, such as map-00000",
                       mr_quote(words[2], strlen(words[2])).text);
    struct mr_task task;
    int result = mr_task_load(job, id, &task, err) < 0 ? -1 : mr_watch_start(err);
    if (result == 0 && strcmp(words[0], "attempt") == 0) {
        args->attempt.label = words[3];
        result = mr_attempt_run(job, &task, &args->attempt, err);
    } else if (result == 0 && strcmp(words[0], "run") == 0) {
        mr_job_hold(job);
        result = mr_supervise(job, &task, err);
    } else if (result == 0) {
        result = mr_rerun(job, &task, err);
    }
    mr_task_free(&task);
    return result;
}

/* `words` end with NULL. Returns 1 for a failure that has been explained. */
static int act(const struct mr_job *job, const char *const *words, size_t count, struct args *args,
               struct mr_error *err)
{
    const char *action = words[0];
    enum mr_stage stage;
    if (count == 2 && strcmp(action, "plan") == 0) {
        size_t slots;
        if (mr_plan(job, &slots, err) < 0)
            return -1;
        printf("%zu\n", slots);
        return 0;
    }
    if (count == 2 && strcmp(action, "show") == 0)
        return mr_plan_print(stdout, job, err);
    if (count == 2 && strcmp(action, "publish") == 0)
        return mr_publish(job, err);
    if (count == 3 && strcmp(action, "gather") == 0 && mr_stage_parse(words[2], &stage))
        return mr_graph_gather(job, stage, err);
    if (count >= 3 && strcmp(action, "drive") == 0)
        return mr_watch_start(err) < 0 ? -1 : mr_drive(job, words + 2, err);
    if ((count == 3 && (strcmp(action, "run") == 0 || strcmp(action, "rerun") == 0)) ||
        (count == 4 && strcmp(action, "attempt") == 0))
        return act_on_task(job, words, args, err);
    return mr_fail(err, MR_ERR_USAGE, "unknown action or wrong operands\nTry 'mr-task --help'.");
}

static int run(struct mr_texts *words, struct args *args, struct mr_error *err)
{
    size_t count = words->count;
    if (count == 1 && strcmp(words->items[0], "check") == 0)
        return check(args, err);
    if (count < 2)
        return mr_fail(err, MR_ERR_USAGE, "name an action and a job\nTry 'mr-task --help'.");
    if (mr_texts_add(words, NULL, err) < 0)
        return -1;
    struct mr_job *job = mr_job_open(words->items[1], err);
    int result = job ? act(job, words->items, count, args, err) : -1;
    mr_job_close(job);
    return result;
}

int main(int argc, char **argv)
{
    static struct args args;
    struct mr_error err;
    struct mr_tool *tool = mr_tool_start(&command, argc, argv, &args);
    int result = run(&tool->operands, &args, &err);
    mr_watch_finish();
    if (result < 0)
        mr_die(tool, &err);
    return result == 0 ? mr_tool_finish(tool) : MR_EXIT_TROUBLE;
}
