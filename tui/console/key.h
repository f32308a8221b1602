/* A key that was pressed: a character, or one of the names below. */
#ifndef AMQTOP_TUI_CONSOLE_KEY_H
#define AMQTOP_TUI_CONSOLE_KEY_H

typedef int Key;

#define CONTROL(letter) ((letter)&0x1f)

enum {
    PRESS_TAB = '\t',
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = 0x1b,
    PRESS_BACKSPACE = 0x7f,

    PRESS_OTHER = -100, /* an unused function key, or a resize */
    PRESS_UP,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACK_TAB,
};

#endif
