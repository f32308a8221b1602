/* Signals, for as long as the terminal is in a mode that it must not be left in. One that asks the
 * program to end is held until signals_poll() reports it. A crash or fatal() first restores the
 * terminal, and then takes its course. Main thread only. */
#ifndef AMQTOP_TUI_CONSOLE_SIGNALS_H
#define AMQTOP_TUI_CONSOLE_SIGNALS_H

#include <poll.h>
#include <stdbool.h>

#include "probes/base/clock.h"

/* Remembers the modes of the terminal `fd`, which stays open until signals_end(). */
void signals_begin(int fd);

/* Also writes this to the terminal on a crash. Copied. */
void signals_set_reset_sequence(const char *sequence);

/* Puts back the modes and the signal handlers. */
void signals_end(void);

/* As poll(2), and a resize or the end of a stop ends it too. Gives the signal that asks the program
 * to end, SIGTSTP for Ctrl-Z, or 0. */
int signals_poll(struct pollfd *fds, nfds_t count, Millis timeout);

/* Puts back the modes and stops the program. Once it goes on, it is as signals_poll(). */
int signals_suspend(void);

/* Whether the program has been stopped, by whatever signal, since signals_await_foreground(). */
bool signals_was_stopped(void);

/* Waits while the terminal is another job's. Gives the signal that asks the program to end, or 0.
 */
int signals_await_foreground(void);

#endif
