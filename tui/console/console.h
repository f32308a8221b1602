/* The full-screen console, live or as a replay. Its event loop runs on the main thread:
 *
 *   1. Take the latest snapshot, job result and action status from the background threads.
 *   2. If anything changed, turn the Session into lines (screen.h) and show them (terminal.h).
 *   3. Wait for a key, a wakeup, a signal or the next second, and apply the keys (keys.h).
 *
 * The Session has all the state, and neither drawing nor key handling does any I/O, so unit tests
 * drive whole screens without a terminal. Only terminal.c uses curses. */
#ifndef AMQTOP_TUI_CONSOLE_CONSOLE_H
#define AMQTOP_TUI_CONSOLE_CONSOLE_H

#include "probes/config/config.h"
#include "probes/history/replay_cursor.h"

/* Runs the console until the operator quits, and sets `*exit_code`. Returns false if the theme or
 * the terminal cannot be set up. Standard input and output must be a terminal, and LC_CTYPE must
 * have been set from the environment. */
bool console_run(PairConfigs pairs, int *exit_code, Error *error);

/* Runs the console on recorded history, starting at `frame`. `theme_name` may be NULL. */
bool console_replay(ReplayCursor *replay, size_t frame, const char *theme_name, bool use_mouse,
                    int *exit_code, Error *error);

#endif
