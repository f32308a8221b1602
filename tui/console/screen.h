/* One frame of the console, as lines. */
#ifndef AMQTOP_TUI_CONSOLE_SCREEN_H
#define AMQTOP_TUI_CONSOLE_SCREEN_H

#include "tui/console/session.h"

/* Returns exactly `session->height` lines, each exactly `session->width` wide. */
Lines screen_lines(Session *session, Arena *arena);

#endif
