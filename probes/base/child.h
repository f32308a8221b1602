/* Runs programs on this machine. A child inherits no terminal, no descriptors and no signal
 * settings. It gets SIGTERM when the thread that started it ends, for whatever reason. */
#ifndef AMQTOP_BASE_CHILD_H
#define AMQTOP_BASE_CHILD_H

#include <sys/types.h>

#include "probes/base/buf.h"
#include "probes/base/error.h"
#include "probes/base/wait.h"

enum { CHILD_NO_STREAM = -1 };

typedef struct {
    Strings arguments;   /* the first is the program, which is searched for on PATH */
    Strings environment; /* NAME=VALUE, in addition to amqtop's own environment */
    int streams[3];      /* stdin, stdout and stderr, borrowed; or CHILD_NO_STREAM */
} ChildSpec;

/* The caller passes `*pid` to child_kill(). */
bool child_start(const ChildSpec *spec, pid_t *pid, Error *error);

/* Kills the child's process group, reaps the child, and returns a status as in ChildResult. */
int child_kill(pid_t pid);

/* Undoes amqtop's handlers and signal mask, in a child that was forked elsewhere. */
void child_reset_signals(void);

typedef struct {
    int status; /* the exit code, or 128 plus the signal */
    Buf output;
    Buf errors; /* the beginning of stderr */
} ChildResult;

/* Runs a program with no input. Returns true if the program ended, with any status. More than
 * `output_limit` bytes of output is ERROR_TOO_LARGE. `error` names the program but no argument. The
 * caller always passes `result` to child_result_free(), which wipes the output. */
bool child_run(Strings arguments, size_t output_limit, ChildResult *result, Deadline deadline,
               Error *error);
void child_result_free(ChildResult *result);

/* Runs a program with `input` on its stdin, which it need not read, and discards its output.
 * Otherwise like child_run(). */
bool child_feed(Strings arguments, const char *input, int *status, Deadline deadline, Error *error);

#endif
