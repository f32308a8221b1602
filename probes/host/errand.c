#include "probes/host/errand_write.h"

#include <stdlib.h>
#include <string.h>

static const char ERRAND_TEXT[] = {
#include "probes/host/errand.sh.inc"
};
static const char READY[] = "\nerrand ready\n";

enum { GREETING_LIMIT = 1 << 20, TRAILER_ROOM = 1024 };

struct Errand {
    const Script *script;
    Stream *stream;
    int fd;
    char marker[TOKEN_SIZE];
    Buf output;
    bool ended;
    int status;
    Error failure; /* once it has ended */
};

void errand_free(Errand *errand)
{
    if (!errand)
        return;
    socket_close(&errand->fd);
    stream_release(errand->stream);
    buf_free(&errand->output);
    free(errand);
}

static void add_word(Buf *command, const char *word)
{
    buf_add_text(command, " ");
    buf_add_shell_word(command, word ? word : "");
}

/* All of the script travels as an argument, which leaves the input free for its data. */
static Buf command_for(Persona persona, const Script *script, Strings arguments)
{
    Buf command = {0};
    buf_add_text(&command, "cd /; PATH=$PATH:/usr/sbin:/sbin; exec");
    if (persona.user) {
        buf_add_text(&command, persona.by_sudo ? " sudo -n -u" : " runuser -u");
        add_word(&command, persona.user);
        buf_add_text(&command, " --");
    }
    buf_add_text(&command, " /bin/sh -c");
    add_word(&command, ERRAND_TEXT);
    add_word(&command, script->name);
    add_word(&command, script->text);
    FOR_EACH (const char *, argument, arguments)
        add_word(&command, *argument);
    buf_add_text(&command, "\n");
    return command;
}

static bool explain_no_start(const Errand *errand, Persona persona, Error *error)
{
    StreamReport report = stream_report(errand->stream);
    const char *said = *report.complaint ? report.complaint : "it gave no reason";
    if (report.error.kind)
        return FAIL(error, report.error.kind, "%s", report.error.text);
    if (persona.user && persona.by_sudo)
        return FAIL(error, ERROR_FORBIDDEN,
                    "sudo refuses; allow the SSH user `(%s) NOPASSWD: /bin/sh` in sudoers (%s)",
                    persona.user, said);
    if (persona.user)
        return FAIL(error, ERROR_FORBIDDEN, "root cannot become %s (%s)", persona.user, said);
    return FAIL(error, ERROR_FAILED, "the login does not run `sh` (%s)", said);
}

/* Nothing may follow the command until it is answered, since the first shell reads ahead. */
static bool await_ready(Errand *errand, Persona persona, Deadline deadline, Error *error)
{
    Buf *greeting = &errand->output;
    while (!memmem(buf_text(greeting), greeting->length, READY, strlen(READY))) {
        WaitResult waited = wait_for(errand->fd, POLLIN, deadline);
        if (waited == WAIT_CANCELLED)
            return FAIL(error, ERROR_CANCELLED, "cancelled");
        if (waited == WAIT_TIMEOUT)
            return FAIL(error, ERROR_UNREACHABLE, "the host does not answer");
        if (!socket_receive(errand->fd, greeting, SOCKET_CHUNK) ||
            greeting->length > GREETING_LIMIT)
            return explain_no_start(errand, persona, error);
    }
    buf_clear(greeting);
    return true;
}

static bool launch(Errand *errand, Persona persona, Strings arguments, Deadline deadline,
                   Error *error)
{
    Buf command = command_for(persona, errand->script, arguments);
    /* If the shell does not take it, waiting for the answer finds out why. */
    socket_send_all(errand->fd, command.data, command.length, deadline);
    bool ready = await_ready(errand, persona, deadline, error);
    if (ready) {
        buf_clear(&command);
        buf_printf(&command, "%s\n", errand->marker);
        socket_send_all(errand->fd, command.data, command.length, deadline);
    }
    buf_free(&command);
    return ready;
}

Errand *errand_start(Ssh *ssh, Persona persona, const Script *script, Strings arguments,
                     Deadline deadline, Error *error)
{
    int ends[2];
    socket_pair(ends);
    Errand *errand = xcalloc(1, sizeof *errand);
    *errand = (Errand){script, .fd = ends[0], .status = -1};
    token_make(errand->marker);
    errand->stream = ssh_open(ssh, (StreamGoal){.command = "exec sh"}, ends[1], deadline, error);
    if (errand->stream && launch(errand, persona, arguments, deadline, error))
        return errand;
    errand_free(errand);
    return NULL;
}

static void end_in_doubt(Errand *errand, const char *why)
{
    errand->ended = true;
    error_set(&errand->failure, ERROR_UNCERTAIN, "the %s script may or may not have finished: %s",
              errand->script->name, why);
}

/* Cuts the trailer off the output, once it is whole. */
static void take_trailer(Errand *errand)
{
    Buf *output = &errand->output;
    size_t tail = output->length < TRAILER_ROOM ? output->length : TRAILER_ROOM;
    if (!tail || output->data[output->length - 1] != '\n')
        return;
    char *end = output->data + output->length, *said = NULL;
    char *marker = memmem(end - tail, tail, errand->marker, strlen(errand->marker));
    if (!marker)
        return;
    end[-1] = *marker = '\0';
    output->length = (size_t)(marker - output->data);
    errand->ended = true;
    errand->status = (int)strtol(marker + strlen(errand->marker), &said, 10);
    said += strspn(said, " ");
    if (errand->status && *said)
        error_set(&errand->failure, ERROR_FAILED, "%s", said);
    else if (errand->status)
        error_set(&errand->failure, ERROR_FAILED, "the %s script exited with %d",
                  errand->script->name, errand->status);
}

static void receive(Errand *errand)
{
    if (!socket_receive(errand->fd, &errand->output, SOCKET_CHUNK)) {
        StreamReport report = stream_report(errand->stream);
        end_in_doubt(errand, report.error.kind ? report.error.text : "its SSH session ended");
        return;
    }
    take_trailer(errand);
    if (!errand->ended && errand->output.length > errand->script->output_limit + TRAILER_ROOM)
        end_in_doubt(errand, "it printed more than was expected");
}

bool errand_await(Errand *errand, Deadline deadline)
{
    while (!errand->ended && wait_for(errand->fd, POLLIN, deadline) == WAIT_READY)
        receive(errand);
    return errand->ended;
}

bool errand_finish(Errand *errand, Deadline deadline, Error *error)
{
    shutdown(errand->fd, SHUT_WR);
    if (!errand_await(errand, deadline))
        end_in_doubt(errand, deadline_left(deadline) ? "it was cancelled" : "no answer in time");
    if (errand->failure.kind)
        *error = errand->failure;
    return !errand->failure.kind;
}

bool errand_feed(Errand *errand, const void *bytes, size_t length, Deadline deadline, Error *error)
{
    const char *next = bytes, *end = next + length;
    while (next < end && !errand_await(errand, deadline_in(0, NULL)) &&
           wait_for(errand->fd, POLLIN | POLLOUT, deadline) == WAIT_READY) {
        ssize_t sent = send(errand->fd, next, (size_t)(end - next), MSG_DONTWAIT | MSG_NOSIGNAL);
        next += sent > 0 ? sent : 0;
    }
    if (next == end)
        return true;
    return errand_finish(errand, deadline, error) &&
           FAIL(error, ERROR_FAILED, "the %s script did not take all of its input",
                errand->script->name);
}

int errand_status(const Errand *errand)
{
    return errand->status;
}

Buf *errand_output(Errand *errand)
{
    return &errand->output;
}
