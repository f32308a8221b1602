/* The OpenSSH backend, which runs the system's `ssh`. It supports everything
 * that the user's own logins do: certificates, security keys, Kerberos and so on.
 *
 * control_master.c starts one `ssh` for each host as a ControlMaster, and asks it for streams
 * over its control socket. This file builds the command lines, and interprets what `ssh`
 * prints when it fails. The libssh2 backend uses it too, to get through jump hosts. */
#ifndef AMQTOP_LINK_OPENSSH_OPTIONS_H
#define AMQTOP_LINK_OPENSSH_OPTIONS_H

#include "probes/link/login.h"

/* What the master prints on stderr for each packet from the host, other than channel data. */
#define OPENSSH_PACKET_TRACE "receive packet: type "

/* The command that logs in, and shares its session at `control_path`. */
Strings openssh_master_command(const SshLogin *login, const char *control_path);

/* The command whose input and output lead through the jump hosts to the target's SSH port. */
Strings openssh_jump_command(const SshLogin *login);

/* Turns the stderr of an `ssh` or a proxy that has ended into an error. */
void openssh_explain(const SshTarget *target, const char *stderr_text, Error *error);

#endif
