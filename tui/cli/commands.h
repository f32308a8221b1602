/* One function for each row of the command table in command_table.c, and one for all actions. */
#ifndef AMQTOP_TUI_CLI_COMMANDS_H
#define AMQTOP_TUI_CLI_COMMANDS_H

#include "actions/engine/request.h"
#include "probes/config/config.h"
#include "probes/model/fleet.h"
#include "probes/watch/job.h"
#include "probes/watch/watch.h"

enum { EXIT_USAGE = 3 };

enum { MAX_PAIRS = 200 }; /* that are polled at the same time */

typedef struct Args Args;

/* Gives the exit code. `pair` is the first of the pairs, or NULL if the arguments are
 * `needs_no_pair`.
 */
typedef int CommandRun(const Args *args, const PairConfig *pair);

struct Args {
    CommandRun *run;
    const struct Command *command; /* NULL for the console or an action */
    Request request;               /* its action is NULL unless one was named */
    ConfigRequest config;
    PairConfigs pairs;  /* main() loads them: one, unless the command can take all */
    bool needs_no_pair; /* a file or a folder stands in for the pair */
    const char *theme, *debug_log;
    const char *operand; /* of a command, or NULL */
    const char *output, *at, *show, *dir, *rate;
    bool all, json, markdown, prometheus, help, version;
};

CommandRun command_console, command_status, command_review, command_doctor, command_replay,
    command_bundle, command_journal, command_action;

/* Looks at the pair once, with any prompts on the terminal, until the snapshot has settled. The
 * caller releases the snapshot and stops the watch. */
Watch *command_poll_pair(const PairConfig *pair, WatchOptions options, const Snapshot **settled);

/* The same for many side by side, with the watches stopped. The caller releases the fleet. */
const Fleet *command_poll_pairs(PairConfigs pairs, WatchOptions options);

/* Raises the limit on open files as far as needed and allowed, and returns how many pairs can be
 * polled at once within that limit. */
size_t command_max_pairs(void);

/* Blocks until the job is done, and answers login prompts meanwhile. Returns the job's last value,
 * which the caller releases, and releases the job. `on_value`, unless NULL, sees the earlier
 * values. */
const void *command_wait_for_job(Watch *watch, Job *job,
                                 void (*on_value)(void *context, const void *value), void *context);

/* Prints "amqtop: MESSAGE" on stderr, and gives EXIT_USAGE. */
int command_fail(const char *message);

#endif
