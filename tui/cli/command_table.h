/* The commands that only look, and the options that belong to no one action. Each table ends with
 * a NULL name. */
#ifndef AMQTOP_TUI_CLI_COMMAND_TABLE_H
#define AMQTOP_TUI_CLI_COMMAND_TABLE_H

#include "tui/cli/commands.h"

typedef struct Command {
    const char *name;
    CommandRun *run;
    const char *help;
    const char *example; /* what follows "amqtop " */
    const char *operand; /* what the help calls the one word that it may take, or NULL */
    bool operand_replaces_pair;
} Command;

typedef enum {
    OPTION_FLAG, /* a bool */
    OPTION_TEXT, /* a const char *, never empty */
    OPTION_WORD, /* the same, and may be */
    OPTION_LIST, /* Strings */
} OptionKind;

typedef struct {
    const char *name, *letter; /* `letter` is a second, short name, or NULL */
    const char *value;         /* what the help calls it; NULL for a flag */
    size_t offset;             /* of its field in Args */
    OptionKind kind;
    bool of_actions; /* every action takes it, and nothing else */
    bool replaces_pair;
    const char *help;
    const char *commands; /* the only ones that take it, as "status or review"; or NULL */
} Option;

extern const Command COMMANDS[];
extern const Option OPTIONS[];

/* Whether its `commands` name this one, which may be NULL. */
bool option_belongs_to(const Option *option, const Command *command);

#endif
