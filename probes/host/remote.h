/* Runs this folder's scripts on a host, never starting one while another is stuck, and takes
 * their output apart. One thread uses a Remote. */
#ifndef AMQTOP_HOST_REMOTE_H
#define AMQTOP_HOST_REMOTE_H

#include "probes/base/number.h"
#include "probes/link/shell.h"
#include "probes/model/host.h"

typedef struct Remote Remote;

Remote *remote_new(Ssh *ssh);     /* borrows `ssh`; does no I/O */
void remote_free(Remote *remote); /* takes NULL */

/* From now on scripts run under sudo as `user`, or with NULL as the SSH user. */
void remote_set_user(Remote *remote, const char *user);

/* remote_set_user(), and then waits until the shell has started. At once if it has. */
bool remote_start_shell(Remote *remote, const char *user, Deadline deadline, Error *error);

/* Gives the script's output, which the caller may change and which lasts until the next run; or
 * NULL. It fills in `reading` either way. After ERROR_TIMEOUT the script is left running, and later
 * runs wait for it first. A NULL argument is passed as "". */
Buf *remote_run(Remote *remote, const Script *script, Strings arguments, Deadline deadline,
                Reading *reading);

/* `usual` from now, or later if the host is slow. */
Deadline remote_deadline(const Remote *remote, Millis usual, const Wakeup *cancel);

/* For a script's `timeout` command: `usual` in whole seconds, or more if the host is slow. */
const char *timeout_argument(Arena *arena, const Remote *remote, Millis usual);

/* Gives up a stuck script. */
void remote_reset(Remote *remote);

/* What the readers of an installation need. */
typedef struct {
    Remote *remote; /* not the one that polls /proc: these files may be on the hung mount */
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

/* Scripts print records: lines of a keyword, a space and the rest. */
typedef struct {
    const char *keyword;
    void (*read)(void *target, char *rest);
} OutputHandler;

typedef struct {
    Strings flags; /* the records that are a keyword alone; borrowed from the output */
    char *data;    /* what follows a line of just "data", which ends the records; else NULL */
} ParsedOutput;

/* Hands each record of `output` to its kind; `kinds` ends with a NULL keyword. */
ParsedOutput output_parse(Arena *arena, char *output, const OutputHandler *kinds, void *target);
bool output_has_flag(ParsedOutput records, const char *flag);

/* Each takes the next word off `rest`: "" or UNKNOWN if there is none. */
char *take_word(char **rest);
Number take_number(char **rest);
void skip_words(char **rest, int count);

/* Takes a time written as seconds since 1970, perhaps with a fraction. */
WallTime take_time(char **rest);

#endif
