/* The console, live or as a replay. */
#ifndef AMQTOP_TUI_CONSOLE_CONSOLE_H
#define AMQTOP_TUI_CONSOLE_CONSOLE_H

#include "probes/config/config.h"
#include "probes/history/replay_cursor.h"

/* Runs until the operator leaves, and gives the exit code. Standard input and output must be a
 * terminal, and LC_CTYPE set from the environment. It prints its own errors. */
int console_run(PairConfigs pairs);

/* The same for a reel, from one of its frames. `theme_name` may be NULL. */
int console_replay(ReplayCursor *replay_cursor, size_t frame, const char *theme_name);

#endif
