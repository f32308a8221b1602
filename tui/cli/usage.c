#include "tui/cli/usage.h"

#include <stdio.h>
#include <string.h>

#include "probes/base/str.h"
#include "probes/config/keys.h"
#include "tui/cli/command_table.h"
#include "views/widgets/line.h"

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

enum { HELP_COLUMN = 25, PAGE_WIDTH = 80 };

/* Starts a new line for "(default: ...)" if it does not fit after the rest of the help. */
static Lines wrap_help(Arena *arena, const char *help, int width)
{
    const char *note = strstr(help, " (default: ");
    const char *text = note ? arena_strndup(arena, help, (size_t)(note - help)) : help;
    Lines lines = line_wrap(arena, line_of(arena, STYLE_TEXT, text), width);
    Line *last = &lines.items[lines.count - 1];
    if (note && line_width(*last) + (int)strlen(note) <= width)
        line_add(arena, last, STYLE_TEXT, note);
    else if (note)
        lines_append(arena, &lines, line_wrap(arena, line_of(arena, STYLE_TEXT, note + 1), width));
    return lines;
}

/* Prints a name and its operand, with the help wrapped in a column beside them. */
static void print_row(Arena *arena, const char *name, const char *operand, const char *help)
{
    int used = printf("  %s%s%s", name, operand && *operand ? " " : "", operand ? operand : "");
    if (used >= HELP_COLUMN) {
        putchar('\n');
        used = 0;
    }
    Lines lines = wrap_help(arena, help, PAGE_WIDTH - HELP_COLUMN);
    FOR_EACH (const Line, line, lines) {
        printf("%*s", HELP_COLUMN - used, "");
        FOR_EACH (const TextSpan, span, *line)
            fputs(span->text, stdout);
        putchar('\n');
        used = 0;
    }
}

static void print_options(Arena *arena, OptionHelps options)
{
    FOR_EACH (const OptionHelp, option, options)
        print_row(arena, option->name, option->value, option->help);
}

static void print_command(const Usage *usage, const CommandHelp *command)
{
    printf("Usage: amqtop %s %s%s[OPTION...]\n%s.\n\nOptions:\n", command->name, command->operand,
           *command->operand ? " " : "", command->help);
    print_options(usage->arena, command->options);
    if (command->changes_pair)
        print_options(usage->arena, usage->action_options);
    print_options(usage->arena, usage->general_options);
    printf("\nExample:\n  amqtop %s\n", command->example);
}

static void list_commands(const Usage *usage, bool changes_pair)
{
    FOR_EACH (const CommandHelp, command, usage->commands)
        if (command->changes_pair == changes_pair)
            print_row(usage->arena, command->name, command->operand, command->help);
}

static void print_overview(const Usage *usage)
{
    Arena *arena = usage->arena;
    puts("Usage: amqtop [COMMAND] [HOST [HOST]] [OPTION...]\n"
         "Monitor and repair an ActiveMQ Classic broker, or a shared-storage pair.\n"
         "Name each broker's host, or describe the brokers in the config file.\n"
         "\nRead-only commands:");
    print_row(arena, "(none)", NULL, "Open the live console");
    list_commands(usage, false);
    puts("  Exit codes: 0 OK, 1 warning, 2 critical, 3 state unknown or bad usage.\n"
         "\nActions change the pair. An action must be listed in the config key `allow`.\n"
         "It prints its plan and asks for confirmation before it changes anything:");
    list_commands(usage, true);
    puts("  Exit codes: 0 done, 1 failed, 2 refused, 3 bad usage, 4 outcome unknown.\n"
         "\nOptions for all commands (`amqtop COMMAND --help` lists a command's own):");
    print_options(arena, usage->general_options);
    puts("\nOptions for all actions:");
    print_options(arena, usage->action_options);
    puts("\nConfig keys, for the config file and -o. A time needs a unit (30s, 10m, 24h,\n"
         "7d), and so does a size (100MB, 1GB):");
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++)
        print_row(arena, CONFIG_KEYS[i].name, NULL, CONFIG_KEYS[i].help);
    puts("\nThe manual is installed in share/doc/amqtop. Start at docs/getting-started.md,\n"
         "or at docs/runbooks/README.md during an incident.");
}

void usage_print_help(Arena *arena, const char *name)
{
    Usage usage = usage_gather(arena);
    if (!name)
        print_overview(&usage);
    FOR_EACH (const CommandHelp, command, usage.commands)
        if (str_equal(command->name, name))
            print_command(&usage, command);
}
