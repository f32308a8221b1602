/* The command line, read by the tables of command_table.c and of the actions. */
#ifndef AMQTOP_TUI_CLI_ARGS_H
#define AMQTOP_TUI_CLI_ARGS_H

#include "actions/engine/request.h"
#include "probes/config/config.h"

typedef struct Args Args;

/* Gives the exit code. `pair` is the first of the pairs, or NULL if the arguments are
 * `needs_no_pair`.
 */
typedef int CommandRun(const Args *args, const PairConfig *pair);

struct Args {
    CommandRun *run;
    const struct Command *command; /* NULL for the console or an action */
    Request request;               /* its action is NULL unless one was named */
    ConfigRequest config;
    PairConfigs pairs;  /* main() loads them: one, unless the command can take all */
    bool needs_no_pair; /* a file or a folder stands in for the pair */
    const char *theme, *debug_log;
    const char *operand; /* of a command, or NULL */
    const char *output, *at, *show, *dir, *rate;
    bool all, json, markdown, prometheus, help, version;
};

/* `words` are the arguments after the program's name. The result borrows them and the arena. */
bool args_parse(Arena *arena, Strings words, Args *args, Error *error);

#endif
