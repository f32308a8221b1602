/* The console, live or as a replay. */
#ifndef AMQTOP_TUI_CONSOLE_CONSOLE_H
#define AMQTOP_TUI_CONSOLE_CONSOLE_H

#include "probes/config/config.h"
#include "probes/history/replay_cursor.h"

/* Runs the console until the operator quits, and sets `*exit_code`. Returns false if the theme or
 * the terminal cannot be set up. Standard input and output must be a terminal, and LC_CTYPE must
 * have been set from the environment. */
bool console_run(PairConfigs pairs, int *exit_code, Error *error);

/* Runs the console on recorded history, starting at `frame`. `theme_name` may be NULL. */
bool console_replay(ReplayCursor *replay, size_t frame, const char *theme_name, int *exit_code,
                    Error *error);

#endif
