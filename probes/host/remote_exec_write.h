/* One run of a script that may change things on a host. It has an SSH session of its own, which it
 * gives back when it ends, and is never repeated. One thread at a time uses an Errand. */
#ifndef AMQTOP_HOST_REMOTE_EXEC_WRITE_H
#define AMQTOP_HOST_REMOTE_EXEC_WRITE_H

#include "probes/link/shell.h"

typedef struct RemoteExec RemoteExec;

/* Who runs it. Zeroed, it is the SSH user. */
typedef struct {
    const char *user;
    bool by_sudo; /* else by `runuser`, which is for root */
} ExecUser;

/* The script runs in / with LC_ALL=C, and `arguments` (NULL is "") as $1 and on, which `ps` shows.
 * NULL means that it has not run. The caller passes any other result to remote_exec_free(). */
RemoteExec *remote_exec_start(Ssh *ssh, ExecUser exec_user, const Script *script, Strings arguments,
                              Deadline deadline, Error *error);

/* Adds to its input. A dropped link ends the input early, so a script checks that it has it all.
 * If the script has ended, the error is that of remote_exec_finish(). */
bool remote_exec_feed(RemoteExec *exec, const void *bytes, size_t length, Deadline deadline,
                      Error *error);

/* Takes in what it has printed, until the deadline. True if remote_exec_finish() would not wait. */
bool remote_exec_await(RemoteExec *exec, Deadline deadline);

/* Ends its input and waits. True if it exits 0. Another status is ERROR_FAILED, with the last line
 * of its errors; no status, for whatever reason, is ERROR_UNCERTAIN. */
bool remote_exec_finish(RemoteExec *exec, Deadline deadline, Error *error);

int remote_exec_status(const RemoteExec *exec); /* -1 until it is known */
Buf *remote_exec_output(RemoteExec *exec);      /* so far; borrowed */

/* Takes NULL. A script that still runs is left to itself. */
void remote_exec_free(RemoteExec *exec);

#endif
