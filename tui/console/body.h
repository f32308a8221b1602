/* The middle of the screen: a view's page, a row's details, or the help. */
#ifndef AMQTOP_TUI_CONSOLE_BODY_H
#define AMQTOP_TUI_CONSOLE_BODY_H

#include "tui/console/session.h"

/* At most `height` lines. It scrolls the session so that the cursor is among them. */
Lines body_lines(Session *session, const ViewContext *context, int height);

#endif
