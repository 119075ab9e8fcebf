#include "os/threads.h"

#include <errno.h>
#include <signal.h>

#include "base/memory.h"

#define STACK_BYTES MR_MIB

struct team {
    mr_work *work;
    mr_cancel *cancel;
    void *context;
    pthread_mutex_t lock; /* guards the rest */
    bool failed;
    struct mr_error error;
};

struct member {
    struct team *team;
    unsigned index;
    pthread_t thread;
};

static void record_failure(struct team *team, const struct mr_error *err)
{
    pthread_mutex_lock(&team->lock);
    bool first = !team->failed;
    if (first || team->error.kind == MR_ERR_CANCELLED)
        team->error = *err;
    team->failed = true;
    pthread_mutex_unlock(&team->lock);
    if (first && team->cancel)
        team->cancel(team->context);
}

static void *run_member(void *context)
{
    struct member *member = context;
    struct mr_error err;
    if (member->team->work(member->team->context, member->index, &err) < 0)
        record_failure(member->team, &err);
    return NULL;
}

int mr_run_workers(unsigned count, mr_work *work, mr_cancel *cancel, void *context,
                   struct mr_error *err)
{
    struct team team = {work, cancel, context, PTHREAD_MUTEX_INITIALIZER, false, {0}};
    struct member *members = mr_alloc(count, sizeof *members, err);
    if (!members)
        return -1;
    unsigned started = 1;
    for (; started < count; started++) {
        members[started] = (struct member){.team = &team, .index = started};
        if (mr_thread_start(&members[started].thread, run_member, &members[started], err) < 0) {
            record_failure(&team, err);
            break;
        }
    }
    members[0].team = &team;
    if (started >= count)
        run_member(&members[0]);
    for (unsigned i = 1; i < started; i++)
        pthread_join(members[i].thread, NULL);
    free(members);
    if (team.failed)
        *err = team.error;
    return team.failed ? -1 : 0;
}

int mr_thread_start(pthread_t *thread, void *(*run)(void *), void *context, struct mr_error *err)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);

    /* The thread inherits this mask, which leaves these signals to the main or cleanup thread. */
    sigset_t ending, old;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    sigaddset(&ending, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &ending, &old);
    int code = pthread_create(thread, &attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &old, NULL);

    pthread_attr_destroy(&attributes);
    errno = code;
    return code == 0 ? 0 : mr_fail_errno(err, "cannot start a thread (try a lower -j)");
}
