/* Every command and option in one form, for the help, the man page and the shells' completion. */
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
    const char *name, *operand, *help, *example; /* `operand` is "" if it takes none */
    bool changes;                                /* so it takes the options `of_actions` too */
    OptionHelps own;
} CommandHelp;

typedef struct {
    Arena *arena;
    ARRAY(CommandHelp) verbs; /* those that only look come first */
    OptionHelps general, of_actions;
} Usage;

Usage usage_gather(Arena *arena);

#endif
