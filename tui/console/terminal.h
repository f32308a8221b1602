/* The screen, the keyboard and the mouse. This is the only module that uses curses. While the
 * terminal is open, every way of leaving the program restores it, including a crash and fatal(). */
#ifndef AMQTOP_TUI_CONSOLE_TERMINAL_H
#define AMQTOP_TUI_CONSOLE_TERMINAL_H

#include "probes/base/wait.h"
#include "tui/console/input.h"
#include "tui/console/theme.h"

bool terminal_open(const Theme *theme, bool use_mouse, Error *error);
void terminal_close(void);

/* Gives the terminal back as it was found. The next frame takes it again. */
void terminal_leave(void);

/* Updates `*width` and `*height`. Returns true if a new frame is needed, because the size changed
 * or the program was suspended. */
bool terminal_measure(int *width, int *height);

/* Shows one line on each row of the screen. Only the changes are sent to the terminal. */
void terminal_show(Lines rows);
void terminal_repaint(void); /* the next frame is sent in full */

/* Waits for a key, a resize or `wakeup`. Returns the signal that asks the program to exit (SIGHUP
 * if the terminal has gone), or 0. */
int terminal_wait(Wakeup wakeup, Millis timeout);

/* Returns false if no key is waiting. `*mouse` is set if the key is PRESS_MOUSE. */
bool terminal_read_key(Key *key, Mouse *mouse);
void terminal_drop_keys(void);

#endif
