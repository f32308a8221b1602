/* The command line: a table of commands and a table of options. */
#ifndef AMQTOP_TUI_ARGS_H
#define AMQTOP_TUI_ARGS_H

#include <stdio.h>

#include "probes/config/config.h"

typedef struct Args Args;

/* Gives the exit code. `pair` is NULL if there is an operand. */
typedef int CommandRun(const Args *args, const PairConfig *pair);

struct Args {
    CommandRun *run;
    ConfigRequest config;
    const char *theme;
    const char *operand; /* what a command takes in place of a pair, or NULL */
    const char *output, *at, *show;
    bool json, markdown, help, version;
};

/* `words` are the arguments after the program's name. The result borrows them and the arena. */
bool args_parse(Arena *arena, Strings words, Args *args, Error *error);

void args_print_help(FILE *out);

#endif
