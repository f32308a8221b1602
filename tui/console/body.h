/* The middle of the screen: a view's page, a row's details, or the help. */
#ifndef AMQTOP_TUI_CONSOLE_BODY_H
#define AMQTOP_TUI_CONSOLE_BODY_H

#include "tui/console/session.h"

/* Returns at most `height` lines, and scrolls the session so that the cursor is visible. */
Lines body_lines(Session *session, const ViewContext *context, int height);

#endif
