#include "tui/cli/args.h"

#include <string.h>

#include "probes/base/output.h"
#include "probes/base/spelling.h"
#include "probes/base/str.h"
#include "probes/config/keys.h"
#include "probes/link/target.h"
#include "tui/cli/command_table.h"

typedef struct {
    Arena *arena;
    Strings words;
    size_t next;
    ARRAY(const Option *) given;
    Strings operands;
} Parser;

/* Returns the option's name without the value of --name=VALUE or -oVALUE. Errors quote only the
 * name, because the value may be a password. */
static char *option_name(Arena *arena, const char *word)
{
    return arena_strndup(arena, word, word[1] == '-' ? strcspn(word, "=") : 2);
}

/* Returns a hint that names the actions which have this option, or NULL if no action has it. */
static const char *action_option_hint(Arena *arena, const char *option)
{
    Strings names = {0};
    for (const Action *const *action = ACTIONS; *action; action++)
        if (action_option(*action, option))
            *ARRAY_PUSH(arena, names) = (*action)->name;
    return names.count
               ? arena_printf(arena, "it goes after amqtop %s", str_join(arena, names, " or "))
               : NULL;
}

static const Option *find_option(Arena *arena, const Action *action, const char *word, Error *error)
{
    const char *name = option_name(arena, word);
    Strings names = {0};
    for (const Option *option = OPTIONS; option->name; option++) {
        if (str_equal(name, option->name) || str_equal(word, option->short_name))
            return option;
        if (option->name[1] == '-' && !(action && option->commands))
            *ARRAY_PUSH(arena, names) = option->name;
    }
    for (const ActionOption *own = action ? action->options : NULL; own && own->name; own++)
        *ARRAY_PUSH(arena, names) = own->name;
    const char *typed = arena_strndup(arena, word, strcspn(word, "="));
    const char *advice = key_find(name + 2) ? "it is a config key, for -o or the config file"
                                            : action_option_hint(arena, name);
    if (action && (str_equal(name, "--yes") || str_equal(name, "-y")))
        advice =
            "to skip the prompt, give --confirm with the confirmation text that the plan asks for";
    const char *help =
        action ? arena_printf(arena, "see amqtop %s --help", action->name) : "see amqtop --help";
    advice = advice ? advice : spelling_suggestion(arena, typed, names, help);
    error_set(error, ERROR_MALFORMED, "unknown option %.40s; %s", name, advice);
    return NULL;
}

/* Returns the value, or NULL on an error. `value_name` is NULL for a flag, whose value is "". */
static const char *take_any_value(Parser *parser, const char *word, const char *value_name,
                                  Error *error)
{
    const char *name = option_name(parser->arena, word), *rest = word + strlen(name);
    if (!value_name && *rest)
        error_set(error, ERROR_MALFORMED, "%s takes no value", name);
    else if (!value_name || *rest)
        return rest + (*rest == '=');
    else if (parser->next < parser->words.count &&
             !str_starts(parser->words.items[parser->next], "--"))
        return parser->words.items[parser->next++];
    else
        error_set(error, ERROR_MALFORMED, "%s needs a value: %s %s", name, name, value_name);
    return NULL;
}

/* An option that takes - for standard input or output says so in the name of its value. */
static const char *take_value(Parser *parser, const char *word, const char *value_name,
                              Error *error)
{
    const char *value = take_any_value(parser, word, value_name, error);
    bool is_path = str_equal(value_name, "FILE") || str_equal(value_name, "PATH");
    if (!value || !is_path || output_names_file(value, error))
        return value;
    error_set(error, error->kind, "%s: %s", option_name(parser->arena, word), error->text);
    return NULL;
}

static bool take_action_option(Parser *parser, const ActionOption *option, const char *word,
                               Args *args, Error *error)
{
    const char *value = take_value(parser, word, option->value, error);
    if (!value)
        return false;
    if (option->value && !option->repeats && request_has(&args->request, option->name))
        return FAIL(error, ERROR_MALFORMED, "%s is given twice; keep one", option->name);
    request_add_option(parser->arena, &args->request, option->name, value);
    args->needs_no_pair |= option->replaces_pair;
    return true;
}

static bool take_option(Parser *parser, const char *word, Args *args, Error *error)
{
    const Action *action = args->request.action;
    const ActionOption *own =
        action ? action_option(action, option_name(parser->arena, word)) : NULL;
    if (own)
        return take_action_option(parser, own, word, args, error);
    const Option *option = find_option(parser->arena, action, word, error);
    const char *value = option ? take_value(parser, word, option->value, error) : NULL;
    if (!value)
        return false;
    *ARRAY_PUSH(parser->arena, parser->given) = option;
    args->needs_no_pair |= option->replaces_pair;
    void *field = (char *)args + option->offset;
    if (option->kind == OPTION_FLAG)
        *(bool *)field = true;
    else if (option->kind == OPTION_LIST)
        *ARRAY_PUSH(parser->arena, *(Strings *)field) = value;
    else
        *(const char **)field = value;
    return *value || option->kind == OPTION_FLAG || option->kind == OPTION_ANY_TEXT ||
           FAIL(error, ERROR_MALFORMED, "%s needs a value: %s %s", option->name, option->name,
                option->value);
}

static bool take_command(const char *word, Args *args)
{
    for (const Command *command = COMMANDS; command->name; command++)
        if (strcasecmp(word, command->name) == 0) {
            args->command = command;
            args->run = command->run;
        }
    args->request.action = action_find(word);
    if (args->request.action)
        args->run = command_action;
    return args->run;
}

static void take_operand(Parser *parser, const char *word, Args *args)
{
    if (!args->run && take_command(word, args))
        return;
    if (!args->run && !parser->operands.count && str_equal(word, "help"))
        args->help = true;
    else
        *ARRAY_PUSH(parser->arena, parser->operands) = word;
}

/* Refuses an operand that looks like a mistyped command, so that amqtop does not try to log in to a
 * host named "stauts". A word with a digit or one of ".@:" is taken as a host. */
static bool check_not_a_command(Arena *arena, const char *word, Error *error)
{
    Strings names = {0};
    for (const Command *command = COMMANDS; command->name; command++)
        *ARRAY_PUSH(arena, names) = command->name;
    for (const Action *const *action = ACTIONS; *action; action++)
        *ARRAY_PUSH(arena, names) = (*action)->name;
    if (!strings_contain(action_allow_words(arena).not_in_all, word) &&
        (strpbrk(word, "0123456789.@:") || !spelling_nearest(word, names)))
        return true;
    return FAIL(error, ERROR_MALFORMED,
                "unknown command \"%s\"; %s (If it is a host, use --hosts.)", word,
                spelling_suggestion(arena, word, names, "see amqtop --help."));
}

static bool take_hosts(const Parser *parser, Args *args, Error *error)
{
    Arena *arena = parser->arena;
    FOR_EACH (const char *, word, parser->operands)
        if (!args->run && !check_not_a_command(arena, *word, error))
            return false;
    const char *hosts = str_join(arena, parser->operands, ",");
    size_t count = value_items(arena, hosts).count;
    bool fits = count && count <= PAIR_SIZE;
    /* In `failover mq-b`, the operator means a broker and not a host. */
    const Action *action = args->request.action;
    if (action && (!fits || (count < PAIR_SIZE && action->needs_peer)))
        return FAIL(error, ERROR_MALFORMED,
                    "%s acts on the whole pair, and takes no \"%.80s\"; for a pair in the config "
                    "file use --pair NAME",
                    args->request.action->name, parser->operands.items[0]);
    if (args->config.hosts || !fits)
        return FAIL(
            error, ERROR_MALFORMED,
            "expected a command, one or two hosts, or both; for a pair in the config file use "
            "--pair NAME. See amqtop --help");
    args->config.hosts = hosts;
    return true;
}

static const char *operands_advice(const Action *action, Strings operands, size_t words_each)
{
    if (operands.count < words_each)
        return operands.count && strchr(operands.items[0], ':')
                   ? "; put a space between the two, in place of the colon"
                   : "";
    return action_option(action, "--output")
               ? "; give the file with --output, hosts with --hosts, and quote a name that has "
                 "spaces"
               : "; quote a name that has spaces, and give hosts with --hosts";
}

static bool take_action_operands(const Parser *parser, Args *args, Error *error)
{
    const Action *action = args->request.action;
    size_t words_each = action->operand == OPERAND_SUBSCRIPTION ? 2 : 1,
           count = parser->operands.count;
    bool fits = count ? count == words_each || (action->many_operands && count % words_each == 0)
                      : action->operand == OPERAND_STORE;
    if (!fits)
        return FAIL(error, ERROR_MALFORMED, "expected amqtop %s %s%s", action->name,
                    action_operand_help(action),
                    operands_advice(action, parser->operands, words_each));
    for (const char **word = parser->operands.items; count; count -= words_each, word += words_each)
        request_add_operand(parser->arena, &args->request,
                            (Operand){word[0], words_each == 2 ? word[1] : NULL});
    return true;
}

/* A durable subscription may also be given as two words, as for `unsubscribe`. */
static bool take_required_operand(const Parser *parser, Args *args, Error *error)
{
    const Command *command = args->command;
    Strings words = parser->operands;
    args->operand = str_join(parser->arena, words, ":");
    return (*args->operand && words.count <= (command->run == command_browse ? 2 : 1)) ||
           FAIL(error, ERROR_MALFORMED, "expected amqtop %s %s%s", command->name, command->operand,
                words.count > 1 ? "; quote a text that has spaces, and give hosts with --hosts"
                                : "");
}

static bool take_new_hosts(const Parser *parser, Args *args, Error *error)
{
    args->needs_no_pair = true;
    if (!parser->operands.count == !args->config.hosts)
        return FAIL(error, ERROR_MALFORMED,
                    "expected amqtop init HOST [HOST], with each host as you would give it to ssh");
    if (parser->operands.count)
        args->config.hosts = str_join(parser->arena, parser->operands, ",");
    return true;
}

static bool take_operands(const Parser *parser, Args *args, Error *error)
{
    if (args->run == command_init)
        return take_new_hosts(parser, args, error);
    const Action *action = args->request.action;
    if (action && action->operand != OPERAND_NONE)
        return take_action_operands(parser, args, error);
    if (args->command && args->command->operand && *args->command->operand != '[')
        return take_required_operand(parser, args, error);
    if (!args->command || !args->command->operand || parser->operands.count != 1)
        return !parser->operands.count || take_hosts(parser, args, error);
    args->operand = parser->operands.items[0];
    args->needs_no_pair |= args->command->operand_replaces_pair;
    return true;
}

static bool check_options_fit(const Parser *parser, const Args *args, Error *error)
{
    FOR_EACH (const Option *, given, parser->given) {
        const Option *option = *given;
        if (option->for_actions && !args->request.action)
            return FAIL(error, ERROR_MALFORMED, "%s goes with an action, such as amqtop purge",
                        option->name);
        const char *hint = action_option_hint(parser->arena, option->name);
        if (option->commands && !option_belongs_to(option, args->command))
            return FAIL(error, ERROR_MALFORMED, "%s goes with amqtop %s%s%s", option->name,
                        option->commands, hint ? "; or " : "", hint ? hint : "");
    }
    return true;
}

bool args_parse(Arena *arena, Strings words, Args *args, Error *error)
{
    *args = (Args){
        .config = {.allow_words = action_allow_words(arena), .is_ssh_alias = target_is_alias}};
    Parser parser = {.arena = arena, .words = words};
    for (bool options_ended = false; parser.next < words.count;) {
        const char *word = words.items[parser.next++];
        if (words.count == 1 && (str_equal(word, "help") || str_equal(word, "version")))
            word = arena_printf(arena, "--%s", word);
        if (options_ended || word[0] != '-' || !word[1])
            take_operand(&parser, word, args);
        else if (str_equal(word, "--"))
            options_ended = true;
        else if (!take_option(&parser, word, args, error))
            return false;
    }
    if (args->theme)
        *ARRAY_PUSH(arena, args->config.overrides) = arena_printf(arena, "theme=%s", args->theme);
    if (args->help || args->version)
        return true;
    if (!take_operands(&parser, args, error))
        return false;
    if (!args->run)
        args->run = command_console;
    return check_options_fit(&parser, args, error);
}
