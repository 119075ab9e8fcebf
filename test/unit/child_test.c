#include "check.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/child.h"
#include "os/cleanup.h"
#include "os/io.h"

static struct mr_error err;

static struct mr_child start(const char *script, struct mr_child_config config)
{
    struct mr_child child;
    config.argv = (const char *[]){"sh", "-c", script, NULL};
    config.streams[0].wiring = config.streams[1].wiring = MR_CHILD_PIPE;
    CHECK_OK(mr_child_start(&child, &config, &err));
    return child;
}

static void expect_text(int fd, const char *expected)
{
    char text[64] = {0};
    CHECK_OK(mr_read_full(fd, text, strlen(expected), "pipe", &err));
    CHECK_THAT(strcmp(text, expected) == 0, "got %s", text);
}

/* A pipe ends only when every process that holds it has. */
static void expect_end(int fd)
{
    char byte;
    CHECK(poll(&(struct pollfd){fd, POLLIN, 0}, 1, 20000) == 1 && read(fd, &byte, 1) == 0);
    close(fd);
}

static void expect_ending(struct mr_child *child, const char *expected)
{
    int status;
    CHECK_OK(mr_child_wait(child, &status, &err));
    CHECK_THAT(strstr(mr_child_ending(status).text, expected), "%s", mr_child_ending(status).text);
}

static void test_pipes_and_settings(void)
{
    setenv("A", "old", 1);
    setenv("AB", "kept", 1);
    struct mr_child child = start("read -r x; echo $x $A $AB $(pwd); exit 3",
                                  (struct mr_child_config){
                                      .settings = (const char *[]){"A=first", "A=last"},
                                      .setting_count = 2,
                                      .directory = "/",
                                  });
    CHECK(!mr_child_has_exited(&child));
    CHECK_OK(mr_write_all(child.pipes[0], "in\n", 3, "pipe", &err));
    expect_text(child.pipes[1], "in last kept /\n");
    expect_ending(&child, "exited with status 3");
}

static void test_sigpipe_is_restored(void)
{
    CHECK(signal(SIGPIPE, SIG_IGN) != SIG_ERR);
    struct mr_child child = start("kill -PIPE $$", (struct mr_child_config){0});
    expect_ending(&child, "killed by signal 13");
}

static void test_abort_ends_the_group(void)
{
    struct mr_child child = start("(trap '' TERM; echo ready; sleep 100) & wait",
                                  (struct mr_child_config){.own_group = true});
    expect_text(child.pipes[1], "ready\n");
    int output = dup(child.pipes[1]);
    mr_child_abort(&child);
    expect_end(output);
}

/* Runs first: a fork does not inherit the thread that watches for signals. */
static void test_signal_ends_children(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t tool = fork();
    CHECK(tool >= 0);
    if (tool == 0) {
        struct mr_child child;
        struct mr_child_config config = {
            .argv = (const char *[]){"sh", "-c", "echo ready; sleep 100; :", NULL},
            .streams[1] = {MR_CHILD_FD, ends[1]},
            .own_group = true,
        };
        CHECK_OK(mr_child_start(&child, &config, &err));
        for (;;)
            pause();
    }
    close(ends[1]);
    expect_text(ends[0], "ready\n");
    int status;
    CHECK(kill(tool, SIGTERM) == 0 && waitpid(tool, &status, 0) == tool);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    expect_end(ends[0]);
}

int main(void)
{
    test_signal_ends_children();
    test_pipes_and_settings();
    test_sigpipe_is_restored();
    test_abort_ends_the_group();
    return 0;
}
