/* A line that is being typed. It never moves in memory, so a password can be wiped. */
#ifndef AMQTOP_TUI_CONSOLE_INPUT_H
#define AMQTOP_TUI_CONSOLE_INPUT_H

#include "tui/console/key.h"
#include "views/widgets/line.h"

enum { INPUT_LIMIT = 4096 }; /* bytes, as for a line on a plain terminal */

typedef struct {
    char text[INPUT_LIMIT + 1];
} Input;

/* Takes characters, Backspace and Ctrl-U, and ignores other keys. */
void input_edit(Input *input, Key key);
void input_clear(Input *input);

/* The end of the text and a caret, within `width`. */
Line input_line(Arena *arena, const Input *input, bool masked, int width);

/* A question's prompt, cleaned, on one line and without blanks at its ends. */
const char *input_prompt(Arena *arena, const char *prompt);

#endif
