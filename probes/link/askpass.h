/* Lets a child `ssh` prompt the operator. `ssh` runs this program as its SSH_ASKPASS, and that
 * process relays the prompt over a socket to the original amqtop. No secret is ever in an
 * argument or in the environment. */
#ifndef AMQTOP_LINK_ASKPASS_H
#define AMQTOP_LINK_ASKPASS_H

#include <sys/types.h>

#include "probes/link/login.h"

/* If `ssh` has run this process as its SSH_ASKPASS, relays the prompt and exits. */
void askpass_relay_if_called(void);

/* Gives a listening socket, and adds the variables that lead a child to it to `environment`. */
int askpass_listen(Arena *arena, Strings *environment);

/* Answers one prompt, if it comes from the Unix session that `leader` leads. False if the login
 * must be aborted, because `ssh` would otherwise try an empty password. */
bool askpass_answer(int listener, pid_t leader, SshLogin *login, Error *error);

#endif
