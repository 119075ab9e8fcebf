/* A handler only notes the signal and wakes a thread, which does the work under the registry's
 * lock and then dies of that signal. So it does not matter which threads already exist, or what
 * they block, when the first entry arrives. */
#include "os/cleanup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "os/threads.h"

struct entry {
    struct entry *next;
    pid_t pid; /* 0 for a path */
    char path[];
};

static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP};

static struct {
    pthread_mutex_t lock;
    struct entry *entries;
    bool watching;
    sem_t signalled;
    atomic_int signal;
} registry = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Unlike nftw and readdir this allocates nothing, so it works when memory has run out. */
static void remove_at(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0)
        return;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0) {
        union {
            struct dirent64 aligned;
            char bytes[512];
        } listing;
        for (ssize_t size; (size = getdents64(fd, &listing, sizeof listing)) > 0;) {
            for (const char *at = listing.bytes; at < listing.bytes + size;) {
                const char *child = at + offsetof(struct dirent64, d_name);
                if (strcmp(child, ".") != 0 && strcmp(child, "..") != 0)
                    remove_at(fd, child);
                at += ((const struct dirent64 *)(const void *)at)->d_reclen;
            }
        }
        close(fd);
    }
    (void)unlinkat(parent, name, AT_REMOVEDIR);
}

void mr_remove_tree(const char *path)
{
    remove_at(AT_FDCWD, path);
}

bool mr_process_has_exited(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)abs(pid), &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid;
}

static void ask_to_end(pid_t pid)
{
    kill(pid, SIGTERM);
    kill(pid, SIGCONT);
}

static void insist_on_end(pid_t pid, double deadline)
{
    while (!mr_process_has_exited(pid) && mr_monotonic_seconds() < deadline)
        usleep(1000);
    kill(pid, SIGKILL);
}

/* Time for a child to clear up after itself. */
static const double grace_seconds = 1;

void mr_end_process(pid_t pid)
{
    ask_to_end(pid);
    insist_on_end(pid, mr_monotonic_seconds() + grace_seconds);
}

/* Children go first, since they may still be writing into the directories. */
static void run_entries(void)
{
    double deadline = mr_monotonic_seconds() + grace_seconds;
    for (struct entry *entry = registry.entries; entry; entry = entry->next)
        if (entry->pid)
            ask_to_end(entry->pid);
    for (struct entry *entry = registry.entries; entry; entry = entry->next)
        if (entry->pid)
            insist_on_end(entry->pid, deadline);
    while (registry.entries) {
        struct entry *entry = registry.entries;
        registry.entries = entry->next;
        if (!entry->pid)
            mr_remove_tree(entry->path);
        free(entry);
    }
}

static void unblock_fatal_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < MR_COUNT_OF(fatal_signals); i++)
        sigaddset(&set, fatal_signals[i]);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

/* Whoever gets the lock first after a signal acts on it, so nothing is committed after one. */
static void lock_or_die(void)
{
    pthread_mutex_lock(&registry.lock);
    int number = registry.signal;
    if (!number)
        return;
    run_entries();
    (void)signal(number, SIG_DFL);
    unblock_fatal_signals();
    (void)raise(number);
    _exit(128 + number); /* a container's first process survives raise */
}

static void note_signal(int number)
{
    int saved = errno;
    registry.signal = number;
    sem_post(&registry.signalled);
    errno = saved;
}

static void *watch(void *unused)
{
    unblock_fatal_signals();
    while (sem_wait(&registry.signalled) < 0)
        continue;
    lock_or_die();
    return unused;
}

static int start_watching(struct mr_error *err)
{
    pthread_t thread;
    sem_init(&registry.signalled, 0, 0);
    if (mr_thread_start(&thread, watch, NULL, err) < 0)
        return -1;
    pthread_detach(thread);
    for (size_t i = 0; i < MR_COUNT_OF(fatal_signals); i++) {
        struct sigaction old;
        struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
        if (sigaction(fatal_signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(fatal_signals[i], &action, NULL);
    }
    registry.watching = true;
    return 0;
}

int mr_cleanup_lock(struct mr_error *err)
{
    lock_or_die();
    if (!registry.watching && start_watching(err) < 0) {
        mr_cleanup_unlock();
        return -1;
    }
    return 0;
}

void mr_cleanup_relock(void)
{
    lock_or_die();
}

void mr_cleanup_unlock(void)
{
    pthread_mutex_unlock(&registry.lock);
}

static int add(pid_t pid, const char *path, struct mr_error *err)
{
    size_t size = strlen(path) + 1;
    struct entry *entry = mr_alloc(1, sizeof *entry + size, err);
    if (!entry)
        return -1;
    entry->pid = pid;
    memcpy(entry->path, path, size);
    entry->next = registry.entries;
    registry.entries = entry;
    return 0;
}

static void forget(pid_t pid, const char *path)
{
    for (struct entry **link = &registry.entries; *link; link = &(*link)->next) {
        struct entry *entry = *link;
        if (entry->pid == pid && strcmp(entry->path, path) == 0) {
            *link = entry->next;
            free(entry);
            return;
        }
    }
}

int mr_cleanup_add_path(const char *path, struct mr_error *err)
{
    return add(0, path, err);
}

int mr_cleanup_add_child(pid_t pid, struct mr_error *err)
{
    return add(pid, "", err);
}

void mr_cleanup_forget_path(const char *path)
{
    forget(0, path);
}

void mr_cleanup_forget_child(pid_t pid)
{
    forget(pid, "");
}

void mr_cleanup_run(void)
{
    lock_or_die();
    run_entries();
    mr_cleanup_unlock();
}
