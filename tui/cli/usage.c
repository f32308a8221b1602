#include "tui/cli/usage.h"

#include "tui/cli/command_table.h"

/* Returns the options of `command`. If that is NULL, returns the options of all actions or the
 * general options. */
static OptionHelps options_of(Arena *arena, const Command *command, bool for_actions)
{
    OptionHelps found = {0};
    for (const Option *option = OPTIONS; option->name; option++)
        if (command ? option_belongs_to(option, command)
                    : !option->commands && option->for_actions == for_actions)
            *ARRAY_PUSH(arena, found) = (OptionHelp){option->name, option->value, option->help};
    return found;
}

static CommandHelp action_help(Arena *arena, const Action *action)
{
    CommandHelp help = {action->name, action_operand_help(action), action->help, action->example,
                        .changes_pair = !action->read_only};
    for (const ActionOption *option = action->options; option && option->name; option++)
        *ARRAY_PUSH(arena, help.options) = (OptionHelp){option->name, option->value, option->help};
    return help;
}

Usage usage_gather(Arena *arena)
{
    Usage usage = {arena, .general_options = options_of(arena, NULL, false),
                   .action_options = options_of(arena, NULL, true)};
    for (const Command *command = COMMANDS; command->name; command++)
        *ARRAY_PUSH(arena, usage.commands) =
            (CommandHelp){command->name, command->operand ? command->operand : "", command->help,
                          command->example, .options = options_of(arena, command, false)};
    for (const Action *const *action = ACTIONS; *action; action++)
        *ARRAY_PUSH(arena, usage.commands) = action_help(arena, *action);
    return usage;
}
