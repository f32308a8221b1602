/* Runs a script on a broker's host, for an action. A host allows few SSH sessions, so run no more
 * than two scripts on it at once. */
#ifndef AMQTOP_ACTIONS_SCRIPT_H
#define AMQTOP_ACTIONS_SCRIPT_H

#include "actions/engine/task.h"
#include "probes/host/remote.h"
#include "probes/host/remote_exec_write.h"

typedef enum {
    AS_OWNER,   /* the store's owner: directly, through sudo, or through root's `runuser` */
    AS_LOGIN,   /* the SSH user, who may be root, so never use this to create a file */
    AS_OUTSIDE, /* the operator on this machine, for a broker with a `shell_command` */
} RunAs;

typedef struct {
    size_t broker; /* The script runs on this broker's host. */
    const Script *script;
    Strings arguments; /* ARGUMENTS(...) */
    RunAs as;
    const char *input; /* text for standard input, or NULL */
    Millis limit;      /* 0 means a minute; stretched for a slow host */
    bool read_only;    /* The script changes nothing, so a lost reply is not ERROR_UNCERTAIN. */
    int *status;       /* if not NULL, gets the exit status, or -1 */
} ScriptCall;

/* Where a script runs, for a message. */
const char *script_place(const Task *task, size_t broker, RunAs as);

/* Runs the script once, and returns its output in the task's arena. NULL sets the task's error, to
 * that of remote_exec_finish() with "on BROKER: " in front. */
char *script_run(Task *task, ScriptCall call);

/* Only starts the script, and ignores `input` and the members after it. NULL sets the task's error.
 * The caller passes the result to remote_exec_free(). */
RemoteExec *script_start(Task *task, ScriptCall call);

/* Works out how to run AS_OWNER on the broker's host, with no I/O. False sets the task's error. */
bool script_owner(Task *task, size_t broker, ExecUser *exec_user);
const char *script_owner_name(Task *task, size_t broker); /* in the task's arena, or NULL */

#endif
