#include <stdio.h>
#include <string.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"
#include "probes/config/keys.h"
#include "tui/packaging/packaging.h"

static const char BASH[] = {
#include "tui/packaging/amqtop.bash.in.inc"
};

static const char ZSH[] = {
#include "tui/packaging/amqtop.zsh.in.inc"
};

/* Returns the last word of a placeholder such as "[STORE]" or "CLIENT NAME...", or "NONE". The
 * completion scripts choose what to offer by that word. */
static const char *kind_of(Arena *arena, const char *placeholder)
{
    Strings words = str_split(arena, placeholder, "[]., =");
    return words.count ? words.items[words.count - 1] : "NONE";
}

static void print_keys(void)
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
        print_keys();
    else if (str_equal(placeholder, "NAMES"))
        FOR_EACH (const CommandHelp, command, usage->commands)
            printf(" %s", command->name);
}

const Template BASH_COMPLETION = {"amqtop.bash", BASH, fill_bash};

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
        print_keys();
    else if (str_equal(placeholder, "DESCRIPTIONS"))
        FOR_EACH (const CommandHelp, command, usage->commands)
            print_zsh_word(arena_printf(usage->arena, "%s:%s", command->name, command->help));
}

const Template ZSH_COMPLETION = {"_amqtop", ZSH, fill_zsh};
