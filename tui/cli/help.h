/* `--help`. */
#ifndef AMQTOP_TUI_CLI_HELP_H
#define AMQTOP_TUI_CLI_HELP_H

#include "tui/cli/usage.h"

/* On standard output: of the command or action `name`, or of the whole program if that is NULL. */
void help_print(const Usage *usage, const char *name);

#endif
