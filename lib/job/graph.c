#include "job/graph.h"

#include <fcntl.h>

#include "job/compose.h"
#include "job/task.h"

static void print_rules(FILE *to, const struct mr_job *job, const size_t *counts)
{
    const char *last = mr_stage_names[mr_job_last_stage(job)];
    fprintf(to, "# Written by mr-run. 'bin/mr-task show .' prints the tasks as pipelines.\n"
                "MAKEFLAGS += --no-builtin-rules\n"
                ".SILENT:\n"
                ".PHONY: all tasks\n\n"
                "all: tasks\n\tbin/mr-task --no-progress publish .\n");
    const char *before = NULL;
    for (struct mr_task_id id = {0}; id.stage < MR_STAGE_COUNT; id.stage++) {
        const char *name = mr_stage_names[id.stage];
        if (counts[id.stage] == 0)
            continue;
        fprintf(to, "\n%s :=", name);
        for (id.index = 0; id.index < counts[id.stage]; id.index++)
            fprintf(to, " done/%s", mr_task_name(id).text);
        fprintf(to, "\n.PRECIOUS: $(%s)\n$(%s):", name, name);
        if (before)
            fprintf(to, " | %s.list", before);
        fprintf(to, "\n\tbin/mr-task --no-progress run . $(@F)\n");
        if (name != last)
            fprintf(to, "%s.list: | $(%s)\n\tbin/mr-task gather . %s\n", name, name, name);
        before = name;
    }
    fprintf(to, "\ntasks: | $(%s)\n", last);
}

int mr_graph_write(const struct mr_job *job, const size_t *counts, struct mr_error *err)
{
    struct mr_buffer rules = {0};
    FILE *text = mr_compose_open(&rules, err);
    if (!text)
        return -1;
    print_rules(text, job, counts);
    int result = mr_compose_close(text, err);
    if (result == 0)
        result = mr_path_save(mr_path("%s/Makefile", job->directory).text, O_TRUNC,
                              mr_buffer_slice(&rules), err);
    mr_buffer_free(&rules);
    return result;
}

static int list_outputs(const struct mr_job *job, enum mr_stage stage, struct mr_buffer *list,
                        struct mr_error *err)
{
    struct mr_task first;
    int result = mr_task_load(job, (struct mr_task_id){stage, 0}, &first, err);
    for (struct mr_task_id id = {stage, 0}; result == 0 && id.index < first.peers; id.index++) {
        struct mr_path output = mr_job_done_path(job, id, "output");
        if (!mr_path_exists(mr_job_done_path(job, id, "lost").text))
            result = mr_buffer_append(list, output.text, strlen(output.text) + 1, err);
    }
    mr_task_free(&first);
    return result;
}

int mr_graph_gather(const struct mr_job *job, enum mr_stage stage, struct mr_error *err)
{
    struct mr_buffer list = {0};
    struct mr_path path = mr_path("%s/%s.list", job->directory, mr_stage_names[stage]);
    struct mr_path draft = mr_path("%s.new", path.text);
    int result = list_outputs(job, stage, &list, err);
    if (result == 0)
        result = mr_path_save(draft.text, O_TRUNC, mr_buffer_slice(&list), err);
    if (result == 0 && rename(draft.text, path.text) < 0)
        result = mr_fail_errno(err, "cannot make %s", path.text);
    mr_buffer_free(&list);
    return result;
}
