/* How to run the system's `ssh`, and what its complaints mean. */
#ifndef AMQTOP_LINK_OPENSSH_OPTIONS_H
#define AMQTOP_LINK_OPENSSH_OPTIONS_H

#include "probes/link/login.h"

/* Logs in, and shares the session at `control_path`. */
Strings openssh_master_command(const SshLogin *login, const char *control_path);

/* Joins its input and output to the target's SSH port, through the target's jump hosts. */
Strings openssh_jump_command(const SshLogin *login);

/* Turns what an `ssh` or a proxy wrote before it ended into an error. */
void openssh_explain(const SshTarget *target, const char *said, Error *error);

#endif
