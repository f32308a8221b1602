/* The output of `--help`. */
#ifndef AMQTOP_TUI_CLI_HELP_H
#define AMQTOP_TUI_CLI_HELP_H

#include "tui/cli/usage.h"

/* Prints the help of the command or action `name` on standard output, or that of the whole program
 * if `name` is NULL. */
void help_print(const Usage *usage, const char *name);

#endif
