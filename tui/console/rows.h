/* Draws a view's table in its box, with the cursor and the selection. */
#ifndef AMQTOP_TUI_CONSOLE_ROWS_H
#define AMQTOP_TUI_CONSOLE_ROWS_H

#include "tui/console/session.h"

/* Returns exactly `height` lines. Only the visible rows are formatted. */
Lines rows_box(Session *session, const ViewContext *context, const Page *page, int height);

/* Returns the page's notes, wrapped at `width`. */
Lines rows_notes(const ViewContext *context, const Page *page, int width);

#endif
