/* One run of a script that may change things on a host. The run has an SSH session of its own until
 * it ends, and is never repeated. One thread at a time uses a RemoteExec. */
#ifndef AMQTOP_HOST_REMOTE_EXEC_WRITE_H
#define AMQTOP_HOST_REMOTE_EXEC_WRITE_H

#include "probes/link/shell.h"

typedef struct RemoteExec RemoteExec;

/* Who runs the script. Zeroed, it is the SSH user. */
typedef struct {
    const char *user;
    bool by_sudo; /* if false, through `runuser`, which only root may use */
} ExecUser;

/* The script runs in / with LC_ALL=C. `arguments` are $1 and on, with NULL as ""; `ps` shows them.
 * A NULL result means that the script has not run. The caller passes any other result to
 * remote_exec_free(). */
RemoteExec *remote_exec_start(Ssh *ssh, ExecUser exec_user, const Script *script, Strings arguments,
                              Deadline deadline, Error *error);

/* Writes to the script's input. A dropped connection ends the input early, so a script must check
 * that it got everything. If the script has ended, the error is as from remote_exec_finish(). */
bool remote_exec_feed(RemoteExec *exec, const void *bytes, size_t length, Deadline deadline,
                      Error *error);

/* Collects the script's output until the deadline. True if the script has ended. */
bool remote_exec_await(RemoteExec *exec, Deadline deadline);

/* Closes the script's input and waits. True if the script exits with 0. Another status is
 * ERROR_FAILED, with the last line of its stderr. No status, for any reason, is ERROR_UNCERTAIN. */
bool remote_exec_finish(RemoteExec *exec, Deadline deadline, Error *error);

int remote_exec_status(const RemoteExec *exec); /* -1 until it is known */
Buf *remote_exec_output(RemoteExec *exec);      /* so far; borrowed */

/* Takes NULL. A script that is still running is not killed. */
void remote_exec_free(RemoteExec *exec);

#endif
