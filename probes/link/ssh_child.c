#include "probes/link/ssh_child.h"

#include <string.h>
#include <unistd.h>

#include "probes/link/askpass.h"
#include "probes/link/openssh/options.h"
#include "probes/link/socket.h"

enum { MAX_STDERR_BYTES = 8192, LAST_OUTPUT_TIMEOUT = 500 };

static const char WRAPPER[] = {
#include "probes/link/ssh_child.sh.inc"
};

bool ssh_child_start(SshChild *child, Strings command, int data, const char *directory,
                     Error *error)
{
    Arena *arena = child->login->arena;
    int ends[2];
    socket_pair(ends);
    ChildSpec spec = {.streams = {data, data, ends[1]}};
    const char *wrapper[] = {"/bin/sh", "-c", WRAPPER, "amqtop", directory};
    for (size_t i = 0; i < COUNT_OF(wrapper); i++)
        *ARRAY_PUSH(arena, spec.arguments) = wrapper[i];
    FOR_EACH (const char *, word, command)
        *ARRAY_PUSH(arena, spec.arguments) = *word;
    if (child->login->target->jump) /* ssh runs ProxyCommand with $SHELL, and ours is for sh */
        *ARRAY_PUSH(arena, spec.environment) = "SHELL=/bin/sh";
    child->stderr_fd = ends[0];
    child->askpass_fd = askpass_listen(arena, &spec.environment);
    bool started = child_start(&spec, &child->pid, error);
    close(ends[1]);
    return started;
}

void ssh_child_end(SshChild *child)
{
    if (child->pid)
        child_kill(child->pid);
    socket_close(&child->stderr_fd);
    socket_close(&child->askpass_fd);
    buf_free(&child->stderr_text);
    child->pid = 0;
}

bool ssh_child_read_stderr(SshChild *child)
{
    size_t before = child->stderr_text.length;
    if (child->stderr_fd >= 0 &&
        !socket_receive(child->stderr_fd, &child->stderr_text, SOCKET_CHUNK))
        socket_close(&child->stderr_fd);
    bool logging_in = child->askpass_fd >= 0;
    if (logging_in && strstr(buf_text(&child->stderr_text) + before, OPENSSH_PACKET_TRACE))
        *child->login->last_heard = clock_now();
    if (child->stderr_text.length > MAX_STDERR_BYTES)
        buf_drop_front(&child->stderr_text, child->stderr_text.length - MAX_STDERR_BYTES);
    return child->stderr_fd >= 0;
}

bool ssh_child_wait(SshChild *child, int fd, int events, Millis timeout, Error *error)
{
    SshLogin *login = child->login;
    Millis left = deadline_left(login->deadline);
    if (!left)
        return FAIL(error, ERROR_UNREACHABLE, "%s port %d does not answer as an SSH server",
                    login->target->host, login->target->port);
    struct pollfd fds[] = {{login->deadline.cancel->fd, POLLIN, 0},
                           {child->askpass_fd, POLLIN, 0},
                           {child->stderr_fd, POLLIN, 0},
                           {fd, (short)events, 0}};
    poll_set_wait(&(PollSet){fds, .count = COUNT_OF(fds)}, timeout < left ? timeout : left);
    if (fds[0].revents)
        return FAIL(error, ERROR_CANCELLED, "cancelled");
    ssh_child_read_stderr(child);
    return !fds[1].revents || askpass_answer(child->askpass_fd, child->pid, login, error);
}

void ssh_child_logged_in(SshChild *child)
{
    socket_close(&child->askpass_fd);
    buf_clear(&child->stderr_text); /* a banner does not explain a later failure */
}

void ssh_child_explain(SshChild *child, Error *error)
{
    Deadline deadline = deadline_in(LAST_OUTPUT_TIMEOUT, child->login->deadline.cancel);
    while (ssh_child_read_stderr(child) && deadline_left(deadline) &&
           wait_for(child->stderr_fd, POLLIN, deadline) == WAIT_READY)
        continue;
    openssh_explain(child->login->target, buf_text(&child->stderr_text), error);
}
