/* Asks login questions on the plain terminal, while the console is not open. */
#ifndef AMQTOP_TUI_CONSOLE_PROMPT_H
#define AMQTOP_TUI_CONSOLE_PROMPT_H

#include "probes/watch/watch.h"

/* Returns whether there is a terminal, and this process is in its foreground. */
bool prompt_possible(void);

/* Asks the watch's pending question, if any, on /dev/tty. End of input declines it. A secret is not
 * echoed. A signal such as Ctrl-C takes effect after the echo has been restored. */
void prompt_answer_on_terminal(Watch *watch);

#endif
