#include "probes/link/openssh/options.h"

#include <string.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"
#include "probes/link/libssh2/hostkey.h"

/* These options come before the user's ssh_config, so they take precedence. */
static const char *const FIXED_OPTIONS[] = {
    /* Verify every host key, and store none. */
    "StrictHostKeyChecking=yes",
    "NoHostAuthenticationForLocalhost=no",
    "UpdateHostKeys=no",
    "CheckHostIP=no",
    /* Turn off what is meant for the user's interactive logins. */
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "Tunnel=no",
    "PermitLocalCommand=no",
    "RequestTTY=no",
    /* Stay in the foreground, and log why a connection was refused. */
    "ControlPersist=no",
    "LogLevel=INFO",
};

/* An older ssh refuses these, so each is given only if `ssh -G` has printed its keyword. */
static const char *const NEWER_OPTIONS[][2] = {
    {"remotecommand", "RemoteCommand=none"},
    {"stdinnull", "StdinNull=no"},
    {"forkafterauthentication", "ForkAfterAuthentication=no"},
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
        add_escaped(&option, quote_if_needed(arena, *word), false);
    }
    add_option(arena, command, buf_finish(&option, arena));
}

/* `mode` is the three arguments that make this `ssh` a master or a jump. `proxy` is the command
 * that reaches `target`, or is empty. */
static Strings command_for(const SshLogin *login, const SshTarget *target,
                           const char *const mode[3], Strings proxy)
{
    Arena *arena = login->arena;
    Strings command = {0};
    *ARRAY_PUSH(arena, command) = "ssh";
    for (size_t i = 0; i < 3; i++)
        *ARRAY_PUSH(arena, command) = mode[i];
    for (size_t i = 0; i < COUNT_OF(FIXED_OPTIONS); i++)
        add_option(arena, &command, FIXED_OPTIONS[i]);
    for (size_t i = 0; i < COUNT_OF(NEWER_OPTIONS); i++)
        if (target_setting(target, NEWER_OPTIONS[i][0]))
            add_option(arena, &command, NEWER_OPTIONS[i][1]);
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
    FOR_EACH (const char *, word, target->arguments)
        *ARRAY_PUSH(arena, command) = *word;
    return command;
}

/* ssh does not pass its options on to a ProxyJump. So each jump becomes an explicit `ssh -W`,
 * nested as the ProxyCommand of the next, starting with the nearest host. */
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

/* LogVerbose makes the master print OPENSSH_PACKET_TRACE. Without it, a slow login could not be
 * told from a host that does not answer. An ssh before 8.5 does not have that option. */
Strings openssh_master_command(const SshLogin *login, const char *control_path)
{
    bool can_trace = false;
    FOR_EACH (const char *, line, login->target->settings)
        can_trace |= str_starts(*line, "logverbose ");
    const char *mode[] = {"-MN", arena_printf(login->arena, "-S%s", control_path),
                          can_trace ? "-oLogVerbose=packet.c:ssh_packet_read_poll2():*" : "-T"};
    return command_for(login, login->target, mode, openssh_jump_command(login));
}

/* Finds the host of the jump chain that a line is about. Some of ssh's messages omit the port. */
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
                error_set(error, phrases[i].kind, "%s (%s); make `%s` work", phrases[i].summary,
                          *line, target_ssh_command(arena, target));
                return true;
            }
    return false;
}

/* The last line that gives a cause. That a proxy's connection closed is only a consequence. */
static const char *last_cause(Strings lines)
{
    static const char *const NOISE[] = {"kex_exchange_identification", "by UNKNOWN port",
                                        "stdio forwarding failed", OPENSSH_PACKET_TRACE};
    for (size_t i = lines.count; i-- > 0;) {
        bool is_noise = false;
        for (size_t j = 0; j < COUNT_OF(NOISE); j++)
            is_noise |= strstr(lines.items[i], NOISE[j]) != NULL;
        if (!is_noise)
            return str_starts(lines.items[i], "ssh: ") ? lines.items[i] + 5 : lines.items[i];
    }
    return "the connection was closed";
}

void openssh_explain(const SshTarget *target, const char *stderr_text, Error *error)
{
    Arena *arena = arena_new();
    Strings lines = str_split(arena, stderr_text, "\r\n");
    if (!explain_host_key(arena, target, lines, error) &&
        !explain_refusal(arena, target, lines, error))
        error_set(error, ERROR_UNREACHABLE, "cannot reach %s: %s", target->alias,
                  last_cause(lines));
    arena_free(arena);
}
