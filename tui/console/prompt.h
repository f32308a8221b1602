/* Questions on the plain terminal, before the screen opens or in a one-shot command. */
#ifndef AMQTOP_TUI_CONSOLE_PROMPT_H
#define AMQTOP_TUI_CONSOLE_PROMPT_H

#include <stdbool.h>

#include "probes/watch/watch.h"

/* Whether there is a terminal to ask on, and this process is in its foreground. */
bool prompt_possible(void);

/* Asks the pending question, if there is one, on /dev/tty. End of input declines it. A secret is
 * not echoed; a signal such as Ctrl-C takes its usual course once the echo is back. */
void prompt_answer_on_terminal(Watch *watch);

#endif
