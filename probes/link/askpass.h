/* How a child `ssh` asks the operator: it runs this program as its SSH_ASKPASS, which passes the
 * question to the first amqtop over a socket. No secret is in an argument or the environment. */
#ifndef AMQTOP_LINK_ASKPASS_H
#define AMQTOP_LINK_ASKPASS_H

#include <sys/types.h>

#include "probes/link/login.h"

/* If an `ssh` has run this process to ask, does that and exits. */
void askpass_relay_if_called(void);

/* Gives a listening socket, and adds what a child needs to find it to `environment`. */
int askpass_listen(Arena *arena, Strings *environment);

/* Answers a caller, if it is in the Unix session that `leader` leads. False if the login has to
 * stop, because `ssh` would go on with an empty password. */
bool askpass_answer(int listener, pid_t leader, SshLogin *login, Error *error);

#endif
