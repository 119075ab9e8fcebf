/* One thread polls all three pipes, and never blocks on any one of them, so nothing that the
 * command does can cause a deadlock.
 */
#include "task/exec.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/child.h"
#include "task/pipe_log.h"
#include "task/pipe_records.h"

#define BLOCK_BYTES (256 * MR_KIB)

/* Most programs read and write 4 KiB at a time, and waking us for each costs them more than the
 * copy does. So after a round that moved little, we let the pipes fill for a moment. */
#define SMALL_ROUND_BYTES (32 * MR_KIB)
#define NAP_NANOSECONDS 500000

/* How often to look for an exit that no pipe shows, because a descendant holds them open. */
#define EXIT_CHECK_MILLISECONDS 50

struct exec {
    struct mr_sink sink;
    const char *command;
    const struct mr_user_config *config;
    struct mr_child child;
    struct mr_buffer input;
    size_t sent_bytes;
    struct mr_pipe_decoder output;
    struct mr_pipe_log log;
    bool next_failed; /* so the failure is not the command's */
    struct mr_sink *next;
    struct mr_sink relay;
};

static bool is_open(const struct exec *exec, int stream)
{
    return exec->child.pipes[stream] >= 0;
}

static int relay(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct exec *exec = MR_CONTAINER_OF(sink, struct exec, relay);
    int result = mr_sink_write(exec->next, batch, err);
    exec->next_failed = result < 0;
    return result;
}

/* Completes the message about a fault of the command's. */
static int accuse(const struct exec *exec, struct mr_error *err)
{
    if (exec->next_failed || err->kind != MR_ERR_USER_CODE)
        return -1;
    size_t size = strlen(exec->command);
    mr_error_prepend(err, "exec:%.1000s%s: ", exec->command, size > 1000 ? "..." : "");
    if (exec->config->input_file && exec->config->input_start > 0)
        mr_error_prepend(err, "from offset %" PRIu64 ": ", exec->config->input_start);
    if (exec->config->input_file)
        mr_error_prepend(err, "%s: ", exec->config->input_file);
    mr_pipe_log_explain(&exec->log, err);
    return -1;
}

/* These return how many bytes have moved, or -1. */
static ssize_t send_input(struct exec *exec, struct mr_error *err)
{
    ssize_t size = write(exec->child.pipes[STDIN_FILENO], exec->input.data + exec->sent_bytes,
                         exec->input.size - exec->sent_bytes);
    if (size >= 0) {
        exec->sent_bytes += (size_t)size;
        return size;
    }
    if (errno == EPIPE)
        mr_child_close_pipe(&exec->child, STDIN_FILENO);
    else if (errno != EAGAIN && errno != EINTR)
        return mr_fail_errno(err, "cannot write to exec:%s", exec->command);
    return 0;
}

static ssize_t receive(struct exec *exec, int stream, struct mr_error *err)
{
    bool is_log = stream == STDERR_FILENO;
    struct mr_buffer *text = is_log ? &exec->log.text : &exec->output.text;
    size_t room = is_log ? BLOCK_BYTES / 4 : BLOCK_BYTES;
    if (mr_buffer_reserve(text, room, err) < 0)
        return -1;
    ssize_t size;
    do
        size = read(exec->child.pipes[stream], text->data + text->size, room);
    while (size < 0 && errno == EINTR);
    if (size < 0)
        return errno == EAGAIN ? 0 : mr_fail_errno(err, "cannot read from exec:%s", exec->command);
    if (size == 0) {
        mr_child_close_pipe(&exec->child, stream);
        return 0;
    }
    text->size += (size_t)size;
    mr_meter_pulse(exec->config->meter);
    int result =
        is_log ? mr_pipe_log_digest(&exec->log, false, err) : mr_pipe_decode(&exec->output, err);
    return result < 0 ? accuse(exec, err) : size;
}

/* Waits for the pipes and serves each once: 1, 0 if none was ready for a while, or -1. */
static int serve_pipes(struct exec *exec, struct mr_error *err)
{
    struct pollfd pipes[] = {
        {exec->child.pipes[STDIN_FILENO], POLLOUT, 0},
        {exec->child.pipes[STDOUT_FILENO], POLLIN, 0},
        {exec->child.pipes[STDERR_FILENO], POLLIN, 0},
    };
    int ready = poll(pipes, MR_COUNT_OF(pipes), EXIT_CHECK_MILLISECONDS);
    if (ready < 0)
        return errno == EINTR ? 1 : mr_fail_errno(err, "cannot wait for exec:%s", exec->command);
    size_t moved = 0;
    for (int stream = 0; stream < (int)MR_COUNT_OF(pipes); stream++) {
        if (!pipes[stream].revents)
            continue;
        ssize_t size = stream == STDIN_FILENO ? send_input(exec, err) : receive(exec, stream, err);
        if (size < 0)
            return -1;
        moved += (size_t)size;
    }
    if (moved > 0 && moved < SMALL_ROUND_BYTES && is_open(exec, STDOUT_FILENO))
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    return ready > 0;
}

static bool is_success(const struct exec *exec, int status)
{
    return WIFEXITED(status) &&
           (WEXITSTATUS(status) == 0 || exec->config->accepted_statuses[WEXITSTATUS(status)]);
}

/* Output that a descendant may still write is worth waiting for, unless the command has failed. */
static bool is_over(const struct exec *exec)
{
    if (!is_open(exec, STDOUT_FILENO))
        return !is_open(exec, STDERR_FILENO) || mr_child_has_exited(&exec->child);
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)exec->child.pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 ||
        !info.si_pid)
        return false;
    return info.si_code != CLD_EXITED || !is_success(exec, W_EXITCODE(info.si_status, 0));
}

static int refuse_status(const struct exec *exec, int status, struct mr_error *err)
{
    mr_error_set(err, MR_ERR_USER_CODE, "the command %s", mr_child_ending(status).text);
    /* From 126 up, the status is the shell's word that it could not run it, or saw it killed. */
    if (WIFEXITED(status) && WEXITSTATUS(status) < 126)
        mr_error_append(err, "; if that is no failure, give --accept-status %d",
                        WEXITSTATUS(status));
    return accuse(exec, err);
}

static int await_end(struct exec *exec, struct mr_error *err)
{
    mr_child_close_pipe(&exec->child, STDIN_FILENO);
    while (!is_over(exec))
        if (serve_pipes(exec, err) < 0)
            return -1;
    int status;
    if ((is_open(exec, STDERR_FILENO) && receive(exec, STDERR_FILENO, err) < 0) ||
        mr_pipe_log_digest(&exec->log, true, err) < 0 ||
        mr_child_wait(&exec->child, &status, err) < 0)
        return -1;
    if (!is_success(exec, status))
        return refuse_status(exec, status, err);
    return mr_pipe_decode_rest(&exec->output, err) < 0 ? accuse(exec, err) : 0;
}

static int send_block(struct exec *exec, struct mr_error *err)
{
    while (exec->sent_bytes < exec->input.size) {
        int ready = serve_pipes(exec, err);
        if (ready < 0)
            return -1;
        if (!is_open(exec, STDIN_FILENO) || (!ready && mr_child_has_exited(&exec->child)))
            return await_end(exec, err);
    }
    exec->input.size = 0;
    exec->sent_bytes = 0;
    return 0;
}

static int write_batch(struct mr_sink *sink, const struct mr_batch *batch, struct mr_error *err)
{
    struct exec *exec = (struct exec *)sink;
    for (size_t done = 0; done < batch->count && exec->child.pid != 0;) {
        ssize_t count = mr_pipe_encode(exec->config, batch, done, BLOCK_BYTES, &exec->input, err);
        if (count < 0 || (exec->input.size >= BLOCK_BYTES && send_block(exec, err) < 0))
            return -1;
        done += (size_t)count;
    }
    return 0;
}

static int finish(struct mr_sink *sink, struct mr_error *err)
{
    struct exec *exec = (struct exec *)sink;
    if (exec->child.pid != 0 && send_block(exec, err) < 0)
        return -1;
    return exec->child.pid != 0 ? await_end(exec, err) : 0;
}

static void close_exec(struct mr_sink *sink)
{
    struct exec *exec = (struct exec *)sink;
    mr_child_abort(&exec->child);
    mr_buffer_free(&exec->input);
    mr_buffer_free(&exec->output.text);
    mr_buffer_free(&exec->log.text);
    free(exec);
}

/* The environment is built as NAME=VALUE strings, one after another, each with its NUL. */
static int add_setting(struct mr_buffer *variables, const char *setting, struct mr_error *err)
{
    size_t at = variables->size;
    if (mr_buffer_append(variables, setting, strlen(setting) + 1, err) < 0)
        return -1;
    for (; variables->data[at] != '=' && variables->data[at] != '\0'; at++)
        if (variables->data[at] >= 0x80 || !isalnum(variables->data[at]))
            variables->data[at] = '_';
    return 0;
}

static int add_input(struct mr_buffer *variables, const struct mr_user_config *config,
                     struct mr_error *err)
{
    static const char *const hadoop_prefixes[] = {"mapreduce_map_input", "map_input"};
    const char *file = config->input_file;
    char *absolute = config->hadoop ? realpath(file, NULL) : NULL;
    int result = mr_buffer_printf(variables, err,
                                  "MRKIT_INPUT_FILE=%s%cMRKIT_INPUT_START=%" PRIu64
                                  "%cMRKIT_INPUT_LENGTH=%" PRIu64 "%c",
                                  file, 0, config->input_start, 0, config->input_bytes, 0);
    for (size_t i = 0; i < MR_COUNT_OF(hadoop_prefixes) && result == 0; i++) {
        const char *prefix = hadoop_prefixes[i];
        result = mr_buffer_printf(variables, err,
                                  "%s_file=%s%s%c%s_start=%" PRIu64 "%c%s_length=%" PRIu64 "%c",
                                  prefix, absolute ? "file:" : "", absolute ? absolute : file, 0,
                                  prefix, config->input_start, 0, prefix, config->input_bytes, 0);
    }
    free(absolute);
    return result;
}

static int spawn(struct exec *exec, const struct mr_buffer *variables, struct mr_error *err)
{
    const char **settings = mr_alloc(variables->size / 2 + 1, sizeof *settings, err);
    if (!settings)
        return -1;
    struct mr_child_config config = {
        .argv = (const char *const[]){"/bin/sh", "-c", "--", exec->command, NULL},
        .settings = settings,
        .streams = {{MR_CHILD_PIPE, -1}, {MR_CHILD_PIPE, -1}, {MR_CHILD_PIPE, -1}},
        .own_group = true,
    };
    for (size_t at = 0; at < variables->size; at += strlen((const char *)variables->data + at) + 1)
        settings[config.setting_count++] = (const char *)variables->data + at;
    int result = mr_child_start(&exec->child, &config, err);
    free(settings);
    return result;
}

static int start(struct exec *exec, struct mr_error *err)
{
    const struct mr_user_config *config = exec->config;
    if (exec->command[strspn(exec->command, " \t")] == '\0')
        return mr_fail(err, MR_ERR_USAGE, "exec: needs a command, as in exec:./map.py");
    struct mr_buffer variables = {0};
    int result = config->input_file ? add_input(&variables, config, err) : 0;
    for (size_t i = 0; i < config->setting_count && result == 0; i++)
        result = add_setting(&variables, config->settings[i], err);
    if (result == 0)
        result = spawn(exec, &variables, err);
    mr_buffer_free(&variables);
    return result;
}

struct mr_sink *mr_exec_open(const char *command, const struct mr_user_config *config,
                             struct mr_sink *next, struct mr_error *err)
{
    static const struct mr_sink_ops ops = {
        .write = write_batch, .finish = finish, .close = close_exec};
    static const struct mr_sink_ops relay_ops = {.write = relay};
    struct exec *exec = mr_alloc(1, sizeof *exec, err);
    if (!exec)
        return NULL;
    *exec = (struct exec){.sink = {&ops},
                          .command = command,
                          .config = config,
                          .output = {.config = config, .sink = &exec->relay},
                          .log = {.config = config},
                          .next = next,
                          .relay = {&relay_ops}};
    if (start(exec, err) == 0)
        return &exec->sink;
    close_exec(&exec->sink);
    return NULL;
}
