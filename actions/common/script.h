/* Running a script on a broker's host, from a task. A host allows few SSH sessions: have no more
 * than two running on it at once. */
#ifndef AMQTOP_ACTIONS_SCRIPT_H
#define AMQTOP_ACTIONS_SCRIPT_H

#include "actions/engine/task.h"
#include "probes/host/remote.h"
#include "probes/host/remote_exec_write.h"

typedef enum {
    AS_OWNER, /* of the store: by logging in as that user, by sudo, or by root's `runuser` */
    AS_LOGIN, /* the SSH user, who may be root: not for anything that makes a file */
} RunAs;

typedef struct {
    size_t broker; /* on whose host */
    const Script *script;
    Strings arguments; /* ARGUMENTS(...) */
    RunAs as;
    const char *input; /* text for its input, or NULL */
    Millis limit;      /* 0 is a minute; a slow host gets more */
    bool read_only;    /* it changes nothing, so a missing answer is not ERROR_UNCERTAIN */
    int *status;       /* if set, gets the exit status, or -1 */
} ScriptCall;

/* Runs it once, and gives what it printed, in the task's arena, for output_parse(). NULL sets the
 * task's error: as remote_exec_finish() does, after "on BROKER: ". */
char *script_run(Task *task, ScriptCall call);

/* For remote_exec_feed() and the like, with `&task->error`; `input` and what follows it are not
 * used. NULL sets the task's error. The caller passes the result to remote_exec_free(). */
RemoteExec *script_start(Task *task, ScriptCall call);

/* Who AS_OWNER is there. False sets the task's error, with the mend. Does no I/O. */
bool script_owner(Task *task, size_t broker, ExecUser *exec_user);
const char *script_owner_name(Task *task, size_t broker); /* or NULL; lasts as long as the task */

#endif
