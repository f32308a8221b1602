/* Runs the scripts of scripts/ on a host, and parses their output. A Remote never starts a script
 * while its last one is stuck. One thread uses a Remote. */
#ifndef AMQTOP_HOST_REMOTE_H
#define AMQTOP_HOST_REMOTE_H

#include "probes/base/number.h"
#include "probes/link/shell.h"
#include "probes/model/host.h"

enum { TICK_MS = 10 }; /* the unit of time in /proc, on every architecture that has a JVM */

typedef struct Remote Remote;

Remote *remote_new(Ssh *ssh);     /* borrows `ssh`; does no I/O */
void remote_free(Remote *remote); /* takes NULL */

/* From now on scripts run under sudo as `user`, or with NULL as the SSH user. */
void remote_set_user(Remote *remote, const char *user);

/* Sets the user, and waits until the shell has started. Returns at once if it is running. */
bool remote_start_shell(Remote *remote, const char *user, Deadline deadline, Error *error);

/* Gives the script's output, which the caller may change and which lasts until the next run; or
 * NULL. `reading` is filled in either way. After ERROR_TIMEOUT the script is left running, and
 * later runs wait for it first. A NULL argument is passed as "". */
Buf *remote_run(Remote *remote, const Script *script, Strings arguments, Deadline deadline,
                Reading *reading);

/* `usual` from now, or later if the host is slow. */
Deadline remote_deadline(const Remote *remote, Millis usual, const Wakeup *cancel);

/* For a script's `timeout` command: `usual` in whole seconds, or more if the host is slow. */
const char *timeout_argument(Arena *arena, const Remote *remote, Millis usual);

/* Abandons a stuck script. */
void remote_reset(Remote *remote);

/* What the readers of an installation need. */
typedef struct {
    Remote *remote; /* not the one that polls /proc: these files may be on a hung mount */
    const BrokerConfig *config;
    Arena *scratch;
    Deadline deadline;
} HostQuery;

#define ARGUMENTS(...)                        \
    ((Strings){(const char *[]){__VA_ARGS__}, \
               .count = sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *)})

/* A number as an argument; NULL for UNKNOWN. */
const char *number_argument(Arena *arena, Number number);
const char *pid_argument(Arena *arena, const ProcessTable *table); /* the broker's, or NULL */

/* A new list in `arena`, which borrows the arguments of both. */
Strings arguments_join(Arena *arena, Strings first, Strings rest);

/* Iterates over a script's output, whose lines are a keyword, a space and the rest:
 *   for (OutputWalk walk = output_walk(arena, output); output_next(&walk);)
 * The output is changed, and may be NULL. The walk ends early at a line "data". */
typedef struct {
    Arena *arena;
    char *unread;         /* after the walk: what follows the line "data", or NULL */
    char *keyword, *rest; /* of the current line */
    Strings flags;        /* the lines so far that are only a keyword; borrowed */
} OutputWalk;

OutputWalk output_walk(Arena *arena, char *output);
bool output_next(OutputWalk *walk);
bool output_is(const OutputWalk *walk, const char *keyword);
bool output_has_flag(const OutputWalk *walk, const char *flag);

/* Each takes the next word off `rest`: "" or UNKNOWN if there is none. */
char *take_word(char **rest);
Number take_number(char **rest);
void skip_words(char **rest, int count);

/* Takes a time written as seconds since 1970, perhaps with a fraction. */
WallTime take_time(char **rest);

#endif
