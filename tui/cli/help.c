#include "tui/cli/help.h"

#include <ctype.h>
#include <stdio.h>

#include "probes/base/str.h"
#include "probes/config/keys.h"

static void print_row(const char *name, const char *value, const char *help)
{
    enum { HELP_COLUMN = 25 };
    int used = printf("  %s%s%s", name, value && *value ? " " : "", value ? value : "");
    if (used >= HELP_COLUMN)
        used = printf("\n") - 1;
    printf("%*s%s\n", HELP_COLUMN - used, "", help);
}

static void print_switches(OptionHelps switches)
{
    FOR_EACH (const OptionHelp, each, switches)
        print_row(each->name, each->value, each->help);
}

static void print_verb(const Usage *usage, const CommandHelp *verb)
{
    printf("Usage: amqtop %s %s%s[OPTION...]\n%c%s.\n\nOptions:\n", verb->name, verb->operand,
           *verb->operand ? " " : "", toupper(*verb->help), verb->help + 1);
    print_switches(verb->own);
    if (verb->changes)
        print_switches(usage->of_actions);
    print_switches(usage->general);
    printf("\nExample:\n  amqtop %s\n", verb->example);
}

static void list_verbs(const Usage *usage, bool changing)
{
    FOR_EACH (const CommandHelp, verb, usage->verbs)
        if (verb->changes == changing)
            print_row(verb->name, verb->operand, verb->help);
}

static void print_overview(const Usage *usage)
{
    puts("Usage: amqtop [COMMAND] [HOST HOST] [OPTION...]\n"
         "Watches both brokers of an ActiveMQ Classic shared-storage pair.\n"
         "\nCommands that only look:");
    print_row("(none)", NULL, "open the live console");
    list_verbs(usage, false);
    puts("  Exit codes: 0 fine, 1 warning, 2 critical, 3 could not see or bad usage.\n"
         "\nActions, each of which the pair's `allow` must name:");
    list_verbs(usage, true);
    puts("  Exit codes: 0 done, 1 failed, 2 refused, 3 bad usage, 4 outcome unknown.\n"
         "\nOptions (amqtop COMMAND --help has a command's own):");
    print_switches(usage->general);
    print_switches(usage->of_actions);
    puts("\nKeys, for -o and the config file:");
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++)
        print_row(CONFIG_KEYS[i].name, NULL, CONFIG_KEYS[i].help);
}

void help_print(const Usage *usage, const char *name)
{
    if (!name)
        print_overview(usage);
    FOR_EACH (const CommandHelp, verb, usage->verbs)
        if (str_equal(verb->name, name))
            print_verb(usage, verb);
}
