/* The menu of actions on the screen: its cursor, its type-ahead and its layout. */
#ifndef AMQTOP_TUI_CONSOLE_MENU_H
#define AMQTOP_TUI_CONSOLE_MENU_H

#include "tui/console/input.h"
#include "views/screens/action_menu.h"

typedef struct {
    ActionMenu actions;
    size_t cursor;     /* an index into the actions' items */
    Input typed;       /* only the items whose titles start with this are listed */
    int column_height; /* of the pair's items, if the last frame had them in columns; else 0 */
} Menu;

Menu menu_open(ActionMenu actions);

/* Handles every key but Enter. Returns false if the key closes the menu. */
bool menu_press(Menu *menu, Key key);

const MenuItem *menu_current(const Menu *menu); /* NULL if nothing matches the typed text */

Lines menu_lines(Menu *menu, Arena *arena, int width, int height);

#endif
