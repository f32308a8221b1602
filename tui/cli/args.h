/* Parses the command line, using the tables in command_table.c and the actions' own options. */
#ifndef AMQTOP_TUI_CLI_ARGS_H
#define AMQTOP_TUI_CLI_ARGS_H

#include "tui/cli/commands.h"

/* `words` are the arguments after the program's name. The result borrows them and the arena. */
bool args_parse(Arena *arena, Strings words, Args *args, Error *error);

#endif
