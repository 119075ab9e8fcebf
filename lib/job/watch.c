#include "job/watch.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/directory.h"

static atomic_int stop_signal;

static void note_stop(int number)
{
    stop_signal = number;
    kill(getpid(), SIGCHLD); /* ends a pause, whichever thread this is */
}

static sigset_t child_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    return set;
}

int mr_watch_start(struct mr_error *err)
{
    sigset_t blocked = child_signal();
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < MR_COUNT_OF(stops); i++) {
        struct sigaction old, action = {.sa_handler = note_stop, .sa_flags = SA_RESTART};
        if (sigaction(stops[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(stops[i], &action, NULL);
    }
    pid_t parent = getppid();
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || prctl(PR_SET_PDEATHSIG, SIGTERM) < 0)
        return mr_fail_errno(err, "cannot watch over processes");
    if (getppid() != parent)
        stop_signal = SIGTERM;
    return 0;
}

void mr_watch_pause(void)
{
    sigset_t awaited = child_signal();
    sigtimedwait(&awaited, NULL, &(struct timespec){.tv_nsec = 100000000});
}

bool mr_watch_stopping(void)
{
    return stop_signal != 0;
}

/* Only children are signalled: until we reap one, no other process can get its number. */
static int kill_if_child(void *killed, const char *directory, const char *name,
                         struct mr_error *err)
{
    (void)directory, (void)err;
    long pid = strtol(name, NULL, 10);
    siginfo_t info;
    if (pid > 0 && waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
        kill((pid_t)pid, SIGKILL) == 0) {
        while (waitpid((pid_t)pid, NULL, 0) < 0 && errno == EINTR)
            continue;
        *(bool *)killed = true;
    }
    return 0;
}

void mr_watch_end_descendants(void)
{
    /* Each round makes the next generation our children. */
    for (bool killed = true; killed;) {
        pid_t reaped;
        while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
            continue;
        struct mr_error ignored;
        killed = false;
        if (reaped < 0 || mr_directory_visit("/proc", kill_if_child, &killed, &ignored) < 0)
            return;
    }
}

void mr_watch_finish(void)
{
    int number = stop_signal;
    if (number) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
        _exit(128 + number);
    }
}
