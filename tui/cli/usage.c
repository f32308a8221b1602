#include "tui/cli/usage.h"

#include "tui/cli/command_table.h"

static OptionHelps options_of(Arena *arena, const Command *command, bool of_actions)
{
    OptionHelps found = {0};
    for (const Option *option = OPTIONS; option->name; option++)
        if (command ? option_belongs_to(option, command)
                    : !option->commands && option->of_actions == of_actions)
            *ARRAY_PUSH(arena, found) = (OptionHelp){option->name, option->value, option->help};
    return found;
}

static CommandHelp verb_of(Arena *arena, const Action *action)
{
    CommandHelp verb = {action->name, action_operand_help(action), action->help, action->example,
                        .changes = !action->read_only};
    for (const ActionOption *option = action->options; option && option->name; option++)
        *ARRAY_PUSH(arena, verb.own) = (OptionHelp){option->name, option->value, option->help};
    return verb;
}

Usage usage_gather(Arena *arena)
{
    Usage usage = {arena, .general = options_of(arena, NULL, false),
                   .of_actions = options_of(arena, NULL, true)};
    for (const Command *command = COMMANDS; command->name; command++)
        *ARRAY_PUSH(arena, usage.verbs) =
            (CommandHelp){command->name, command->operand ? command->operand : "", command->help,
                          command->example, .own = options_of(arena, command, false)};
    for (const Action *const *action = ACTIONS; *action; action++)
        *ARRAY_PUSH(arena, usage.verbs) = verb_of(arena, *action);
    return usage;
}
