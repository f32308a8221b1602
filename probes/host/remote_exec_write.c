#include "probes/host/remote_exec_write.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/debug_log.h"

static const char WRAPPER_TEXT[] = {
#include "probes/host/scripts/remote_exec.sh.inc"
};
static const char READY[] = "\nscript ready\n";

enum { GREETING_LIMIT = 1 << 20, TRAILER_LIMIT = 1024 };

struct RemoteExec {
    const Script *script;
    Stream *stream;
    int fd;
    char marker[TOKEN_SIZE];
    Buf output;
    bool ended;
    int status;
    Error failure; /* valid once the script has ended */

    /* For the debug log. */
    Arena *arena;
    const char *broker, *call;
    Millis started;
};

/* A script's own error output is not logged: it may repeat a configured command. */
static void log_end(const RemoteExec *exec, const Error *error, const char *result)
{
    debug_log((DebugEvent){"script", exec->broker, exec->started, error, result}, "%s", exec->call);
}

void remote_exec_free(RemoteExec *exec)
{
    if (!exec)
        return;
    if (!exec->ended)
        log_end(exec, NULL, "left running");
    arena_free(exec->arena);
    socket_close(&exec->fd);
    stream_release(exec->stream);
    buf_free(&exec->output);
    free(exec);
}

static void add_word(Buf *command, const char *word)
{
    buf_add_text(command, " ");
    buf_add_shell_word(command, word ? word : "");
}

/* The whole script is sent as an argument, which leaves the input free for its data. */
static Buf command_for(ExecUser exec_user, const Script *script, Strings arguments)
{
    Buf command = {0};
    buf_add_text(&command, "cd /; PATH=$PATH:/usr/sbin:/sbin; exec");
    if (exec_user.user) {
        buf_add_text(&command, exec_user.by_sudo ? " sudo -n -u" : " runuser -u");
        add_word(&command, exec_user.user);
        buf_add_text(&command, " --");
    }
    buf_add_text(&command, " /bin/sh -c");
    add_word(&command, WRAPPER_TEXT);
    add_word(&command, script->name);
    add_word(&command, script->text);
    FOR_EACH (const char *, argument, arguments)
        add_word(&command, *argument);
    buf_add_text(&command, "\n");
    return command;
}

static bool explain_failed_start(const RemoteExec *exec, ExecUser exec_user, Error *error)
{
    StreamStatus status = stream_status(exec->stream);
    const char *message = *status.last_stderr_line ? status.last_stderr_line : "it gave no reason";
    if (status.error.kind)
        return FAIL(error, status.error.kind, "%s", status.error.text);
    if (exec_user.user && exec_user.by_sudo)
        return FAIL(error, ERROR_FORBIDDEN,
                    "sudo refuses; allow the login user `(%s) NOPASSWD: /bin/sh` in sudoers (%s)",
                    exec_user.user, message);
    if (exec_user.user)
        return FAIL(error, ERROR_FORBIDDEN, "root cannot become %s (%s)", exec_user.user, message);
    return FAIL(error, ERROR_FAILED, "the login does not run `sh` (%s)", message);
}

/* The login shell reads ahead, so nothing may follow the command until the wrapper replies. */
static bool await_ready(RemoteExec *exec, ExecUser exec_user, Deadline deadline, Error *error)
{
    Buf *greeting = &exec->output;
    while (!memmem(buf_text(greeting), greeting->length, READY, strlen(READY))) {
        WaitResult waited = wait_for(exec->fd, POLLIN, deadline);
        if (waited == WAIT_CANCELLED)
            return FAIL(error, ERROR_CANCELLED, "cancelled");
        if (waited == WAIT_TIMEOUT)
            return FAIL(error, ERROR_UNREACHABLE, "the host does not answer");
        if (!socket_receive(exec->fd, greeting, SOCKET_CHUNK) || greeting->length > GREETING_LIMIT)
            return explain_failed_start(exec, exec_user, error);
    }
    buf_clear(greeting);
    return true;
}

static bool launch(RemoteExec *exec, ExecUser exec_user, Strings arguments, Deadline deadline,
                   Error *error)
{
    Buf command = command_for(exec_user, exec->script, arguments);
    /* If the shell does not accept the command, await_ready() finds out why. */
    socket_send_all(exec->fd, command.data, command.length, deadline);
    bool ready = await_ready(exec, exec_user, deadline, error);
    if (ready) {
        buf_clear(&command);
        buf_printf(&command, "%s\n", exec->marker);
        socket_send_all(exec->fd, command.data, command.length, deadline);
    }
    buf_free(&command);
    return ready;
}

RemoteExec *remote_exec_start(Ssh *ssh, ExecUser exec_user, const Script *script, Strings arguments,
                              Deadline deadline, Error *error)
{
    int ends[2];
    socket_pair(ends);
    RemoteExec *exec = xcalloc(1, sizeof *exec);
    *exec = (RemoteExec){script, .fd = ends[0], .status = -1, .arena = arena_new(),
                         .broker = ssh_broker_name(ssh)};
    exec->call = debug_log_script_call(exec->arena, script->name, arguments);
    exec->started = clock_now();
    token_make(exec->marker);
    exec->stream = ssh_open(ssh, (StreamEndpoint){.command = "exec sh"}, ends[1], deadline, error);
    if (exec->stream && launch(exec, exec_user, arguments, deadline, error))
        return exec;
    exec->ended = true;
    log_end(exec, error, NULL);
    remote_exec_free(exec);
    return NULL;
}

static void end_uncertain(RemoteExec *exec, const char *why)
{
    exec->ended = true;
    error_set(&exec->failure, ERROR_UNCERTAIN, "the %s script may or may not have finished: %s",
              exec->script->name, why);
    log_end(exec, &exec->failure, NULL);
}

/* Once the trailer "MARKER STATUS LAST_ERROR_LINE" is complete, cuts it off the output. */
static void take_trailer(RemoteExec *exec)
{
    Buf *output = &exec->output;
    size_t tail = output->length < TRAILER_LIMIT ? output->length : TRAILER_LIMIT;
    if (!tail || output->data[output->length - 1] != '\n')
        return;
    char *end = output->data + output->length, *message = NULL;
    char *marker = memmem(end - tail, tail, exec->marker, strlen(exec->marker));
    if (!marker)
        return;
    end[-1] = *marker = '\0';
    output->length = (size_t)(marker - output->data);
    exec->ended = true;
    exec->status = (int)strtol(marker + strlen(exec->marker), &message, 10);
    log_end(exec, NULL, arena_printf(exec->arena, "exit %d", exec->status));
    message += strspn(message, " ");
    if (exec->status && *message)
        error_set(&exec->failure, ERROR_FAILED, "%s", message);
    else if (exec->status)
        error_set(&exec->failure, ERROR_FAILED, "the %s script exited with %d", exec->script->name,
                  exec->status);
}

static void receive(RemoteExec *exec)
{
    if (!socket_receive(exec->fd, &exec->output, SOCKET_CHUNK)) {
        StreamStatus status = stream_status(exec->stream);
        end_uncertain(exec, status.error.kind ? status.error.text : "its shell ended");
        return;
    }
    take_trailer(exec);
    if (!exec->ended && exec->output.length > exec->script->output_limit + TRAILER_LIMIT)
        end_uncertain(exec, "it printed more than was expected");
}

bool remote_exec_await(RemoteExec *exec, Deadline deadline)
{
    while (!exec->ended && wait_for(exec->fd, POLLIN, deadline) == WAIT_READY)
        receive(exec);
    return exec->ended;
}

bool remote_exec_finish(RemoteExec *exec, Deadline deadline, Error *error)
{
    shutdown(exec->fd, SHUT_WR);
    if (!remote_exec_await(exec, deadline))
        end_uncertain(exec, deadline_left(deadline) ? "it was cancelled" : "no answer in time");
    if (exec->failure.kind)
        *error = exec->failure;
    return !exec->failure.kind;
}

bool remote_exec_feed(RemoteExec *exec, const void *bytes, size_t length, Deadline deadline,
                      Error *error)
{
    const char *next = bytes, *end = next + length;
    while (next < end && !remote_exec_await(exec, deadline_in(0, NULL)) &&
           wait_for(exec->fd, POLLIN | POLLOUT, deadline) == WAIT_READY) {
        ssize_t sent = send(exec->fd, next, (size_t)(end - next), MSG_DONTWAIT | MSG_NOSIGNAL);
        next += sent > 0 ? sent : 0;
    }
    if (next == end)
        return true;
    return remote_exec_finish(exec, deadline, error) &&
           FAIL(error, ERROR_FAILED, "the %s script did not take all of its input",
                exec->script->name);
}

int remote_exec_status(const RemoteExec *exec)
{
    return exec->status;
}

Buf *remote_exec_output(RemoteExec *exec)
{
    return &exec->output;
}
