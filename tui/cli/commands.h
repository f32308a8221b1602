/* One function for each row of the command table in command_table.c, and one for all actions. */
#ifndef AMQTOP_TUI_CLI_COMMANDS_H
#define AMQTOP_TUI_CLI_COMMANDS_H

#include "probes/model/fleet.h"
#include "probes/watch/watch.h"
#include "tui/cli/args.h"

enum { EXIT_USAGE = 3 };

CommandRun command_console, command_status, command_review, command_doctor, command_replay,
    command_bundle, command_journal, command_action;

/* Looks at the pair once, with any prompts on the terminal, until the snapshot has settled. The
 * caller releases the snapshot and stops the watch. */
Watch *command_poll_pair(const PairConfig *pair, WatchOptions options, const Snapshot **settled);

/* The same for many side by side, with the watches stopped. The caller releases the fleet. */
const Fleet *command_poll_pairs(PairConfigs pairs, WatchOptions options);

/* Prints "amqtop: MESSAGE" on stderr, and gives EXIT_USAGE. */
int command_fail(const char *message);

#endif
