/* Runs the operator's editor on the terminal. Only the main thread may call this. */
#ifndef AMQTOP_TUI_CONSOLE_EDITOR_H
#define AMQTOP_TUI_CONSOLE_EDITOR_H

#include "actions/engine/engine.h"

/* Opens the prompt's file in $VISUAL, $EDITOR or vi, waits for the editor to end, and answers the
 * prompt. Curses must have left the terminal. Its modes are restored however the editor ends. */
void editor_answer(Engine *engine, const Prompt *prompt);

#endif
