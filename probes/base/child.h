/* Programs on this machine. A child has no terminal, none of our descriptors and none of our signal
 * settings, and gets SIGTERM if the thread that started it ends, however that happens. */
#ifndef AMQTOP_BASE_CHILD_H
#define AMQTOP_BASE_CHILD_H

#include <sys/types.h>

#include "probes/base/buf.h"
#include "probes/base/error.h"
#include "probes/base/wait.h"

enum { CHILD_NO_STREAM = -1 };

typedef struct {
    Strings arguments;   /* the first is the program, looked for on PATH */
    Strings environment; /* NAME=VALUE, over and above ours */
    int streams[3];      /* borrowed: its input, output and errors; or CHILD_NO_STREAM */
} ChildSpec;

/* The caller passes `*pid` to child_kill(). */
bool child_start(const ChildSpec *spec, pid_t *pid, Error *error);

/* Kills the child, if it still runs, with its process group. Gives its status, as below. */
int child_kill(pid_t pid);

typedef struct {
    int status; /* the exit code, or 128 plus the signal */
    Buf output;
    Buf errors; /* their beginning */
} ChildResult;

/* Runs a program with no input. True if it ran to its end, with any status; more than
 * `output_limit` bytes is ERROR_TOO_LARGE. `error` quotes the program's name and no argument.
 * Whatever the outcome, the caller passes `result` to child_result_free(), which wipes it. */
bool child_run(Strings arguments, size_t output_limit, ChildResult *result, Deadline deadline,
               Error *error);
void child_result_free(ChildResult *result);

#endif
