/* A child that carries a session: OpenSSH's master, a jump host's `ssh -W`, or a ProxyCommand.
 * Its questions go to the operator, and neither it nor its children outlive amqtop. */
#ifndef AMQTOP_LINK_HELPER_H
#define AMQTOP_LINK_HELPER_H

#include "probes/base/child.h"
#include "probes/link/login.h"

typedef struct {
    Login *login;
    pid_t pid;     /* 0 if there is none; the functions below allow for that */
    int errors;    /* to poll; -1 once it has ended */
    int questions; /* -1 after the login */
    Buf said;      /* the end of its errors */
} Helper;

#define NO_HELPER(a_login) ((Helper){.login = (a_login), .errors = -1, .questions = -1})

/* `data` is borrowed, for its input and output, or CHILD_NO_STREAM. `directory` is removed if the
 * child or amqtop ends unexpectedly, and may be "". */
bool helper_start(Helper *helper, Strings command, int data, const char *directory, Error *error);
void helper_end(Helper *helper);

/* During the login: answers questions until `fd` has `events`, the helper ends or `patience` runs
 * out. False if the login has to stop. */
bool helper_wait(Helper *helper, int fd, int events, Millis patience, Error *error);
void helper_logged_in(Helper *helper);

/* Takes what it has said since the last call. False once it has ended. */
bool helper_listen(Helper *helper);

/* Why it has ended. It may take a moment to say. */
void helper_explain(Helper *helper, Error *error);

#endif
