/* The screen and the keyboard: the only user of curses. While it is open, every way out of the
 * program puts the terminal back as it was, a crash and fatal() included. */
#ifndef AMQTOP_TUI_CONSOLE_TERMINAL_H
#define AMQTOP_TUI_CONSOLE_TERMINAL_H

#include "probes/base/wait.h"
#include "tui/console/key.h"
#include "tui/console/theme.h"

bool terminal_open(const Theme *theme, Error *error);
void terminal_close(void);

/* True if a new frame is needed: that is not the size they held, or the program was suspended. */
bool terminal_measure(int *width, int *height);

/* One line for each row, from the top. Only what changed is sent. */
void terminal_show(Lines rows);
void terminal_repaint(void); /* sends it all again the next time */

/* Waits for a key, a resize or `news`. Gives the signal that asks the program to end (SIGHUP for
 * a terminal that has vanished), or 0. */
int terminal_wait(Wakeup news, Millis timeout);

bool terminal_read_key(Key *key); /* false if none is waiting */
void terminal_drop_keys(void);

#endif
