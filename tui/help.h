/* `--help`, from the tables of commands, actions, options and keys. */
#ifndef AMQTOP_TUI_HELP_H
#define AMQTOP_TUI_HELP_H

#include <stdio.h>

#include "tui/args.h"

/* Of the command or action in `args`, or of the whole program if it has none. */
void help_print(FILE *out, const Args *args);

#endif
