/* What a click or a turn of the wheel does. The text that can be clicked carries a ClickTarget, so
 * nothing here knows the layout of the screen. */
#ifndef AMQTOP_TUI_CONSOLE_MOUSE_H
#define AMQTOP_TUI_CONSOLE_MOUSE_H

#include "tui/console/session.h"

/* While an action's menu, plan or result is shown, only the wheel works. So no click can start or
 * confirm an action. */
void mouse_apply(Session *session, Mouse mouse);

#endif
