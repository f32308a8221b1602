/* The command line. main() parses the arguments into Args, loads the configuration of the pairs,
 * and calls one of the command functions below. The longer ones have a file cmd_NAME.c, and
 * command_action() serves all actions. A read-only command starts a Watch, waits until its snapshot
 * has settled, prints through views/output, and returns the exit code.
 *
 * This directory may call the console, but the console never calls back. */
#ifndef AMQTOP_TUI_CLI_COMMANDS_H
#define AMQTOP_TUI_CLI_COMMANDS_H

#include "actions/engine/request.h"
#include "probes/config/config.h"
#include "probes/watch/job.h"
#include "probes/watch/watch.h"

enum { EXIT_USAGE = 3 };

typedef struct Args Args;

/* Runs a command and returns its exit code. `pair` is the first of `args->pairs`, or NULL if
 * `args->needs_no_pair`. */
typedef int CommandRun(const Args *args, const PairConfig *pair);

struct Args {
    CommandRun *run;
    const struct Command *command; /* NULL for the console or an action */
    Request request;               /* `request.action` is NULL unless an action was named */
    ConfigRequest config;
    PairConfigs pairs;  /* loaded by main(): one pair, except for --all and the console */
    bool needs_no_pair; /* the command reads a local file or directory instead */
    const char *theme, *debug_log;
    const char *operand; /* a read-only command's operand, or NULL */
    const char *output, *at, *show, *dir, *rate, *since, *until, *listen;
    const char *head, *tail, *selector, *grep, *broker;
    bool all, json, oldest, markdown, quiet, prometheus, notify, save_password, help, version;
};

CommandRun command_console, command_status, command_review, command_clients, command_doctor,
    command_replay, command_bundle, command_journal, command_scheduled, command_watch,
    command_transactions, command_browse, command_find, command_init, command_timeline,
    command_backups, command_action;

/* Reads the configuration of the pairs that the command line selects, into an empty `pairs`. */
bool command_load_pairs(Arena *arena, const Args *args, PairConfigs *pairs, Error *error);

/* Raises the limit on open files, and fails if the pairs are still too many to watch at once. `who`
 * begins the error's text. */
bool command_can_watch(const char *who, PairConfigs pairs, Error *error);

/* Whether to connect to one more pair now. `previous_at` is when the last one was started. */
bool command_may_start_pair(Millis previous_at);

/* Polls the pair once, and returns when the snapshot has settled. Login prompts appear on the
 * terminal. The caller releases the snapshot and stops the watch. */
Watch *command_poll_pair(const PairConfig *pair, const Snapshot **settled);

/* Waits for the job, answering login prompts meanwhile, and releases it. Returns its last value,
 * which the caller releases. `on_value`, unless NULL, sees the earlier values. */
const void *command_wait_for_job(Watch *watch, Job *job,
                                 void (*on_value)(void *context, const void *value), void *context);

/* Prints "amqtop: MESSAGE" on standard error, and returns EXIT_USAGE. */
int command_fail(const char *message);

#endif
