/* `packaging NAME` prints the man page or a shell completion. Only the Makefile builds and runs it.
 * Each file is a template, *.in in this directory, whose @PLACEHOLDERS@ are filled from the
 * program's own tables of commands, options, keys and views, so it cannot fall behind them. */
#include <stdio.h>
#include <string.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"
#include "probes/config/keys.h"
#include "tui/cli/usage.h"
#include "tui/console/keys.h"
#include "tui/version.h"
#include "views/screens/pairs.h"
#include "views/screens/tabs.h"

static const char MAN_PAGE[] = {
#include "tui/packaging/amqtop.1.in.inc"
};
static const char BASH[] = {
#include "tui/packaging/amqtop.bash.in.inc"
};
static const char ZSH[] = {
#include "tui/packaging/amqtop.zsh.in.inc"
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

typedef ARRAY(const View *) Views;

/* Several views have the same children, which are printed only once. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the views nest */
static void print_view(Arena *arena, const View *view, Views *printed)
{
    FOR_EACH (const View *, earlier, *printed)
        if (*earlier == view)
            return;
    *ARRAY_PUSH(arena, *printed) = view;
    printf(".SS %s\n", view->name);
    print_sentence(view->help);
    for (size_t i = 0; i < view->column_count; i++)
        if (view->columns[i].help)
            print_item(view->columns[i].title, NULL, view->columns[i].help);
    for (const View *const *child = view->children; child && *child; child++)
        print_view(arena, *child, printed);
}

static void fill_man_page(const Usage *usage, const char *placeholder)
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
        Views printed = {0};
        print_view(usage->arena, &VIEW_PAIRS, &printed);
        for (size_t i = 0; i < TAB_COUNT; i++)
            print_view(usage->arena, TABS[i], &printed);
        for (const View *const *view = WAITING_VIEWS; *view; view++)
            print_view(usage->arena, *view, &printed);
    } else if (str_equal(placeholder, "KEYS")) {
        for (size_t i = 0; i < CONFIG_KEY_COUNT; i++)
            print_item(CONFIG_KEYS[i].name, NULL, CONFIG_KEYS[i].help);
    }
}

/* The shell completions. */

/* Returns the last word of a placeholder such as "[STORE]" or "CLIENT NAME...", or "NONE". The
 * completion scripts choose what to offer by that word. */
static const char *kind_of(Arena *arena, const char *placeholder)
{
    Strings words = str_split(arena, placeholder, "[]., =");
    return words.count ? words.items[words.count - 1] : "NONE";
}

static void print_key_names(void)
{
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++)
        if (CONFIG_KEYS[i].kind != &VALUE_SECRET)
            printf("%s%s=", i ? " " : "", CONFIG_KEYS[i].name);
}

static void print_bash_options(Arena *arena, OptionHelps options)
{
    FOR_EACH (const OptionHelp, option, options)
        printf(" %s%s%s", option->name, option->value ? "=" : "",
               option->value ? kind_of(arena, option->value) : "");
}

static void print_bash_commands(const Usage *usage)
{
    FOR_EACH (const CommandHelp, command, usage->commands) {
        printf("        %s) wanted=%s options+='", command->name,
               kind_of(usage->arena, command->operand));
        print_bash_options(usage->arena, command->options);
        if (command->changes_pair)
            print_bash_options(usage->arena, usage->action_options);
        puts("' ;;");
    }
}

static void fill_bash(const Usage *usage, const char *placeholder)
{
    if (str_equal(placeholder, "GENERAL"))
        print_bash_options(usage->arena, usage->general_options);
    else if (str_equal(placeholder, "COMMANDS"))
        print_bash_commands(usage);
    else if (str_equal(placeholder, "KEYS"))
        print_key_names();
    else if (str_equal(placeholder, "NAMES"))
        FOR_EACH (const CommandHelp, command, usage->commands)
            printf(" %s", command->name);
}

static void print_zsh_word(const char *text)
{
    Buf word = {0};
    buf_add_shell_word(&word, text);
    printf("        %s\n", buf_text(&word));
    buf_free(&word);
}

static void print_zsh_options(Arena *arena, OptionHelps options)
{
    FOR_EACH (const OptionHelp, option, options) {
        Buf spec = {0};
        buf_printf(&spec, "*%s[", option->name);
        for (const char *at = option->help; *at; at++)
            buf_printf(&spec, "%s%c", strchr("[]:\\", *at) ? "\\" : "", *at);
        buf_add_text(&spec, "]");
        bool by_name = str_equal(option->name, "-o") || str_equal(option->name, "--pair");
        if (option->value)
            buf_printf(&spec, ": :{_amqtop_value %s}",
                       by_name ? option->name : kind_of(arena, option->value));
        print_zsh_word(buf_finish(&spec, arena));
    }
}

static void print_zsh_commands(const Usage *usage)
{
    FOR_EACH (const CommandHelp, command, usage->commands) {
        printf("    %s) operand='{_amqtop_value %s}' options+=(\n", command->name,
               kind_of(usage->arena, command->operand));
        print_zsh_options(usage->arena, command->options);
        if (command->changes_pair)
            print_zsh_options(usage->arena, usage->action_options);
        puts("    ) ;;");
    }
}

static void fill_zsh(const Usage *usage, const char *placeholder)
{
    if (str_equal(placeholder, "GENERAL"))
        print_zsh_options(usage->arena, usage->general_options);
    else if (str_equal(placeholder, "COMMANDS"))
        print_zsh_commands(usage);
    else if (str_equal(placeholder, "KEYS"))
        print_key_names();
    else if (str_equal(placeholder, "DESCRIPTIONS"))
        FOR_EACH (const CommandHelp, command, usage->commands)
            print_zsh_word(arena_printf(usage->arena, "%s:%s", command->name, command->help));
}

/* A placeholder that is alone on its line stands for whole lines, so its newline is dropped. */
static int print_template(const char *template, void (*fill)(const Usage *, const char *))
{
    Usage usage = usage_gather(arena_new());
    for (const char *text = template; *text; text++) {
        size_t length = strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
        if (*text == '@' && length && text[length + 1] == '@') {
            bool alone = text > template && text[-1] == '\n' && text[length + 2] == '\n';
            fill(&usage, arena_strndup(usage.arena, text + 1, length));
            text += length + 1 + alone;
        } else {
            putchar(*text);
        }
    }
    arena_free(usage.arena);
    return fflush(stdout) != 0;
}

int main(int count, char **arguments)
{
    const char *name = count == 2 ? arguments[1] : NULL;
    if (str_equal(name, "amqtop.1"))
        return print_template(MAN_PAGE, fill_man_page);
    if (str_equal(name, "amqtop.bash"))
        return print_template(BASH, fill_bash);
    return str_equal(name, "_amqtop") ? print_template(ZSH, fill_zsh) : 1;
}
