/* One kept SSH session to a host, shared by every thread that needs that host.
 *
 * It connects on first use and again, with back-off, after it breaks. While it is down, whatever
 * needs it fails at once with the last cause. A refused login is not tried again. */
#ifndef AMQTOP_LINK_SSH_H
#define AMQTOP_LINK_SSH_H

#include "probes/base/ask.h"
#include "probes/base/error.h"
#include "probes/base/wait.h"
#include "probes/config/pair.h"
#include "probes/link/stream.h"

typedef struct Ssh Ssh;

/* Once, first thing in main, and once after the last thread has ended. Where an `ssh` of ours has
 * run this program to ask a question, link_init() passes that on and does not return. */
void link_init(void);
void link_done(void);

/* Does no I/O. Borrows `config`, whose `ssh` is set, until ssh_free(). */
Ssh *ssh_new(const BrokerConfig *config, Asker asker);

/* Returns promptly, also from a frozen host. Everything opened on it must be closed first. */
void ssh_free(Ssh *ssh);

/* Whether logging in is likely to ask the operator something. Looks only at this machine. */
bool ssh_expects_prompt(Ssh *ssh, Deadline deadline);

/* Waits for the session; at once if it is up. Time that the operator spends at a prompt does not
 * count against the deadline, and each answer of the host during the login starts it anew. */
bool ssh_connect(Ssh *ssh, Deadline deadline, Error *error);

/* Joins `fd`, a local socket that it takes, to a command or a port on the host. It waits only for
 * the session. The caller passes the result, which is NULL on failure, to stream_release(). */
Stream *ssh_open(Ssh *ssh, StreamEndpoint endpoint, int fd, Deadline deadline, Error *error);

const char *ssh_broker_name(const Ssh *ssh);

/* When the host last answered on any stream, on clock_now(). */
Millis ssh_last_heard(const Ssh *ssh);

/* The host's delay, as observations.h defines it. Until one is set, it is guessed from the login.
 */
Millis ssh_delay(const Ssh *ssh);
void ssh_set_delay(Ssh *ssh, Millis delay);

/* `usual`, stretched by that delay. */
Millis ssh_limit(const Ssh *ssh, Millis usual);

/* Drops a session that has stopped answering, so that the next use connects anew. */
void ssh_drop(Ssh *ssh);

#endif
