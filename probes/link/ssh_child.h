/* A child process that carries an SSH session: OpenSSH's control master, the `ssh -W` for a jump
 * host, or a ProxyCommand. Its prompts go to the operator. Neither the child nor its own
 * children outlive amqtop. */
#ifndef AMQTOP_LINK_SSH_CHILD_H
#define AMQTOP_LINK_SSH_CHILD_H

#include "probes/base/child.h"
#include "probes/link/login.h"

typedef struct {
    SshLogin *login;
    pid_t pid;       /* 0 if there is no child; the functions below accept that */
    int stderr_fd;   /* -1 once the child has ended */
    int askpass_fd;  /* -1 after the login */
    Buf stderr_text; /* the last few kilobytes */
} SshChild;

#define NO_SSH_CHILD(a_login) ((SshChild){.login = (a_login), .stderr_fd = -1, .askpass_fd = -1})

/* `data` is a borrowed socket for the child's input and output, or CHILD_NO_STREAM. `directory`
 * is removed when the child or amqtop ends, and may be "". */
bool ssh_child_start(SshChild *child, Strings command, int data, const char *directory,
                     Error *error);
void ssh_child_end(SshChild *child);

/* For use during the login. Waits until `fd` has `events`, the child writes or ends, or the
 * timeout passes, and answers a prompt if there is one. False if the login must be aborted. */
bool ssh_child_wait(SshChild *child, int fd, int events, Millis timeout, Error *error);
void ssh_child_logged_in(SshChild *child);

/* Reads what is waiting on the child's stderr. False once the child has ended. */
bool ssh_child_read_stderr(SshChild *child);

/* Sets `error` to the reason why the child ended. May wait briefly for its last output. */
void ssh_child_explain(SshChild *child, Error *error);

#endif
