/* One function for each row of the command table in args.c. */
#ifndef AMQTOP_TUI_COMMANDS_H
#define AMQTOP_TUI_COMMANDS_H

#include "tui/args.h"

enum { EXIT_USAGE = 3 };

CommandRun command_console, command_status;

/* Prints "amqtop: MESSAGE" on stderr, and gives EXIT_USAGE. */
int command_refuse(const char *message);

#endif
