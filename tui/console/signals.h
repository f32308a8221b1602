/* Handles signals while the terminal is in a mode that it must not be left in, such as curses mode
 * or echo off. A signal that asks the program to exit is blocked until signals_poll() reports it,
 * so the caller can clean up normally. A crash or fatal() restores the terminal first, and then
 * ends the program as usual. Only the main thread may call these functions. */
#ifndef AMQTOP_TUI_CONSOLE_SIGNALS_H
#define AMQTOP_TUI_CONSOLE_SIGNALS_H

#include <poll.h>
#include <stdbool.h>

#include "probes/base/clock.h"

/* Saves the modes of the terminal `fd`, and installs the handlers. `fd` must stay open until
 * signals_end(). */
void signals_begin(int fd);

/* Sets an escape sequence to write to the terminal on a crash. The sequence is copied. */
void signals_set_reset_sequence(const char *sequence);

/* Restores the terminal's modes and the signal handlers. */
void signals_end(void);

/* Waits as poll(2) does. A resize or SIGCONT also ends the wait. Returns the signal that asks the
 * program to exit, SIGTSTP for Ctrl-Z, or 0. */
int signals_poll(struct pollfd *fds, nfds_t count, Millis timeout);

/* Restores the terminal's modes and stops the program. After it is continued, returns as
 * signals_poll() does. */
int signals_suspend(void);

/* Returns whether any signal has stopped the program since signals_await_foreground(). */
bool signals_was_stopped(void);

/* Waits until this process is in the terminal's foreground. Returns the signal that asks the
 * program to exit, or 0. */
int signals_await_foreground(void);

#endif
