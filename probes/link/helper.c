#include "probes/link/helper.h"

#include <unistd.h>

#include "probes/base/str.h"
#include "probes/link/askpass.h"
#include "probes/link/openssh.h"
#include "probes/link/socket.h"

enum { SAID_KEPT = 8192, LAST_WORDS_PATIENCE = 500 };

static const char GUARD[] = {
#include "probes/link/guard.sh.inc"
};

bool helper_start(Helper *helper, Strings command, int data, const char *directory, Error *error)
{
    Arena *arena = helper->login->arena;
    int errors[2];
    socket_pair(errors);
    ChildSpec plan = {.streams = {data, data, errors[1]}};
    const char *guard[] = {"/bin/sh", "-c", GUARD, "amqtop", directory};
    for (size_t i = 0; i < COUNT_OF(guard); i++)
        *ARRAY_PUSH(arena, plan.arguments) = guard[i];
    FOR_EACH (const char *, word, command)
        *ARRAY_PUSH(arena, plan.arguments) = *word;
    if (helper->login->target->jump) /* ssh runs our ProxyCommand, quoted for sh, with $SHELL */
        *ARRAY_PUSH(arena, plan.environment) = "SHELL=/bin/sh";
    helper->errors = errors[0];
    helper->questions = askpass_listen(arena, &plan.environment);
    bool started = child_start(&plan, &helper->pid, error);
    close(errors[1]);
    return started;
}

void helper_end(Helper *helper)
{
    if (helper->pid)
        child_kill(helper->pid);
    socket_close(&helper->errors);
    socket_close(&helper->questions);
    buf_free(&helper->said);
    helper->pid = 0;
}

bool helper_listen(Helper *helper)
{
    if (helper->errors >= 0 && !socket_receive(helper->errors, &helper->said, SOCKET_CHUNK))
        socket_close(&helper->errors);
    if (helper->said.length > SAID_KEPT)
        buf_drop_front(&helper->said, helper->said.length - SAID_KEPT);
    return helper->errors >= 0;
}

bool helper_wait(Helper *helper, int fd, int events, Millis patience, Error *error)
{
    Login *login = helper->login;
    Millis left = deadline_left(login->deadline);
    if (!left)
        return FAIL(error, ERROR_UNREACHABLE, "%s port %d does not answer as an SSH server",
                    login->target->host, login->target->port);
    struct pollfd fds[] = {{login->deadline.cancel->fd, POLLIN, 0},
                           {helper->questions, POLLIN, 0},
                           {helper->errors, POLLIN, 0},
                           {fd, (short)events, 0}};
    watchlist_wait(&(Watchlist){fds, COUNT_OF(fds)}, patience < left ? patience : left);
    if (fds[0].revents)
        return FAIL(error, ERROR_CANCELLED, "cancelled");
    helper_listen(helper);
    return !fds[1].revents || askpass_answer(helper->questions, helper->pid, login, error);
}

void helper_logged_in(Helper *helper)
{
    socket_close(&helper->questions);
    buf_clear(&helper->said); /* a banner is no reason for a later failure */
}

void helper_explain(Helper *helper, Error *error)
{
    Deadline deadline = deadline_in(LAST_WORDS_PATIENCE, helper->login->deadline.cancel);
    while (helper_listen(helper) && deadline_left(deadline) &&
           wait_for(helper->errors, POLLIN, deadline) == WAIT_READY)
        continue;
    openssh_explain(helper->login->target, buf_text(&helper->said), error);
}
