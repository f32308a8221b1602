/* What the wizard shows. */
#ifndef AMQTOP_TUI_CONSOLE_WIZARD_PAGE_H
#define AMQTOP_TUI_CONSOLE_WIZARD_PAGE_H

#include "tui/console/session.h"

/* In place of the view, while the wizard is open. */
Lines wizard_lines(Session *session, Arena *arena, int height);
Line wizard_keys(const Wizard *wizard, Arena *arena);

/* Over the views, about a task that was left running; else NULL. */
const char *wizard_reminder(const Wizard *wizard, Arena *arena);

#endif
