#include "probes/link/openssh/options.h"

#include <string.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"
#include "probes/link/libssh2/hostkey.h"

/* These come before the user's configuration, so they win. */
static const char *const FIXED_OPTIONS[] = {
    /* Verify every key, and write none. */
    "StrictHostKeyChecking=yes",
    "NoHostAuthenticationForLocalhost=no",
    "UpdateHostKeys=no",
    "CheckHostIP=no",
    /* Leave out what is meant for the user's own logins. */
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "Tunnel=no",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
    "RequestTTY=no",
    "StdinNull=no",
    /* Stay our child, and say why a connection was refused. */
    "ControlPersist=no",
    "ForkAfterAuthentication=no",
    "LogLevel=INFO",
};

static void add_option(Arena *arena, Strings *command, const char *option)
{
    *ARRAY_PUSH(arena, *command) = arena_printf(arena, "-o%s", option);
}

/* ssh expands % in paths and commands, and in a quoted path takes \ as an escape. */
static void add_escaped(Buf *option, const char *text, bool in_quotes)
{
    for (; *text; text++) {
        if (*text == '%')
            buf_add_text(option, "%");
        else if (in_quotes && strchr("\"\\", *text))
            buf_add_text(option, "\\");
        buf_add(option, text, 1);
    }
}

static void add_paths(Arena *arena, Strings *command, const char *keyword, Strings paths)
{
    Buf option = {0};
    buf_add_text(&option, keyword);
    FOR_EACH (const char *, path, paths) {
        buf_add_text(&option, " \"");
        add_escaped(&option, *path, true);
        buf_add_text(&option, "\"");
    }
    if (paths.count)
        add_option(arena, command, buf_text(&option));
    buf_free(&option);
}

static void add_proxy(Arena *arena, Strings *command, Strings proxy)
{
    Buf option = {0};
    buf_add_text(&option, "ProxyCommand");
    FOR_EACH (const char *, word, proxy) {
        buf_add_text(&option, " ");
        add_escaped(&option, typed_word(arena, *word), false);
    }
    add_option(arena, command, buf_finish(&option, arena));
}

/* `role` says what this ssh is for. `proxy`, if it has words, is how it reaches `target`. */
static Strings command_for(const SshLogin *login, const SshTarget *target,
                           const char *const role[3], Strings proxy)
{
    Arena *arena = login->arena;
    Strings command = {0};
    *ARRAY_PUSH(arena, command) = "ssh";
    for (size_t i = 0; i < 3; i++)
        *ARRAY_PUSH(arena, command) = role[i];
    for (size_t i = 0; i < COUNT_OF(FIXED_OPTIONS); i++)
        add_option(arena, &command, FIXED_OPTIONS[i]);
    if (!login->prompter->asker.ask)
        add_option(arena, &command, "BatchMode=yes");
    if (target->identities_only)
        add_option(arena, &command, "IdentitiesOnly=yes");
    FOR_EACH (const char *, file, target->identity_files)
        if (target->overridden_key)
            add_paths(arena, &command, "IdentityFile", (Strings){file, .count = 1});
    if (target->overridden_known_hosts)
        add_paths(arena, &command, "UserKnownHostsFile", target->known_hosts);
    if (proxy.count)
        add_proxy(arena, &command, proxy);
    FOR_EACH (const char *, word, target->naming)
        *ARRAY_PUSH(arena, command) = *word;
    return command;
}

/* ssh does not pass its options on to a ProxyJump, so each jump is spelled out, nearest first. */
Strings openssh_jump_command(const SshLogin *login)
{
    Strings command = {0};
    for (const SshTarget *reached = NULL; reached != login->target;) {
        const SshTarget *next = login->target;
        while (next->jump != reached)
            next = next->jump;
        const char *onward = arena_printf(login->arena, "-W[%s]:%d", next->host, next->port);
        if (reached)
            command = command_for(login, reached, (const char *[]){onward, "-S", "none"}, command);
        reached = next;
    }
    return command;
}

Strings openssh_master_command(const SshLogin *login, const char *control_path)
{
    return command_for(login, login->target, (const char *[]){"-MN", "-S", control_path},
                       openssh_jump_command(login));
}

/* Which host of the chain a line is about. ssh leaves the port out of some of them. */
static const SshTarget *host_in(Arena *arena, const SshTarget *target, const char *line)
{
    for (const SshTarget *hop = target; hop; hop = hop->jump)
        if (strstr(line, arena_printf(arena, " for %s ", hop->key_name)))
            return hop;
    for (const SshTarget *hop = target; hop; hop = hop->jump)
        if (strstr(line, arena_printf(arena, " for %s ", hop->host)))
            return hop;
    return target;
}

/* From "Offending ED25519 key in FILE:LINE". */
static const char *offending_file(Arena *arena, Strings lines)
{
    FOR_EACH (const char *, line, lines) {
        const char *file = str_starts(*line, "Offending ") ? strstr(*line, " in ") : NULL;
        const char *end = file ? strrchr(file, ':') : NULL;
        if (end)
            return arena_strndup(arena, file + 4, (size_t)(end - file) - 4);
    }
    return NULL;
}

static bool explain_host_key(Arena *arena, const SshTarget *target, Strings lines, Error *error)
{
    static const struct {
        const char *phrase;
        HostKeyStatus status;
    } phrases[] = {
        {" was revoked and you have requested strict", HOSTKEY_REVOKED},
        {" revoked by file ", HOSTKEY_REVOKED},
        {" has changed and you have requested strict", HOSTKEY_CHANGED},
        {" host key is known for ", HOSTKEY_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        FOR_EACH (const char *, line, lines) {
            if (!strstr(*line, phrases[i].phrase))
                continue;
            const char *list = strstr(*line, " by file ");
            hostkey_explain(host_in(arena, target, *line), phrases[i].status,
                            list ? list + strlen(" by file ") : offending_file(arena, lines),
                            error);
            return true;
        }
    return false;
}

static bool explain_refusal(Arena *arena, const SshTarget *target, Strings lines, Error *error)
{
    static const struct {
        const char *phrase;
        ErrorKind kind;
        const char *summary;
    } phrases[] = {
        {": Permission denied (", ERROR_LOGIN, "login refused"},
        {"Too many authentication failures", ERROR_LOGIN, "login refused; set `ssh_key`"},
        {"Host key verification failed", ERROR_UNTRUSTED, "the host key did not verify"},
        {"administratively prohibited", ERROR_FORBIDDEN, "the jump host does not allow forwarding"},
    };
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        FOR_EACH (const char *, line, lines)
            if (strstr(*line, phrases[i].phrase)) {
                error_set(error, phrases[i].kind, "%s (%s); make `%s` work%s", phrases[i].summary,
                          *line, target_ssh_command(arena, target),
                          phrases[i].kind == ERROR_LOGIN ? ", then start amqtop again" : "");
                return true;
            }
    return false;
}

/* The last line that says more than that the connection through a proxy has closed. */
static const char *last_word(Strings lines)
{
    static const char *const echoes[] = {"kex_exchange_identification", "by UNKNOWN port",
                                         "stdio forwarding failed"};
    for (size_t i = lines.count; i-- > 0;) {
        bool is_echo = false;
        for (size_t j = 0; j < COUNT_OF(echoes); j++)
            is_echo |= strstr(lines.items[i], echoes[j]) != NULL;
        if (!is_echo)
            return str_starts(lines.items[i], "ssh: ") ? lines.items[i] + 5 : lines.items[i];
    }
    return "the connection was closed";
}

void openssh_explain(const SshTarget *target, const char *said, Error *error)
{
    Arena *arena = arena_new();
    Strings lines = str_split(arena, said, "\r\n");
    if (!explain_host_key(arena, target, lines, error) &&
        !explain_refusal(arena, target, lines, error))
        error_set(error, ERROR_UNREACHABLE, "cannot reach %s: %s", target->alias, last_word(lines));
    arena_free(arena);
}
