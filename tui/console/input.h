/* The keys and mouse buttons that the operator presses, and a line of text that is being typed. */
#ifndef AMQTOP_TUI_CONSOLE_INPUT_H
#define AMQTOP_TUI_CONSOLE_INPUT_H

#include "views/widgets/line.h"

typedef int Key; /* a character, or one of the names below */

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
    PRESS_MOUSE,
};

typedef struct {
    enum { MOUSE_OTHER, MOUSE_LEFT, MOUSE_WHEEL_UP, MOUSE_WHEEL_DOWN } button;
    int x, y;     /* the cell, counted from 0 */
    bool repeats; /* the second click of a double click */
} Mouse;

enum { INPUT_LIMIT = 4096 }; /* bytes; the same as a terminal's line in canonical mode */

/* The buffer is never reallocated, so a password can be wiped. */
typedef struct {
    char text[INPUT_LIMIT + 1];
} Input;

/* Handles characters, Backspace and Ctrl-U, and ignores other keys. */
void input_edit(Input *input, Key key);
void input_clear(Input *input);

/* Returns the text and a caret, clipped to `width`. */
Line input_line(Arena *arena, const Input *input, bool masked, int width);

/* Returns a login prompt as one cleaned line, without leading or trailing spaces. */
const char *input_prompt(Arena *arena, const char *prompt);

#endif
