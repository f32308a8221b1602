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

/* The last word in capitals of "[STORE]" or "CLIENT NAME...", or NONE. */
static const char *kind_of(Arena *arena, const char *placeholder)
{
    Strings words = str_split(arena, placeholder, "[]., =");
    return words.count ? words.items[words.count - 1] : "NONE";
}

static void print_keys(const Usage *usage)
{
    (void)usage;
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++)
        if (CONFIG_KEYS[i].kind != &VALUE_SECRET)
            printf("%s%s=", i ? " " : "", CONFIG_KEYS[i].name);
}

static void print_bash_switches(Arena *arena, OptionHelps switches)
{
    FOR_EACH (const OptionHelp, each, switches)
        printf(" %s%s%s", each->name, each->value ? "=" : "",
               each->value ? kind_of(arena, each->value) : "");
}

static void print_bash_general(const Usage *usage)
{
    print_bash_switches(usage->arena, usage->general);
}

static void print_bash_verbs(const Usage *usage)
{
    FOR_EACH (const CommandHelp, verb, usage->verbs) {
        printf("        %s) wanted=%s options+='", verb->name,
               kind_of(usage->arena, verb->operand));
        print_bash_switches(usage->arena, verb->own);
        if (verb->changes)
            print_bash_switches(usage->arena, usage->of_actions);
        puts("' ;;");
    }
}

static void print_names(const Usage *usage)
{
    FOR_EACH (const CommandHelp, verb, usage->verbs)
        printf(" %s", verb->name);
}

static const Placeholder BASH_PLACEHOLDERS[] = {{"@GENERAL@", print_bash_general},
                                                {"@VERBS@\n", print_bash_verbs},
                                                {"@NAMES@", print_names},
                                                {"@KEYS@", print_keys},
                                                {0}};

const Template BASH_COMPLETION = {"amqtop.bash", BASH, BASH_PLACEHOLDERS};

static void print_zsh_word(const char *text)
{
    Buf word = {0};
    buf_add_shell_word(&word, text);
    printf("        %s\n", buf_text(&word));
    buf_free(&word);
}

static void print_zsh_switches(Arena *arena, OptionHelps switches)
{
    FOR_EACH (const OptionHelp, each, switches) {
        Buf spec = {0};
        buf_printf(&spec, "*%s[", each->name);
        for (const char *letter = each->help; *letter; letter++)
            buf_printf(&spec, "%s%c", strchr("[]:\\", *letter) ? "\\" : "", *letter);
        buf_add_text(&spec, "]");
        bool by_name = str_equal(each->name, "-o") || str_equal(each->name, "--pair");
        if (each->value)
            buf_printf(&spec, ": :{_amqtop_value %s}",
                       by_name ? each->name : kind_of(arena, each->value));
        print_zsh_word(buf_finish(&spec, arena));
    }
}

static void print_zsh_general(const Usage *usage)
{
    print_zsh_switches(usage->arena, usage->general);
}

static void print_zsh_verbs(const Usage *usage)
{
    FOR_EACH (const CommandHelp, verb, usage->verbs) {
        printf("    %s) operand='{_amqtop_value %s}' options+=(\n", verb->name,
               kind_of(usage->arena, verb->operand));
        print_zsh_switches(usage->arena, verb->own);
        if (verb->changes)
            print_zsh_switches(usage->arena, usage->of_actions);
        puts("    ) ;;");
    }
}

static void print_descriptions(const Usage *usage)
{
    FOR_EACH (const CommandHelp, verb, usage->verbs)
        print_zsh_word(arena_printf(usage->arena, "%s:%s", verb->name, verb->help));
}

static const Placeholder ZSH_PLACEHOLDERS[] = {{"@GENERAL@\n", print_zsh_general},
                                               {"@VERBS@\n", print_zsh_verbs},
                                               {"@DESCRIPTIONS@\n", print_descriptions},
                                               {"@KEYS@", print_keys},
                                               {0}};

const Template ZSH_COMPLETION = {"_amqtop", ZSH, ZSH_PLACEHOLDERS};
