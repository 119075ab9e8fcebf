/* child.h - start a program, and see that it does not outlive us.
 *
 * The child starts with no signal blocked and SIGPIPE at its default. Until it has been waited
 * for, it is registered for cleanup (cleanup.h).
 *
 * Order: start; poll, read and write its descriptors; wait or abort, which close them.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

enum mr_child_wiring {
    MR_CHILD_INHERIT,
    MR_CHILD_PIPE, /* our end does not block */
    MR_CHILD_NULL, /* /dev/null */
    MR_CHILD_FD,   /* a copy of `fd` */
};

struct mr_child_config {         /* zero selects the default */
    const char *const *argv;     /* ends with NULL; argv[0] is sought in our PATH */
    const char *const *settings; /* NAME=VALUE, put over our environment; the last of a name wins */
    size_t setting_count;
    const char *directory;
    struct {
        enum mr_child_wiring wiring;
        int fd;
    } streams[3];   /* its standard input, output and error */
    bool own_group; /* so that ending it ends its descendants; it cannot then read the terminal */
};

struct mr_child { /* a zeroed struct is no child */
    pid_t pid;
    bool own_group;
    int pipes[3]; /* our ends, or -1 */
};

MR_MUST_CHECK int mr_child_start(struct mr_child *child, const struct mr_child_config *config,
                                 struct mr_error *err);
void mr_child_close_pipe(struct mr_child *child, int stream); /* if it is open */
/* Never waits. The child must still be waited for. */
bool mr_child_has_exited(const struct mr_child *child);
/* Goes to its whole group, if it has its own. */
void mr_child_signal(const struct mr_child *child, int number);

/* Closes the pipes, waits, and kills what is left of its own group. `status` is waitpid's. */
MR_MUST_CHECK int mr_child_wait(struct mr_child *child, int *status, struct mr_error *err);
/* Ends it by TERM, or by KILL a second later, and waits. Does nothing if there is no child. */
void mr_child_abort(struct mr_child *child);

struct mr_ending {
    char text[96];
};
/* "exited with status 3" or "was killed by signal 9 (Killed)". */
struct mr_ending mr_child_ending(int status);
