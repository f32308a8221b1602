/* The command line, read by the tables of command_table.c and of the actions. */
#ifndef AMQTOP_TUI_CLI_ARGS_H
#define AMQTOP_TUI_CLI_ARGS_H

#include "tui/cli/commands.h"

/* `words` are the arguments after the program's name. The result borrows them and the arena. */
bool args_parse(Arena *arena, Strings words, Args *args, Error *error);

#endif
