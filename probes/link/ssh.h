/* How amqtop reaches a broker's host: SSH, a remote shell on top of it, and HTTP.
 *
 * Each host has one SSH session (this file), which every thread shares. A session thread logs in
 * and moves all the data. Any other thread opens a stream (stream.h), which is a remote command
 * or a forwarded port, and gets a local socket for it. So a caller only ever polls a socket with
 * a deadline, and a frozen host cannot block it. shell.h runs scripts over a stream, and http.h
 * sends requests directly or through a stream.
 *
 * The session thread drives a backend (backend.h): libssh2/, or the system's `ssh` in openssh/
 * where libssh2 cannot log in. Both take their settings from `ssh -G` (target.h), always verify the
 * host key, and never write to known_hosts. A third backend, command.h, uses no SSH at all: it
 * serves the same streams on this machine or in a container.
 *
 * A session connects on first use, and reconnects with back-off after it breaks. While the
 * session is down, every use fails at once with the last cause. A refused login is retried only
 * at the operator's request, since retries could lock the account; but see ssh_set_unattended(). */
#ifndef AMQTOP_LINK_SSH_H
#define AMQTOP_LINK_SSH_H

#include "probes/base/ask.h"
#include "probes/base/error.h"
#include "probes/base/wait.h"
#include "probes/config/pair.h"
#include "probes/link/stream.h"

typedef struct Ssh Ssh;

/* Call link_init() first in main(), and link_done() after the last thread has ended. If `ssh`
 * has run this program as its SSH_ASKPASS, link_init() relays the prompt and does not return. */
void link_init(void);
void link_done(void);

/* Does no I/O. Borrows `config` until ssh_free(); `config->ssh` must be set. */
Ssh *ssh_new(const BrokerConfig *config, Asker asker);

/* With a `shell_command`, the link to this machine, on which the container is started and stopped.
 * Otherwise NULL. It is borrowed from `ssh`. */
Ssh *ssh_outside(Ssh *ssh);

/* Says how the host was reached, and why with that SSH client. */
const char *ssh_describe(Ssh *ssh, Arena *arena);

/* Makes a refused login be retried after a minute, which suits a host that is still booting, and
 * from then on less often than pam_faillock or fail2ban count. Call it before the first use. */
void ssh_set_unattended(Ssh *ssh);

/* Returns promptly, even if the host is frozen. Close every stream first. Takes NULL. */
void ssh_free(Ssh *ssh);

/* If the login was refused, the next use tries once more, and prompts afresh. Does not wait. */
void ssh_retry_login(Ssh *ssh);

/* Whether the login is likely to prompt the operator. Does not contact the host. */
bool ssh_expects_prompt(Ssh *ssh, Deadline deadline);

/* Waits until the session is up. Time that the operator spends at a prompt does not count
 * against the deadline, and the timeout restarts whenever the host answers during the login. */
bool ssh_connect(Ssh *ssh, Deadline deadline, Error *error);

/* Connects `fd`, a local socket that the stream takes over, to a command or a port on the host.
 * Waits for the session, but not for the stream to open. Gives NULL on failure; the caller
 * passes any other result to stream_release(). */
Stream *ssh_open(Ssh *ssh, StreamEndpoint endpoint, int fd, Deadline deadline, Error *error);

const char *ssh_broker_name(const Ssh *ssh);

/* When the host last sent anything on any stream, on clock_now(). */
Millis ssh_last_heard(const Ssh *ssh);

/* The host's delay, as model/observations.h defines it. Until the host probe sets a delay, it is
 * estimated from the duration of the login. */
Millis ssh_delay(const Ssh *ssh);
void ssh_set_delay(Ssh *ssh, Millis delay);

/* The timeout `usual`, scaled up for a slow host. */
Millis ssh_limit(const Ssh *ssh, Millis usual);

/* Drops a session that has stopped responding, so that the next use reconnects. */
void ssh_drop(Ssh *ssh);

#endif
