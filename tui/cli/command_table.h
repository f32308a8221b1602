/* The read-only commands, and the options that are not specific to one action. Actions and their
 * options are defined in actions/. Each table ends with a NULL name. */
#ifndef AMQTOP_TUI_CLI_COMMAND_TABLE_H
#define AMQTOP_TUI_CLI_COMMAND_TABLE_H

#include "tui/cli/commands.h"

typedef struct Command {
    const char *name;
    CommandRun *run;
    const char *help;
    const char *example;        /* what follows "amqtop " */
    const char *operand;        /* the help's name for it, in [] if it is optional; or NULL */
    bool operand_replaces_pair; /* with an operand, the command needs no pair */
} Command;

typedef enum {
    OPTION_FLAG,     /* a bool */
    OPTION_TEXT,     /* a const char *; the value must not be empty */
    OPTION_ANY_TEXT, /* a const char *; the value may be empty */
    OPTION_LIST,     /* Strings */
} OptionKind;

typedef struct {
    const char *name, *short_name; /* `short_name` may be NULL */
    const char *value;             /* the help's name for the value; NULL for a flag */
    size_t offset;                 /* of the option's field in Args */
    OptionKind kind;
    bool for_actions;   /* every action takes the option, and no other command does */
    bool replaces_pair; /* with this option, the command needs no pair */
    const char *help;
    /* the commands that take the option, as in "status or review"; NULL for all */
    const char *commands;
} Option;

extern const Command COMMANDS[];
extern const Option OPTIONS[];

/* Returns whether the option's `commands` include `command`, which may be NULL. */
bool option_belongs_to(const Option *option, const Command *command);

#endif
