#include "tui/help.h"

#include <ctype.h>

#include "probes/config/keys.h"
#include "tui/grammar.h"

static void print_row(FILE *out, const char *name, const char *value, const char *help)
{
    enum { HELP_COLUMN = 25 };
    int used = fprintf(out, "  %s%s%s", name, value && *value ? " " : "", value ? value : "");
    if (used >= HELP_COLUMN)
        used = fprintf(out, "\n") - 1;
    fprintf(out, "%*s%s\n", HELP_COLUMN - used, "", help);
}

static void print_options(FILE *out, const Command *command, bool of_actions)
{
    for (const Option *option = OPTIONS; option->name; option++)
        if (command ? option_is_of(option, command)
                    : !option->commands && option->of_actions == of_actions)
            print_row(out, option->name, option->value, option->help);
}

static void print_opening(FILE *out, const char *name, const char *operand, const char *help)
{
    fprintf(out, "Usage: amqtop %s %s%s[OPTION...]\n%c%s.\n\nOptions:\n", name, operand,
            *operand ? " " : "", toupper(*help), help + 1);
}

static void print_closing(FILE *out, const char *example)
{
    print_options(out, NULL, false);
    fprintf(out, "\nExample:\n  amqtop %s\n", example);
}

static void print_command(FILE *out, const Command *command)
{
    print_opening(out, command->name, command->operand ? command->operand : "", command->help);
    print_options(out, command, false);
    print_closing(out, command->example);
}

static void print_action(FILE *out, const Action *action)
{
    print_opening(out, action->name, action_operand_help(action), action->help);
    for (const ActionOption *option = action->options; option && option->name; option++)
        print_row(out, option->name, option->value, option->help);
    if (!action->only_looks)
        print_options(out, NULL, true);
    print_closing(out, action->example);
}

static void print_commands(FILE *out, bool only_looking)
{
    for (const Command *command = COMMANDS; only_looking && command->name; command++)
        print_row(out, command->name, command->operand, command->help);
    for (const Action *const *action = ACTIONS; *action; action++)
        if ((*action)->only_looks == only_looking)
            print_row(out, (*action)->name, action_operand_help(*action), (*action)->help);
}

static void print_overview(FILE *out)
{
    fputs("Usage: amqtop [COMMAND] [HOST HOST] [OPTION...]\n"
          "Watches both brokers of an ActiveMQ Classic shared-storage pair.\n"
          "\nCommands that only look:\n",
          out);
    print_row(out, "(none)", NULL, "open the live console");
    print_commands(out, true);
    fputs("  Exit codes: 0 fine, 1 warning, 2 critical, 3 could not see or bad usage.\n"
          "\nActions, each of which the pair's `allow` must name:\n",
          out);
    print_commands(out, false);
    fputs("  Exit codes: 0 done, 1 failed, 2 refused, 3 bad usage, 4 outcome unknown.\n"
          "\nOptions (amqtop COMMAND --help has a command's own):\n",
          out);
    print_options(out, NULL, false);
    print_options(out, NULL, true);
    fputs("\nKeys, for -o and the config file:\n", out);
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++)
        print_row(out, CONFIG_KEYS[i].name, NULL, CONFIG_KEYS[i].help);
}

void help_print(FILE *out, const Args *args)
{
    if (args->request.action)
        print_action(out, args->request.action);
    else if (args->command)
        print_command(out, args->command);
    else
        print_overview(out);
}
