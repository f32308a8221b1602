/* One frame of the console, as lines. */
#ifndef AMQTOP_TUI_CONSOLE_SCREEN_H
#define AMQTOP_TUI_CONSOLE_SCREEN_H

#include "tui/console/session.h"

/* Exactly as many lines as the session is high, each exactly as wide as it is. */
Lines screen_lines(Session *session, Arena *arena);

#endif
