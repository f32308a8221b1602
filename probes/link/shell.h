/* A POSIX `sh` kept running on a host, so that a poll costs no login, no profile and no sudo.
 *
 * One thread uses a Shell. It starts on first use, and again after it or its session has ended. */
#ifndef AMQTOP_LINK_SHELL_H
#define AMQTOP_LINK_SHELL_H

#include "probes/base/buf.h"
#include "probes/link/ssh.h"

typedef struct Shell Shell;

/* A compiled-in script. It runs in a subshell with LC_ALL=C, no input, and its errors discarded.
 * Its text travels once for each start of the shell. Its first run does not begin while the same
 * one, from an earlier shell, is stuck on the host: the caller sees a script that is slow. */
typedef struct {
    const char *name; /* an sh identifier */
    const char *text;
    size_t output_limit; /* bytes; more is ERROR_TOO_LARGE */
} Script;

/* Does no I/O. With `sudo_user` (copied) the shell runs under `sudo -n -u`; if sudo refuses, that
 * is ERROR_FORBIDDEN from then on, since each refusal is logged and may be mailed. */
Shell *shell_new(Ssh *ssh, const char *sudo_user);
void shell_free(Shell *shell); /* takes NULL */

/* For a caller that times its script: waits for the shell itself, at once if that runs. No script
 * may be running. */
bool shell_start(Shell *shell, Deadline deadline, Error *error);

/* Starts `script` with `arguments` as $1 and on. No other may be running. */
bool shell_send(Shell *shell, const Script *script, Strings arguments, Deadline deadline,
                Error *error);

/* Waits for the running script, and replaces `output` with exactly the bytes that it printed.
 * After ERROR_TIMEOUT it is still running: call again, or shell_reset(). After any other error
 * the shell has been reset. */
bool shell_receive(Shell *shell, Buf *output, Deadline deadline, Error *error);

/* Abandons the remote shell and whatever it is running. */
void shell_reset(Shell *shell);

#endif
