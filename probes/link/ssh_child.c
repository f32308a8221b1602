#include "probes/link/ssh_child.h"

#include <unistd.h>

#include "probes/base/str.h"
#include "probes/link/askpass.h"
#include "probes/link/openssh/options.h"
#include "probes/link/socket.h"

enum { SAID_KEPT = 8192, LAST_WORDS_PATIENCE = 500 };

static const char GUARD[] = {
#include "probes/link/ssh_child.sh.inc"
};

bool ssh_child_start(SshChild *child, Strings command, int data, const char *directory,
                     Error *error)
{
    Arena *arena = child->login->arena;
    int errors[2];
    socket_pair(errors);
    ChildSpec plan = {.streams = {data, data, errors[1]}};
    const char *guard[] = {"/bin/sh", "-c", GUARD, "amqtop", directory};
    for (size_t i = 0; i < COUNT_OF(guard); i++)
        *ARRAY_PUSH(arena, plan.arguments) = guard[i];
    FOR_EACH (const char *, word, command)
        *ARRAY_PUSH(arena, plan.arguments) = *word;
    if (child->login->target->jump) /* ssh runs our ProxyCommand, quoted for sh, with $SHELL */
        *ARRAY_PUSH(arena, plan.environment) = "SHELL=/bin/sh";
    child->errors = errors[0];
    child->questions = askpass_listen(arena, &plan.environment);
    bool started = child_start(&plan, &child->pid, error);
    close(errors[1]);
    return started;
}

void ssh_child_end(SshChild *child)
{
    if (child->pid)
        child_kill(child->pid);
    socket_close(&child->errors);
    socket_close(&child->questions);
    buf_free(&child->said);
    child->pid = 0;
}

bool ssh_child_listen(SshChild *child)
{
    if (child->errors >= 0 && !socket_receive(child->errors, &child->said, SOCKET_CHUNK))
        socket_close(&child->errors);
    if (child->said.length > SAID_KEPT)
        buf_drop_front(&child->said, child->said.length - SAID_KEPT);
    return child->errors >= 0;
}

bool ssh_child_wait(SshChild *child, int fd, int events, Millis patience, Error *error)
{
    SshLogin *login = child->login;
    Millis left = deadline_left(login->deadline);
    if (!left)
        return FAIL(error, ERROR_UNREACHABLE, "%s port %d does not answer as an SSH server",
                    login->target->host, login->target->port);
    struct pollfd fds[] = {{login->deadline.cancel->fd, POLLIN, 0},
                           {child->questions, POLLIN, 0},
                           {child->errors, POLLIN, 0},
                           {fd, (short)events, 0}};
    watchlist_wait(&(Watchlist){fds, COUNT_OF(fds)}, patience < left ? patience : left);
    if (fds[0].revents)
        return FAIL(error, ERROR_CANCELLED, "cancelled");
    ssh_child_listen(child);
    return !fds[1].revents || askpass_answer(child->questions, child->pid, login, error);
}

void ssh_child_logged_in(SshChild *child)
{
    socket_close(&child->questions);
    buf_clear(&child->said); /* a banner is no reason for a later failure */
}

void ssh_child_explain(SshChild *child, Error *error)
{
    Deadline deadline = deadline_in(LAST_WORDS_PATIENCE, child->login->deadline.cancel);
    while (ssh_child_listen(child) && deadline_left(deadline) &&
           wait_for(child->errors, POLLIN, deadline) == WAIT_READY)
        continue;
    openssh_explain(child->login->target, buf_text(&child->said), error);
}
