/* A line of text that is being typed. The buffer is never reallocated, so a password can be
 * wiped. */
#ifndef AMQTOP_TUI_CONSOLE_INPUT_H
#define AMQTOP_TUI_CONSOLE_INPUT_H

#include "tui/console/key.h"
#include "views/widgets/line.h"

enum { INPUT_LIMIT = 4096 }; /* bytes; the same as a terminal's line in canonical mode */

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
