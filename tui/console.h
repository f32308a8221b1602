/* The live console. */
#ifndef AMQTOP_TUI_CONSOLE_H
#define AMQTOP_TUI_CONSOLE_H

#include "probes/config/pair.h"

/* Runs until the operator leaves, and gives the exit code. Standard input and output must be a
 * terminal, and LC_CTYPE set from the environment. It prints its own errors. */
int console_run(const PairConfig *pair);

#endif
