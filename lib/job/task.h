/* task.h - a task's file, and the shell command that it stands for.
 *
 * A step's command is shell text with holes, each a name between two bytes of value 1. mr-run
 * quotes users' text so that no such byte is left in it.
 *
 *     tools     the directory of the tools, with its slash
 *     job       the job directory
 *     number    the task's index, in five digits
 *     split     the task's input
 *     records   the option that narrows that input, if any
 *     output    where to write
 *     memory=N  -S: each tool gets the minimum, and shares the rest by its weight N
 *     shared    -j and -T
 */
#pragma once

#include "job/job.h"

struct mr_task {
    struct mr_task_id id;
    const struct mr_step *step;
    uint64_t fingerprint;  /* of all that its output depends on */
    uint64_t peers;        /* the tasks in its stage */
    uint64_t maps;         /* the tasks in the map stage */
    uint64_t memory_bytes; /* 0 leaves this and the next to the node */
    uint64_t threads;
    const char *split; /* empty unless it is a map */
    struct mr_buffer text;
};

MR_MUST_CHECK int mr_task_save(const struct mr_job *job, const struct mr_task *task,
                               struct mr_error *err);
/* Free the task even if this fails. */
MR_MUST_CHECK int mr_task_load(const struct mr_job *job, struct mr_task_id id, struct mr_task *task,
                               struct mr_error *err);
void mr_task_free(struct mr_task *task);

/* The least that a task of the step can run in. */
uint64_t mr_step_min_memory_bytes(const struct mr_step *step);

struct mr_command_config {
    const char *text; /* the template */
    const char *output;
    const char *records; /* may be NULL */
    bool for_reading;    /* name the tools without their directory */
};
void mr_task_print_command(FILE *to, const struct mr_job *job, const struct mr_task *task,
                           const struct mr_command_config *config);
