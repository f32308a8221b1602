#include <stdio.h>

#include "probes/base/str.h"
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

static void print_options(OptionHelps options)
{
    FOR_EACH (const OptionHelp, option, options)
        print_item(option->name, option->value, option->help);
}

static void print_commands(const Usage *usage, bool changes_pair)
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
        print_options(command->options);
    }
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

static void fill(const Usage *usage, const char *placeholder)
{
    if (str_equal(placeholder, "VERSION")) {
        fputs(VERSION, stdout);
    } else if (str_equal(placeholder, "COMMANDS")) {
        print_commands(usage, false);
    } else if (str_equal(placeholder, "ACTIONS")) {
        print_options(usage->action_options);
        print_commands(usage, true);
    } else if (str_equal(placeholder, "OPTIONS")) {
        print_options(usage->general_options);
    } else if (str_equal(placeholder, "BINDINGS")) {
        Panel keys = keys_help(usage->arena);
        FOR_EACH (const Field, field, keys.fields)
            print_item(field->label.items[0].text, NULL, field->value.items[0].text);
    } else if (str_equal(placeholder, "VIEWS")) {
        print_view(&VIEW_PAIRS);
        for (size_t i = 0; i < TAB_COUNT; i++)
            print_view(TABS[i]);
    } else if (str_equal(placeholder, "KEYS")) {
        for (size_t i = 0; i < CONFIG_KEY_COUNT; i++)
            print_item(CONFIG_KEYS[i].name, NULL, CONFIG_KEYS[i].help);
    }
}

const Template MAN_PAGE = {"amqtop.1", PAGE, fill};
