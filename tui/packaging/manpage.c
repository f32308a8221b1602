#include <stdio.h>

#include "probes/config/keys.h"
#include "tui/console/keys.h"
#include "tui/packaging/packaging.h"
#include "tui/version.h"
#include "views/screens/pairs.h"
#include "views/screens/tabs.h"

static const char PAGE[] = {
#include "tui/packaging/amqtop.1.in.inc"
};

static void print_text(const char *text)
{
    for (; *text; text++)
        if (*text == '-' || *text == '\\')
            printf("\\%c", *text == '-' ? '-' : 'e');
        else
            putchar(*text);
}

static void print_sentence(const char *text)
{
    fputs("\\&", stdout); /* so that roff does not take a leading dot for a request */
    print_text(text);
    putchar('\n');
}

static void print_item(const char *name, const char *value, const char *help)
{
    fputs(".TP\n\\fB", stdout);
    print_text(name);
    fputs(value && *value ? "\\fR \\fI" : "", stdout);
    print_text(value ? value : "");
    puts("\\fR");
    print_sentence(help);
}

static void print_option_list(OptionHelps options)
{
    FOR_EACH (const OptionHelp, option, options)
        print_item(option->name, option->value, option->help);
}

static void print_command_list(const Usage *usage, bool changes_pair)
{
    FOR_EACH (const CommandHelp, command, usage->commands) {
        if (command->changes_pair != changes_pair)
            continue;
        fputs(".SS ", stdout);
        print_sentence(arena_printf(usage->arena, "%s%s%s", command->name,
                                    *command->operand ? " " : "", command->operand));
        print_sentence(arena_printf(usage->arena, "%s. For example:", command->help));
        fputs(".IP\n.B ", stdout);
        print_sentence(arena_printf(usage->arena, "amqtop %s", command->example));
        print_option_list(command->options);
    }
}

static void print_commands(const Usage *usage)
{
    print_command_list(usage, false);
}

static void print_actions(const Usage *usage)
{
    print_option_list(usage->action_options);
    print_command_list(usage, true);
}

static void print_options(const Usage *usage)
{
    print_option_list(usage->general_options);
}

static void print_bindings(const Usage *usage)
{
    Panel keys = keys_help(usage->arena);
    FOR_EACH (const Field, field, keys.fields)
        print_item(field->label.items[0].text, NULL, field->value.items[0].text);
}

static void print_view(const View *view)
{
    for (; view; view = view->child) {
        printf(".SS %s\n", view->name);
        print_sentence(view->help);
        for (size_t i = 0; i < view->column_count; i++)
            if (view->columns[i].help)
                print_item(view->columns[i].title, NULL, view->columns[i].help);
    }
}

static void print_views(const Usage *usage)
{
    (void)usage;
    print_view(&VIEW_PAIRS);
    for (size_t i = 0; i < TAB_COUNT; i++)
        print_view(TABS[i]);
}

static void print_keys(const Usage *usage)
{
    (void)usage;
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++)
        print_item(CONFIG_KEYS[i].name, NULL, CONFIG_KEYS[i].help);
}

static void print_version(const Usage *usage)
{
    (void)usage;
    fputs(VERSION, stdout);
}

static const Placeholder PAGE_PLACEHOLDERS[] = {
    {"@VERSION@", print_version},     {"@COMMANDS@\n", print_commands},
    {"@ACTIONS@\n", print_actions},   {"@OPTIONS@\n", print_options},
    {"@BINDINGS@\n", print_bindings}, {"@VIEWS@\n", print_views},
    {"@KEYS@\n", print_keys},         {0},
};

const Template MAN_PAGE = {"amqtop.1", PAGE, PAGE_PLACEHOLDERS};
