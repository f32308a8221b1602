#include "probes/link/target.h"

#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes/base/child.h"
#include "probes/base/number.h"
#include "probes/base/str.h"

enum { SETTINGS_LIMIT = 1024 * 1024, MAX_JUMPS = 8, SSH_PORT = 22 };
enum { ALIAS_TIMEOUT = 20 * SECOND };

typedef struct {
    Arena *arena;
    const BrokerConfig *config;
    const char *home; /* from the password database, as in ssh; not $HOME */
    const char *account;
    int jumps;
    Deadline deadline;
    Error *error;
} Resolver;

static void find_account(Resolver *resolver)
{
    char space[16384];
    struct passwd entry, *found = NULL;
    getpwuid_r(getuid(), &entry, space, sizeof space, &found);
    resolver->home = arena_strdup(resolver->arena, found ? found->pw_dir : "");
    resolver->account = arena_strdup(resolver->arena, found ? found->pw_name : "");
}

static void add_flag(Arena *arena, SshTarget *target, const char *flag, const char *value)
{
    if (!value)
        return;
    *ARRAY_PUSH(arena, target->arguments) = flag;
    *ARRAY_PUSH(arena, target->arguments) = value;
}

/* Cuts ":PORT" off `host`, and gives PORT or NULL. An IPv6 address has one only after brackets. */
static const char *cut_port(char *host)
{
    char *colon = strrchr(host, ':');
    if (!colon || (colon != strchr(host, ':') && colon[-1] != ']'))
        return NULL;
    *colon = '\0';
    return colon + 1;
}

static void parse_destination(const Resolver *resolver, SshTarget *target, const char *destination)
{
    Arena *arena = resolver->arena;
    const char *in_uri = str_after(destination, "ssh://");
    char *user = arena_strdup(arena, in_uri ? in_uri : destination), *at = strrchr(user, '@');
    char *host = at ? at + 1 : user;
    if (at)
        *at = '\0';
    const char *port = cut_port(host);
    bool bracketed = str_starts(host, "[") && str_ends(host, "]");
    target->alias = bracketed ? arena_strndup(arena, host + 1, strlen(host) - 2) : host;
    add_flag(arena, target, "-F", resolver->config->ssh_config);
    add_flag(arena, target, "-l", at ? user : NULL);
    add_flag(arena, target, "-p", port);
    add_flag(arena, target, "--", target->alias);
}

static bool read_settings(const Resolver *resolver, SshTarget *target)
{
    Arena *arena = resolver->arena;
    Error *error = resolver->error;
    Strings command = str_split(arena, "ssh -G -T", " ");
    FOR_EACH (const char *, word, target->arguments)
        *ARRAY_PUSH(arena, command) = *word;
    ChildResult result;
    bool read = child_run(command, SETTINGS_LIMIT, &result, resolver->deadline, error);
    if (!read)
        error_set(error, ERROR_FAILED, "%s; %s", error->text,
                  error->kind == ERROR_FAILED ? "install OpenSSH's client"
                                              : "find out why `ssh -G` is slow");
    else if (result.status)
        read = FAIL(error, ERROR_FAILED, "ssh cannot resolve %s: %s", target->alias,
                    str_join(arena, str_split(arena, buf_text(&result.errors), "\r\n"), "; "));
    target->settings = str_split(arena, buf_text(&result.output), "\n");
    child_result_free(&result);
    return read;
}

static const char *value_in(const char *line, const char *keyword)
{
    const char *rest = str_after(line, keyword);
    return rest && *rest == ' ' && !str_equal(rest, " none") ? rest + 1 : NULL;
}

const char *target_setting(const SshTarget *target, const char *keyword)
{
    FOR_EACH (const char *, line, target->settings)
        if (value_in(*line, keyword))
            return value_in(*line, keyword);
    return NULL;
}

bool target_enables(const SshTarget *target, const char *keyword)
{
    const char *value = target_setting(target, keyword);
    return value && !str_equal(value, "no") && !str_equal(value, "false");
}

static const char *local_host_name(Arena *arena, const char *ending)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    return arena_strndup(arena, name, strcspn(name, ending));
}

/* The TOKENS of ssh_config(5), except for the hash %C. */
static const char *token_value(const Resolver *resolver, const SshTarget *target, char letter)
{
    Arena *arena = resolver->arena;
    const char *key_alias = target_setting(target, "hostkeyalias");
    const struct {
        char letter;
        const char *value;
    } tokens[] = {
        {'%', "%"},
        {'d', resolver->home},
        {'h', target->host},
        {'i', arena_printf(arena, "%u", getuid())},
        {'k', key_alias ? key_alias : target->alias},
        {'L', local_host_name(arena, ".")},
        {'l', local_host_name(arena, "")},
        {'n', target->alias},
        {'p', arena_printf(arena, "%d", target->port)},
        {'r', target->user},
        {'u', resolver->account},
    };
    for (size_t i = 0; i < COUNT_OF(tokens); i++)
        if (tokens[i].letter == letter)
            return tokens[i].value;
    return NULL;
}

/* Expands % tokens. In a path, also expands ~ and ${VARIABLE}; in a command, the shell does
 * that. */
static const char *expand(const Resolver *resolver, const SshTarget *target, const char *text,
                          bool is_path)
{
    if (!text)
        return NULL;
    Buf expanded = {0};
    for (const char *at = text; *at; at++) {
        const char *value = NULL, *last = at;
        if (*at == '%')
            value = token_value(resolver, target, *++last);
        else if (is_path && at == text && str_starts(at, "~/"))
            value = resolver->home;
        else if (is_path && str_starts(at, "${") && (last = strchr(at, '}')))
            value = getenv(arena_strndup(resolver->arena, at + 2, (size_t)(last - at) - 2));
        buf_add(&expanded, value ? value : at, value ? strlen(value) : 1);
        at = value ? last : at;
    }
    return buf_finish(&expanded, resolver->arena);
}

static void add_paths(const Resolver *resolver, const SshTarget *target, const char *keyword,
                      Strings *paths)
{
    FOR_EACH (const char *, line, target->settings)
        if (value_in(*line, keyword))
            *ARRAY_PUSH(resolver->arena, *paths) =
                expand(resolver, target, value_in(*line, keyword), true);
}

/* `ssh -G` prints these paths on one line without quotes. So a space ends a path only if another
 * path starts after it. */
static void add_listed_paths(const Resolver *resolver, const char *list, Strings *paths)
{
    while (list) {
        const char *end = strchr(list, ' ');
        while (end && end[1] != '/' && end[1] != '~')
            end = strchr(end + 1, ' ');
        bool at_home = str_starts(list, "~/");
        int length = (int)(end ? (size_t)(end - list) : strlen(list));
        *ARRAY_PUSH(resolver->arena, *paths) =
            arena_printf(resolver->arena, "%s%.*s", at_home ? resolver->home : "", length - at_home,
                         list + at_home);
        list = end ? end + 1 : NULL;
    }
}

static const char *agent_socket(const SshTarget *target)
{
    const char *agent = target_setting(target, "identityagent");
    if (strings_contain(target->settings, "identityagent none"))
        return NULL;
    if (!agent || str_equal(agent, "SSH_AUTH_SOCK"))
        return getenv("SSH_AUTH_SOCK");
    return agent[0] == '$' ? getenv(agent + 1) : agent;
}

/* `ssh_key` and `known_hosts` replace the files of the broker's host, but add to those of a jump
 * host. */
static void find_files(const Resolver *resolver, SshTarget *target, bool is_jump)
{
    const BrokerConfig *config = resolver->config;
    if (config->ssh_key)
        *ARRAY_PUSH(resolver->arena, target->identity_files) = config->ssh_key;
    if (!config->ssh_key || is_jump)
        add_paths(resolver, target, "identityfile", &target->identity_files);
    if (config->known_hosts)
        *ARRAY_PUSH(resolver->arena, target->known_hosts) = config->known_hosts;
    if (!config->known_hosts || is_jump)
        add_listed_paths(resolver, target_setting(target, "userknownhostsfile"),
                         &target->known_hosts);
    add_listed_paths(resolver, target_setting(target, "globalknownhostsfile"),
                     &target->global_known_hosts);
    add_paths(resolver, target, "certificatefile", &target->certificate_files);
    target->overridden_key = config->ssh_key != NULL;
    target->overridden_known_hosts = config->known_hosts != NULL;
    target->identities_only =
        (config->ssh_key && !is_jump) || target_enables(target, "identitiesonly");
    target->revoked_keys = target_setting(target, "revokedhostkeys");
    target->agent = agent_socket(target);
}

static bool find_address(const Resolver *resolver, SshTarget *target)
{
    Number port = number_parse(target_setting(target, "port"), 10);
    target->host = target_setting(target, "hostname");
    target->user = target_setting(target, "user");
    if (!target->host || !target->user || !known(port))
        return FAIL(resolver->error, ERROR_FAILED,
                    "`ssh -G` gave no address for %s; check that `ssh` is OpenSSH", target->alias);
    target->port = (int)port;
    target->key_name = target_setting(target, "hostkeyalias");
    if (!target->key_name && port == SSH_PORT)
        target->key_name = target->host;
    if (!target->key_name)
        target->key_name = arena_printf(resolver->arena, "[%s]:%d", target->host, target->port);
    return true;
}

static SshTarget *resolve_one(const Resolver *resolver, const char *destination, bool is_jump)
{
    SshTarget *target = ARENA_NEW(resolver->arena, SshTarget);
    parse_destination(resolver, target, destination);
    if (!read_settings(resolver, target) || !find_address(resolver, target))
        return NULL;
    find_files(resolver, target, is_jump);
    target->proxy_command = expand(resolver, target, target_setting(target, "proxycommand"), false);
    return target;
}

/* Follows ProxyJump back from the broker's host. Only the first host of a ProxyJump list can
 * have a proxy of its own. */
static bool resolve_jumps(Resolver *resolver, SshTarget *target)
{
    for (const char *list; (list = target_setting(target, "proxyjump"));) {
        Strings hops = str_split(resolver->arena, expand(resolver, target, list, false), ",");
        for (size_t i = hops.count; i-- > 0;) {
            if (++resolver->jumps > MAX_JUMPS)
                return FAIL(resolver->error, ERROR_FAILED,
                            "more than %d jump hosts lead to %s; look for a loop in ProxyJump",
                            MAX_JUMPS, resolver->config->ssh);
            SshTarget *jump = resolve_one(resolver, hops.items[i], true);
            if (!jump)
                return false;
            target->proxy_command = NULL;
            target->jump = jump;
            target = jump;
        }
        if (!hops.count)
            break;
    }
    return true;
}

const SshTarget *target_resolve(Arena *arena, const BrokerConfig *config, Deadline deadline,
                                Error *error)
{
    Resolver resolver = {.arena = arena, .config = config, .deadline = deadline, .error = error};
    find_account(&resolver);
    SshTarget *target = resolve_one(&resolver, config->ssh, false);
    return target && resolve_jumps(&resolver, target) ? target : NULL;
}

/* `ssh local` leads somewhere only with a HostName, so settings for every host do not count. If
 * `ssh -G` fails, `localhost` is left to SSH, whose error says why; unless there is no ssh. */
bool target_is_alias(const BrokerConfig *config)
{
    Arena *arena = arena_new();
    Error error = {0};
    Resolver resolver = {arena, config, .deadline = deadline_in(ALIAS_TIMEOUT, NULL),
                         .error = &error};
    find_account(&resolver);
    const SshTarget *target = resolve_one(&resolver, config->ssh, false);
    bool is_alias = target && strcasecmp(target->host, config->ssh) != 0;
    if (!is_alias && strcasecmp(config->ssh, "localhost") == 0)
        is_alias = !target
                       ? !str_starts(error.text, "cannot run ")
                       : target->port != SSH_PORT || !str_equal(target->user, resolver.account) ||
                             target->proxy_command || target_setting(target, "proxyjump");
    arena_free(arena);
    return is_alias;
}

const char *quote_if_needed(Arena *arena, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,:/@=";
    if (*word && !word[strspn(word, plain)])
        return word;
    Buf quoted = {0};
    buf_add_shell_word(&quoted, word);
    return buf_finish(&quoted, arena);
}

const char *target_ssh_command(Arena *arena, const SshTarget *target)
{
    Buf command = {0};
    buf_add_text(&command, "ssh");
    FOR_EACH (const char *, word, target->arguments)
        if (!str_equal(*word, "--") || target->alias[0] == '-')
            buf_printf(&command, " %s", quote_if_needed(arena, *word));
    return buf_finish(&command, arena);
}
