/* launch.h - start an attempt, here or through the job's launcher, and learn what came of it. */
#pragma once

#include "job/attempt.h"
#include "job/history.h"
#include "os/child.h"

struct mr_launch { /* fill in the first three, and zero the rest */
    const struct mr_job *job;
    const struct mr_task *task;
    struct mr_attempt_config config;

    struct mr_path directory;
    struct mr_child child;
    enum mr_state state; /* waiting until it starts */
    bool hopeless;       /* another attempt would fail in the same way */
    char message[4096];
    struct mr_report report;
};

/* An attempt that needs no launcher and can have no twin is over when this returns. */
MR_MUST_CHECK int mr_launch_start(struct mr_launch *launch, struct mr_error *err);
/* Never waits. Moves the state on if the attempt has ended. */
MR_MUST_CHECK int mr_launch_poll(struct mr_launch *launch, struct mr_error *err);
/* Ends it if it runs, removes its directory if that is still there, and frees it. */
void mr_launch_close(struct mr_launch *launch);
