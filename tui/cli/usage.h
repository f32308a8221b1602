/* Every command, action and option in one form, for the help, the man page and the completions. */
#ifndef AMQTOP_TUI_CLI_USAGE_H
#define AMQTOP_TUI_CLI_USAGE_H

#include <stdbool.h>

#include "probes/base/arena.h"

typedef struct {
    const char *name, *value, *help; /* `value` is NULL for a flag */
} OptionHelp;

typedef ARRAY(OptionHelp) OptionHelps;

/* A command or an action. */
typedef struct {
    const char *name, *operand, *help, *example; /* `operand` is "" if there is none */
    bool changes_pair; /* such a command also takes the `action_options` */
    OptionHelps options;
} CommandHelp;

typedef struct {
    Arena *arena;
    ARRAY(CommandHelp) commands; /* the read-only commands come first */
    OptionHelps general_options, action_options;
} Usage;

/* The result belongs to the arena. */
Usage usage_gather(Arena *arena);

/* Prints the `--help` of the command or action `name`, or of amqtop if `name` is NULL. */
void usage_print_help(Arena *arena, const char *name);

#endif
