/* A child that carries a session: OpenSSH's master, a jump host's `ssh -W`, or a ProxyCommand.
 * Its questions go to the operator, and neither it nor its children outlive amqtop. */
#ifndef AMQTOP_LINK_SSH_CHILD_H
#define AMQTOP_LINK_SSH_CHILD_H

#include "probes/base/child.h"
#include "probes/link/login.h"

typedef struct {
    SshLogin *login;
    pid_t pid;     /* 0 if there is none; the functions below allow for that */
    int errors;    /* to poll; -1 once it has ended */
    int questions; /* -1 after the login */
    Buf said;      /* the end of its errors */
} SshChild;

#define NO_SSH_CHILD(a_login) ((SshChild){.login = (a_login), .errors = -1, .questions = -1})

/* `data` is borrowed, for its input and output, or CHILD_NO_STREAM. `directory` is removed if the
 * child or amqtop ends unexpectedly, and may be "". */
bool ssh_child_start(SshChild *child, Strings command, int data, const char *directory,
                     Error *error);
void ssh_child_end(SshChild *child);

/* During the login: answers questions until `fd` has `events`, the helper ends or `patience` runs
 * out. False if the login has to stop. */
bool ssh_child_wait(SshChild *child, int fd, int events, Millis patience, Error *error);
void ssh_child_logged_in(SshChild *child);

/* Takes what it has said since the last call. False once it has ended. */
bool ssh_child_listen(SshChild *child);

/* Why it has ended. It may take a moment to say. */
void ssh_child_explain(SshChild *child, Error *error);

#endif
