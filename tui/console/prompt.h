/* Asks login questions on the plain terminal, before the console opens or in a command that prints
 * and exits. */
#ifndef AMQTOP_TUI_CONSOLE_PROMPT_H
#define AMQTOP_TUI_CONSOLE_PROMPT_H

#include <stdbool.h>

#include "probes/watch/watch.h"

/* Returns whether there is a terminal, and this process is in its foreground. */
bool prompt_possible(void);

/* Asks the watch's pending question, if there is one, on /dev/tty. End of input declines the
 * question. A secret is not echoed. A signal such as Ctrl-C takes effect after the echo has been
 * restored. */
void prompt_answer_on_terminal(Watch *watch);

#endif
