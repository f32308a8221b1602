/* A POSIX `sh` that stays running on a host, so that a poll costs no login, no profile and no
 * sudo.
 *
 * The shell reads commands from its input. A script is sent once, as a shell function, and each
 * run is one line that calls the function and then prints a trailer: a random marker and the
 * exit status. Everything before the trailer is the script's output:
 *
 *   sent      (amqtop_store '917' '/srv/kahadb') </dev/null 2>/dev/null; printf 'MARKER%03d\n' "$?"
 *   received  ...the output...MARKER000
 *
 * Only one thread may use a Shell. It starts on first use, and again after the remote shell or
 * the SSH session has ended. */
#ifndef AMQTOP_LINK_SHELL_H
#define AMQTOP_LINK_SHELL_H

#include "probes/base/buf.h"
#include "probes/link/ssh.h"

typedef struct Shell Shell;

/* A compiled-in script. It runs in a subshell with LC_ALL=C, no input, and stderr discarded. Its
 * first run waits while an identical run from an earlier shell is stuck on the host; the caller
 * only sees a slow script. */
typedef struct {
    const char *name; /* an sh identifier */
    const char *text;
    size_t output_limit; /* bytes; more is ERROR_TOO_LARGE */
} Script;

/* Does no I/O, and copies `sudo_user`, which may be NULL. With a user, the shell runs under
 * `sudo -n -u`. If sudo refuses, every later call fails with ERROR_FORBIDDEN and does not try
 * again, because sudo logs each refusal and may mail it. */
Shell *shell_new(Ssh *ssh, const char *sudo_user);
void shell_free(Shell *shell); /* takes NULL */

/* Waits until the shell is ready, so that a caller can time its script without the login. No
 * script may be running. */
bool shell_start(Shell *shell, Deadline deadline, Error *error);

/* Starts `script` with `arguments` as $1, $2 and so on. No other script may be running. */
bool shell_send(Shell *shell, const Script *script, Strings arguments, Deadline deadline,
                Error *error);

/* Waits for the running script, and replaces `output` with exactly the bytes that it printed.
 * After ERROR_TIMEOUT the script is still running: call again, or call shell_reset(). After any
 * other error the shell has been reset. */
bool shell_receive(Shell *shell, Buf *output, Deadline deadline, Error *error);

/* Abandons the remote shell and whatever it is running. */
void shell_reset(Shell *shell);

#endif
