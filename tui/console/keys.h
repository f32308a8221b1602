/* The key bindings. One table defines what each key does, the key bar and the help. */
#ifndef AMQTOP_TUI_CONSOLE_KEYS_H
#define AMQTOP_TUI_CONSOLE_KEYS_H

#include "tui/console/session.h"

void keys_press(Session *session, Key key);

/* Returns the key bar: the keys that apply now, as many as fit. */
Line keys_bar(const Session *session, Arena *arena);

Panel keys_help(Arena *arena);

#endif
