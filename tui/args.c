#include "tui/args.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/spelling.h"
#include "probes/base/str.h"
#include "probes/config/keys.h"
#include "tui/commands.h"

typedef struct {
    const char *name;
    const char *operand; /* what the help calls the one word that it may take; else "" */
    CommandRun *run;
    const char *help;
} Command;

static const Command COMMANDS[] = {
    {"status", "", command_status, "print the state once, and exit by the verdict"},
    {"review", "", command_review, "run every check, and exit by the worst finding"},
    {"doctor", "", command_doctor, "say what works, and how to mend what does not"},
    {"replay", "[BUNDLE]", command_replay, "step through the history, or a bundle"},
    {"bundle", "", command_bundle, "save an incident's evidence as one file"},
};

typedef enum { OPTION_FLAG, OPTION_TEXT, OPTION_LIST } OptionKind; /* bool, const char *, Strings */

typedef struct {
    const char *name, *letter; /* `letter` is a second, short name, or NULL */
    const char *value;         /* what the help calls it; "" for a flag */
    OptionKind kind;
    size_t offset; /* of its field in Args */
    const char *help;
    const char *command; /* the only one that takes it, or NULL */
} Option;

static const Option OPTIONS[] = {
    {"--config", NULL, "FILE", OPTION_TEXT, offsetof(Args, config.file),
     .help = "the config file; default: ~/.config/amqtop/config.ini"},
    {"--pair", NULL, "NAME", OPTION_TEXT, offsetof(Args, config.pair),
     .help = "which pair, if the file has several"},
    {"--hosts", NULL, "HOST,HOST", OPTION_TEXT, offsetof(Args, config.hosts),
     .help = "two SSH destinations, in place of a file"},
    {"-o", NULL, "[BROKER.]KEY=VALUE", OPTION_LIST, offsetof(Args, config.overrides),
     .help = "set a key for this run"},
    {"--read-only", NULL, "", OPTION_FLAG, offsetof(Args, config.read_only),
     .help = "allow nothing, whatever the file says"},
    {"--theme", NULL, "NAME", OPTION_TEXT, offsetof(Args, theme),
     .help = "the same as -o theme=NAME"},
    {"--json", NULL, "", OPTION_FLAG, offsetof(Args, json), .help = "print JSON"},
    {"--markdown", NULL, "", OPTION_FLAG, offsetof(Args, markdown), .help = "print Markdown",
     .command = "review"},
    {"--output", NULL, "FILE", OPTION_TEXT, offsetof(Args, output), .help = "where to save it",
     .command = "bundle"},
    {"--at", NULL, "TIME", OPTION_TEXT, offsetof(Args, at), .help = "where to begin",
     .command = "replay"},
    {"--show", NULL, "NAME", OPTION_TEXT, offsetof(Args, show),
     .help = "print a text that a bundle holds", .command = "replay"},
    {"--help", "-h", "", OPTION_FLAG, offsetof(Args, help), .help = "print this"},
    {"--version", "-V", "", OPTION_FLAG, offsetof(Args, version), .help = "print the version"},
};

typedef struct {
    Arena *arena;
    Strings words;
    size_t next;
    const Command *command; /* NULL for the console */
    ARRAY(const Option *) given;
    Strings operands;
} Parser;

/* The name alone, without the value of --name=VALUE or -oVALUE: that may be a password. */
static char *option_name(Arena *arena, const char *word)
{
    return arena_strndup(arena, word, word[1] == '-' ? strcspn(word, "=") : 2);
}

static const Option *find_option(Arena *arena, const char *word, Error *error)
{
    const char *name = option_name(arena, word);
    Strings names = {0};
    for (const Option *option = OPTIONS; option < OPTIONS + COUNT_OF(OPTIONS); option++) {
        if (str_equal(name, option->name) || str_equal(word, option->letter))
            return option;
        if (option->name[1] == '-')
            *ARRAY_PUSH(arena, names) = option->name;
    }
    const char *typed = arena_strndup(arena, word, strcspn(word, "="));
    const char *advice = key_find(name + 2)
                             ? "it is a key, for -o or the config file"
                             : spelling_advice(arena, typed, names, "see amqtop --help");
    error_set(error, ERROR_MALFORMED, "unknown option %.40s; %s", name, advice);
    return NULL;
}

static bool take_option(Parser *parser, const char *word, Args *args, Error *error)
{
    const Option *option = find_option(parser->arena, word, error);
    if (!option)
        return false;
    *ARRAY_PUSH(parser->arena, parser->given) = option;
    void *field = (char *)args + option->offset;
    const char *value = word + strlen(option_name(parser->arena, word));
    if (option->kind == OPTION_FLAG) {
        *(bool *)field = true;
        return !*value || FAIL(error, ERROR_MALFORMED, "%s takes no value", option->name);
    }
    if (*value)
        value += *value == '=';
    else if (parser->next < parser->words.count &&
             !str_starts(parser->words.items[parser->next], "--"))
        value = parser->words.items[parser->next++];
    if (!*value)
        return FAIL(error, ERROR_MALFORMED, "%s needs a value: %s %s", option->name, option->name,
                    option->value);
    *(option->kind == OPTION_LIST ? ARRAY_PUSH(parser->arena, *(Strings *)field)
                                  : (const char **)field) = value;
    return true;
}

static void take_operand(Parser *parser, const char *word, Args *args)
{
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (!args->run && strcasecmp(word, COMMANDS[i].name) == 0) {
            parser->command = &COMMANDS[i];
            args->run = COMMANDS[i].run;
            return;
        }
    if (!args->run && !parser->operands.count && str_equal(word, "help"))
        args->help = true;
    else
        *ARRAY_PUSH(parser->arena, parser->operands) = word;
}

/* A mistyped command must not be logged in to. Hosts mostly have a digit or a mark in their name.
 */
static bool check_not_a_command(Arena *arena, const char *word, Error *error)
{
    Strings names = {0};
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        *ARRAY_PUSH(arena, names) = COMMANDS[i].name;
    if (!value_is_action(word) &&
        (strpbrk(word, "0123456789.@:") || !spelling_nearest(word, names)))
        return true;
    return FAIL(error, ERROR_MALFORMED,
                "unknown command \"%s\"; %s (If it is a host, use --hosts.)", word,
                spelling_advice(arena, word, names, "see amqtop --help."));
}

static bool take_hosts(const Parser *parser, Args *args, Error *error)
{
    Arena *arena = parser->arena;
    FOR_EACH (const char *, word, parser->operands)
        if (!args->run && !check_not_a_command(arena, *word, error))
            return false;
    const char *hosts = str_join(arena, parser->operands, ",");
    if (args->config.hosts || value_items(arena, hosts).count != PAIR_SIZE)
        return FAIL(error, ERROR_MALFORMED,
                    "expected a command, two hosts, or both; for a pair in the config file use "
                    "--pair NAME. See amqtop --help");
    args->config.hosts = hosts;
    return true;
}

static bool check_options_fit(const Parser *parser, Error *error)
{
    FOR_EACH (const Option *, given, parser->given) {
        const char *only = (*given)->command;
        if (only && !(parser->command && str_equal(parser->command->name, only)))
            return FAIL(error, ERROR_MALFORMED, "%s goes with amqtop %s", (*given)->name, only);
    }
    return true;
}

bool args_parse(Arena *arena, Strings words, Args *args, Error *error)
{
    *args = (Args){0};
    Parser parser = {.arena = arena, .words = words};
    for (bool options_ended = false; parser.next < words.count;) {
        const char *word = words.items[parser.next++];
        if (options_ended || word[0] != '-' || !word[1])
            take_operand(&parser, word, args);
        else if (str_equal(word, "--"))
            options_ended = true;
        else if (!take_option(&parser, word, args, error))
            return false;
    }
    if (args->theme)
        *ARRAY_PUSH(arena, args->config.overrides) = arena_printf(arena, "theme=%s", args->theme);
    if (parser.command && *parser.command->operand && parser.operands.count == 1)
        args->operand = parser.operands.items[0];
    else if (parser.operands.count && !args->help && !take_hosts(&parser, args, error))
        return false;
    if (!args->run)
        args->run = command_console;
    return args->help || check_options_fit(&parser, error);
}

static void print_row(FILE *out, const char *name, const char *value, const char *help)
{
    enum { HELP_COLUMN = 25 };
    int used = fprintf(out, "  %s%s%s", name, *value ? " " : "", value);
    fprintf(out, "%*s%s\n", used < HELP_COLUMN ? HELP_COLUMN - used : 1, "", help);
}

static void print_option(FILE *out, const Option *option)
{
    char *help = option->command ? xasprintf("%s: %s", option->command, option->help)
                                 : xstrdup(option->help);
    print_row(out, option->name, option->value, help);
    free(help);
}

void args_print_help(FILE *out)
{
    fputs("Usage: amqtop [COMMAND] [HOST HOST] [OPTION...]\n"
          "Watches both brokers of an ActiveMQ Classic shared-storage pair.\n"
          "\nCommands:\n",
          out);
    print_row(out, "(none)", "", "open the live console");
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        print_row(out, COMMANDS[i].name, COMMANDS[i].operand, COMMANDS[i].help);
    fputs("\nOptions:\n", out);
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++)
        print_option(out, &OPTIONS[i]);
    fputs("\nKeys, for -o and the config file:\n", out);
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++)
        print_row(out, CONFIG_KEYS[i].name, "", CONFIG_KEYS[i].help);
    fputs("\nExit codes: 0 fine, 1 warning, 2 critical, 3 could not see or bad usage.\n", out);
}
