/* A view's table in its box, with the cursor and the marks. */
#ifndef AMQTOP_TUI_CONSOLE_ROWS_H
#define AMQTOP_TUI_CONSOLE_ROWS_H

#include "tui/console/session.h"

/* Exactly `height` lines. Only the rows among them are formatted. */
Lines rows_box(Session *session, const ViewContext *context, const Page *page, int height);

/* The page's notes, wrapped. */
Lines rows_notes(const ViewContext *context, const Page *page, int width);

#endif
