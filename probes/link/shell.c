#include "probes/link/shell.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "probes/base/debug_log.h"
#include "probes/base/str.h"

enum {
    PROFILE_OUTPUT_LIMIT = 1024 * 1024, /* bytes */
    OPEN_TIMEOUT = 5 * SECOND,          /* for sshd to take the command */
    START_TIMEOUT = 30 * SECOND,        /* for the profile and sudo */
    RESTART_DELAY = 5 * SECOND,
    TRAILER_LENGTH = TOKEN_SIZE - 1 + 4, /* the marker, an exit status of three digits, a newline */
    EARLIER_IS_STUCK = 111,              /* the status of await_earlier.sh */
    SIGNAL_STATUS_BASE = 128,
};

static const char AWAIT_EARLIER_TEXT[] = {
#include "probes/link/await_earlier.sh.inc"
};

#define SUDO_COMMAND "/bin/sh"

typedef enum { STOPPED, AWAITING_LOGIN, AWAITING_SUDO, READY } ShellStage;

struct Shell {
    Ssh *ssh;
    char *sudo_user;
    Error refusal; /* why the shell did not start; repeated until `refused_until` */
    Millis refused_until;

    ShellStage stage;
    Millis started;
    Stream *stream;
    int fd;
    Arena *arena; /* freed when the shell is reset */
    char marker[TOKEN_SIZE];
    const char *login_user;
    Strings defined;        /* the scripts whose text has been sent */
    const char *running;    /* the name of the current script */
    const char *first_call; /* the command line of a script's first run; else NULL */
    int status;             /* in the last trailer */
    size_t limit;           /* bytes of output */
    Buf logged_call;        /* the current script, for the debug log */
    Millis sent_at;
    Buf received;
    size_t searched; /* no trailer starts before this offset of `received` */
};

static void log_start(const Shell *shell, const Error *error)
{
    debug_log((DebugEvent){"shell", ssh_broker_name(shell->ssh), shell->started, .error = error},
              "start as %s", shell->sudo_user ? shell->sudo_user : "the login user");
}

static void log_script(const Shell *shell, const Error *error)
{
    debug_log((DebugEvent){"script", ssh_broker_name(shell->ssh), shell->sent_at, .error = error},
              "%s", buf_text(&shell->logged_call));
}

Shell *shell_new(Ssh *ssh, const char *sudo_user)
{
    Shell *shell = xcalloc(1, sizeof *shell);
    *shell = (Shell){.ssh = ssh, .sudo_user = sudo_user ? xstrdup(sudo_user) : NULL, .fd = -1};
    return shell;
}

void shell_reset(Shell *shell)
{
    socket_close(&shell->fd);
    stream_release(shell->stream);
    arena_free(shell->arena);
    buf_free(&shell->received);
    buf_free(&shell->logged_call);
    *shell = (Shell){shell->ssh, shell->sudo_user, shell->refusal, shell->refused_until, .fd = -1};
}

void shell_free(Shell *shell)
{
    if (!shell)
        return;
    shell_reset(shell);
    free(shell->sudo_user);
    free(shell);
}

/* The marker is sent only on the shell's input, where no other process can read it. It is sent
 * in two halves, so that an echo of the command is not mistaken for the trailer. */
static void add_trailer(const Shell *shell, Buf *command)
{
    buf_printf(command, "printf '%.8s''%s%%03d\\n' \"$?\"", shell->marker, shell->marker + 8);
}

/* Frees `command`. A shell that has ended is not an error here: the next read reports why. */
static bool send_line(Shell *shell, Buf *command, Deadline deadline, Error *error)
{
    buf_add_text(command, "\n");
    bool sent = socket_send_all(shell->fd, command->data, command->length, deadline) ||
                wait_for(shell->fd, 0, deadline_in(0, NULL)) == WAIT_READY;
    buf_free(command);
    if (sent)
        return true;
    shell_reset(shell);
    if (deadline_left(deadline))
        return FAIL(error, ERROR_CANCELLED, "cancelled");
    return FAIL(error, ERROR_UNREACHABLE, "the host does not take the command");
}

/* Cuts a complete trailer off `received`, and gives its exit status; -1 if none has arrived. */
static int take_trailer(Shell *shell)
{
    Buf *received = &shell->received;
    if (received->length < TRAILER_LENGTH)
        return -1;
    size_t last_start = received->length - TRAILER_LENGTH, length = strlen(shell->marker);
    char *marker = memmem(received->data + shell->searched, last_start + length - shell->searched,
                          shell->marker, length);
    shell->searched = marker ? 0 : last_start;
    if (!marker)
        return -1;
    int status = (int)strtol(marker + length, NULL, 10);
    received->length = (size_t)(marker - received->data);
    *marker = '\0';
    return status;
}

static bool explain_end(const Shell *shell, Error *error)
{
    StreamStatus status = stream_status(shell->stream);
    const char *reason = *status.last_stderr_line ? status.last_stderr_line : "it gave no reason";
    if (status.error.kind)
        *error = status.error;
    else if (shell->stage == AWAITING_SUDO)
        error_set(error, ERROR_FORBIDDEN,
                  "sudo refuses; add `%s ALL=(%s) NOPASSWD: " SUDO_COMMAND "` to sudoers (%s)",
                  shell->login_user, shell->sudo_user, reason);
    else if (shell->stage == AWAITING_LOGIN)
        error_set(
            error, ERROR_FAILED,
            "the login does not run `sh`; check the account's shell and ForceCommand (%.200s)",
            *status.last_stderr_line || !shell->received.length ? reason : shell->received.data);
    else
        error_set(error, ERROR_FAILED, "the remote shell ended (%s)", reason);
    return false;
}

/* Leaves in `received` what came before the next trailer. */
static bool read_to_trailer(Shell *shell, Deadline deadline, Error *error)
{
    while ((shell->status = take_trailer(shell)) < 0 &&
           shell->received.length < shell->limit + TRAILER_LENGTH) {
        WaitResult waited = wait_for(shell->fd, POLLIN, deadline);
        if (waited == WAIT_CANCELLED)
            return FAIL(error, ERROR_CANCELLED, "cancelled");
        if (waited == WAIT_TIMEOUT)
            return FAIL(error, ERROR_TIMEOUT, "no answer from the %s script", shell->running);
        if (!socket_receive(shell->fd, &shell->received, SOCKET_CHUNK))
            return explain_end(shell, error);
    }
    if (shell->received.length > shell->limit)
        return FAIL(error, ERROR_TOO_LARGE, "the %s script printed more than %zu bytes",
                    shell->running, shell->limit);
    if (shell->status > SIGNAL_STATUS_BASE)
        return FAIL(error, ERROR_FAILED, "the %s script was killed by signal %d", shell->running,
                    shell->status - SIGNAL_STATUS_BASE);
    return true;
}

/* The login shell, which may be csh or fish, sees only `exec sh`. Nothing is sent after the
 * first line until that line is answered: `sh` reads ahead, and would swallow what is meant for
 * the shell under sudo. */
static bool launch(Shell *shell, Deadline deadline, Error *error)
{
    int ends[2];
    socket_pair(ends);
    shell->fd = ends[0];
    shell->stream =
        ssh_open(shell->ssh, (StreamEndpoint){.command = "exec sh"}, ends[1], deadline, error);
    if (!shell->stream) {
        shell_reset(shell);
        return false;
    }
    shell->stage = AWAITING_LOGIN;
    shell->started = clock_now();
    shell->arena = arena_new();
    shell->running = "login";
    shell->limit = PROFILE_OUTPUT_LIMIT;
    token_make(shell->marker);

    Buf command = {0};
    buf_add_text(&command, shell->sudo_user ? "echo; id -un; " : "");
    /* Unlike sshd, a `shell_command` leaves LOGNAME unset, or set for another user. */
    buf_add_text(&command, "LOGNAME=$(id -un 2>/dev/null) || LOGNAME=$(id -u); ");
    buf_add_text(&command, "export LC_ALL=C LOGNAME; cd /; ");
    add_trailer(shell, &command);
    if (shell->sudo_user) {
        buf_add_text(&command, "; exec sudo -n -u ");
        buf_add_shell_word(&command, shell->sudo_user);
        buf_add_text(&command, " " SUDO_COMMAND);
    }
    return send_line(shell, &command, deadline, error);
}

static bool check_sudo(Shell *shell, Deadline deadline, Error *error)
{
    Strings lines = str_split(shell->arena, buf_text(&shell->received), "\n");
    shell->login_user = lines.count ? lines.items[lines.count - 1] : "USER";
    shell->stage = AWAITING_SUDO;
    buf_clear(&shell->received);
    Buf command = {0};
    buf_add_text(&command, "export LC_ALL=C; ");
    add_trailer(shell, &command);
    return send_line(shell, &command, deadline, error);
}

/* A slow start continues in the next call. The error is not ERROR_TIMEOUT, because callers take
 * that to mean a hung script. */
static bool fail_slow_start(Shell *shell, Error *error)
{
    Millis taken = clock_now() - shell->started;
    bool opened = stream_status(shell->stream).opened;
    bool is_silent = !opened && clock_now() - MAX(shell->started, ssh_last_heard(shell->ssh)) >
                                    ssh_limit(shell->ssh, OPEN_TIMEOUT);
    if (is_silent)
        ssh_drop(shell->ssh);
    if (is_silent || taken > ssh_limit(shell->ssh, START_TIMEOUT))
        shell_reset(shell);
    return FAIL(error, ERROR_UNREACHABLE, "%s",
                opened ? "the login's shell is slow to start; check its profile and home directory"
                       : "the host does not answer");
}

static bool fail_start(Shell *shell, Error *error)
{
    log_start(shell, error);
    if (error->kind == ERROR_TIMEOUT)
        return fail_slow_start(shell, error);
    if (error->kind != ERROR_UNREACHABLE && error->kind != ERROR_CANCELLED) {
        bool by_sudo = shell->stage == AWAITING_SUDO && error->kind == ERROR_FORBIDDEN;
        shell->refusal = *error;
        shell->refused_until = by_sudo ? INT64_MAX : clock_now() + RESTART_DELAY;
    }
    shell_reset(shell);
    return false;
}

/* An idle shell prints nothing, but a background job of its profile may. False if the shell has
 * ended, or if the output does not stop. */
static bool discard_idle_output(Shell *shell)
{
    buf_clear(&shell->received);
    while (wait_for(shell->fd, POLLIN, deadline_in(0, NULL)) == WAIT_READY)
        if (shell->received.length > PROFILE_OUTPUT_LIMIT ||
            !socket_receive(shell->fd, &shell->received, SOCKET_CHUNK))
            return false;
    return true;
}

bool shell_start(Shell *shell, Deadline deadline, Error *error)
{
    if (clock_now() < shell->refused_until) {
        *error = shell->refusal;
        return false;
    }
    if (shell->stage == READY && !discard_idle_output(shell))
        shell_reset(shell);
    if (shell->stage == STOPPED && !launch(shell, deadline, error))
        return false;
    while (shell->stage != READY) {
        if (!read_to_trailer(shell, deadline, error))
            return fail_start(shell, error);
        if (shell->stage == AWAITING_SUDO || !shell->sudo_user) {
            shell->stage = READY;
            log_start(shell, NULL);
        } else if (!check_sudo(shell, deadline, error)) {
            return false;
        }
    }
    return true;
}

/* Defines the script as a function, so that a run costs only the fork of a subshell. The final
 * `:` keeps the status of the script's last command from being read as a signal. */
static void add_definition(Shell *shell, const Script *script, Buf *command)
{
    if (!shell->defined.count)
        buf_printf(command, "await_earlier() {\n%s\n}\n", AWAIT_EARLIER_TEXT);
    *ARRAY_PUSH(shell->arena, shell->defined) = arena_strdup(shell->arena, script->name);
    buf_printf(command, "amqtop_%s() {\n%s\n:\n}\n", script->name, script->text);
}

static void add_call(Shell *shell, const Script *script, Strings arguments, bool is_first,
                     Buf *command)
{
    Buf call = {0};
    buf_printf(&call, "amqtop_%s", script->name);
    FOR_EACH (const char *, argument, arguments) {
        buf_add_text(&call, " ");
        buf_add_shell_word(&call, *argument);
    }
    if (is_first)
        buf_printf(command, "(set -- %s; await_earlier %lu \"$@\"; \"$@\")", call.data,
                   crc32_z(0, (const Bytef *)call.data, call.length));
    else
        buf_printf(command, "(%s)", call.data);
    buf_free(&call);
    buf_add_text(command, " </dev/null 2>/dev/null; ");
    add_trailer(shell, command);
}

bool shell_send(Shell *shell, const Script *script, Strings arguments, Deadline deadline,
                Error *error)
{
    if (!shell_start(shell, deadline, error))
        return false;
    Buf command = {0};
    bool is_first = !strings_contain(shell->defined, script->name);
    if (is_first)
        add_definition(shell, script, &command);
    size_t call_at = command.length;
    add_call(shell, script, arguments, is_first, &command);
    shell->first_call = is_first ? arena_strdup(shell->arena, command.data + call_at) : NULL;
    buf_clear(&shell->received);
    shell->running = script->name;
    shell->limit = script->output_limit;
    shell->sent_at = clock_now();
    if (debug_log_is_on()) {
        Arena *arena = arena_new();
        buf_clear(&shell->logged_call);
        buf_add_text(&shell->logged_call, debug_log_script_call(arena, script->name, arguments));
        arena_free(arena);
    }
    return send_line(shell, &command, deadline, error);
}

/* Repeats a first run for as long as await_earlier.sh reports that an earlier run is stuck. */
static bool read_output(Shell *shell, Deadline deadline, Error *error)
{
    while (read_to_trailer(shell, deadline, error)) {
        if (!shell->first_call || shell->status != EARLIER_IS_STUCK)
            return true;
        Buf command = {0};
        buf_add_text(&command, shell->first_call);
        buf_clear(&shell->received);
        if (!send_line(shell, &command, deadline_in(OPEN_TIMEOUT, deadline.cancel), error))
            return false;
    }
    return false;
}

bool shell_receive(Shell *shell, Buf *output, Deadline deadline, Error *error)
{
    if (shell->stage != READY)
        return FAIL(error, ERROR_FAILED, "no script is running");
    bool answered = read_output(shell, deadline, error);
    log_script(shell, answered ? NULL : error);
    if (!answered) {
        if (error->kind != ERROR_TIMEOUT)
            shell_reset(shell);
        return false;
    }
    Buf spare = *output;
    *output = shell->received;
    shell->received = spare;
    buf_clear(&shell->received);
    return true;
}
