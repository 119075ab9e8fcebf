#include "os/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/cleanup.h"
#include "os/io.h"

static pid_t target_of(const struct mr_child *child)
{
    return child->own_group ? -child->pid : child->pid;
}

static bool is_overridden(const char *variable, const char *const *settings, size_t count)
{
    size_t name_size = strcspn(variable, "=") + 1;
    for (size_t i = 0; i < count; i++)
        if (strncmp(variable, settings[i], name_size) == 0)
            return true;
    return false;
}

/* The strings are borrowed. */
static const char **make_environment(const struct mr_child_config *config, struct mr_error *err)
{
    const char *const *settings = config->settings;
    size_t count = config->setting_count;
    size_t inherited = 0;
    while (environ[inherited])
        inherited++;
    const char **variables = mr_alloc(inherited + count + 1, sizeof *variables, err);
    if (!variables)
        return NULL;
    const char **next = variables;
    for (size_t i = 0; i < inherited; i++)
        if (!is_overridden(environ[i], settings, count))
            *next++ = environ[i];
    for (size_t i = 0; i < count; i++)
        if (!is_overridden(settings[i], settings + i + 1, count - i - 1))
            *next++ = settings[i];
    return variables;
}

/* This and the next two return 0 or an errno, as posix_spawn's family does. */
static int wire(posix_spawn_file_actions_t *actions, const struct mr_child_config *config,
                int stream, int *our_end, int *its_end)
{
    enum mr_child_wiring wiring = config->streams[stream].wiring;
    if (wiring == MR_CHILD_INHERIT)
        return 0;
    if (wiring == MR_CHILD_NULL)
        return posix_spawn_file_actions_addopen(actions, stream, "/dev/null", O_RDWR, 0);
    if (wiring == MR_CHILD_FD)
        return posix_spawn_file_actions_adddup2(actions, config->streams[stream].fd, stream);

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return errno;
    *our_end = ends[stream == STDIN_FILENO];
    *its_end = ends[stream != STDIN_FILENO];
    if (stream != STDERR_FILENO)
        mr_pipe_widen(*our_end);
    if (fcntl(*our_end, F_SETFL, O_NONBLOCK) < 0)
        return errno;
    return posix_spawn_file_actions_adddup2(actions, *its_end, stream);
}

static int spawn(pid_t *pid, const struct mr_child_config *config,
                 const posix_spawn_file_actions_t *actions, const char *const *variables)
{
    posix_spawnattr_t attributes;
    int code = posix_spawnattr_init(&attributes);
    if (code != 0)
        return code;
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              (config->own_group ? POSIX_SPAWN_SETPGROUP : 0));
    /* Inherited as ignored, SIGCHLD would throw the child's status away. */
    (void)signal(SIGCHLD, SIG_DFL);

    union { /* posix_spawn changes neither, whatever its prototype says */
        const char *const *given;
        char *const *passed;
    } argv = {config->argv}, envp = {variables};
    code = posix_spawnp(pid, config->argv[0], actions, &attributes, argv.passed, envp.passed);
    posix_spawnattr_destroy(&attributes);
    return code;
}

static int wire_and_spawn(struct mr_child *child, const struct mr_child_config *config,
                          const char *const *variables)
{
    posix_spawn_file_actions_t actions;
    int code = posix_spawn_file_actions_init(&actions);
    if (code != 0)
        return code;
    int its_ends[3] = {-1, -1, -1};
    for (int stream = 0; stream < 3 && code == 0; stream++)
        code = wire(&actions, config, stream, &child->pipes[stream], &its_ends[stream]);
    if (code == 0 && config->directory)
        code = posix_spawn_file_actions_addchdir_np(&actions, config->directory);
    if (code == 0)
        code = spawn(&child->pid, config, &actions, variables);
    for (int stream = 0; stream < 3; stream++)
        if (its_ends[stream] >= 0)
            close(its_ends[stream]);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

static void close_pipes(struct mr_child *child)
{
    for (int stream = 0; stream < 3; stream++)
        mr_child_close_pipe(child, stream);
}

int mr_child_start(struct mr_child *child, const struct mr_child_config *config,
                   struct mr_error *err)
{
    *child = (struct mr_child){.own_group = config->own_group, .pipes = {-1, -1, -1}};
    const char **variables = make_environment(config, err);
    if (!variables || mr_cleanup_lock(err) < 0) {
        free(variables);
        return -1;
    }
    errno = wire_and_spawn(child, config, variables);
    int result = errno != 0 ? mr_fail_errno(err, "cannot run %s", config->argv[0])
                            : mr_cleanup_add_child(target_of(child), err);
    mr_cleanup_unlock();
    free(variables);
    if (result < 0) {
        close_pipes(child);
        mr_child_abort(child);
    }
    return result;
}

void mr_child_close_pipe(struct mr_child *child, int stream)
{
    if (child->pipes[stream] >= 0)
        close(child->pipes[stream]);
    child->pipes[stream] = -1;
}

bool mr_child_has_exited(const struct mr_child *child)
{
    return mr_process_has_exited(child->pid);
}

void mr_child_signal(const struct mr_child *child, int number)
{
    if (child->pid > 0)
        kill(target_of(child), number);
}

int mr_child_wait(struct mr_child *child, int *status, struct mr_error *err)
{
    close_pipes(child);
    /* Reap only under the lock: until then no other process can get the registered number. */
    siginfo_t info;
    while (waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT) < 0 && errno == EINTR)
        continue;
    mr_cleanup_relock();
    mr_child_signal(child, SIGKILL);
    int result = 0;
    if (waitpid(child->pid, status, 0) < 0)
        result = mr_fail_errno(err, "cannot wait for process %d", child->pid);
    mr_cleanup_forget_child(target_of(child));
    mr_cleanup_unlock();
    child->pid = 0;
    return result;
}

void mr_child_abort(struct mr_child *child)
{
    if (child->pid <= 0)
        return;
    mr_end_process(target_of(child));
    int status;
    struct mr_error ignored;
    if (mr_child_wait(child, &status, &ignored) < 0)
        return; /* it is gone either way */
}

struct mr_ending mr_child_ending(int status)
{
    struct mr_ending ending;
    if (WIFSIGNALED(status))
        (void)snprintf(ending.text, sizeof ending.text, "was killed by signal %d (%s)",
                       WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        (void)snprintf(ending.text, sizeof ending.text, "exited with status %d",
                       WEXITSTATUS(status));
    return ending;
}
