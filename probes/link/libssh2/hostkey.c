#include "probes/link/libssh2/hostkey.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes/base/child.h"
#include "probes/base/str.h"

enum { MATCHES_LIMIT = 4 * 1024 * 1024 };

typedef struct {
    Arena *arena;
    SshLogin *login;
    KnownKeys *keys;
    Error *error;
} Search;

/* A line is `[@MARKER] HOSTS TYPE KEY [COMMENT]`. */
static void add_line(const Search *search, const char *line, KnownKey known)
{
    Strings words = str_split(search->arena, line, " \t\r");
    size_t type_at = words.count && words.items[0][0] == '@' ? 2 : 1;
    if (words.count < type_at + 2 || words.items[0][0] == '#')
        return;
    if (type_at == 2)
        known.kind = str_equal(words.items[0], "@revoked") ? KNOWN_REVOKED : KNOWN_AUTHORITY;
    known.type = words.items[type_at];
    known.key = bytes_from_base64(search->arena, words.items[type_at + 1]);
    *ARRAY_PUSH(search->arena, *search->keys) = known;
}

/* ssh-keygen does the matching: hashed names, wildcards and negations. */
static bool search_file(const Search *search, const char *name, KnownKey origin)
{
    /* `ssh -G` lists the files without quotes, so a name with a space may really be two. */
    if (access(origin.file, R_OK) != 0)
        return !strchr(origin.file, ' ') || search->login->config->ssh_client != SSH_CLIENT_AUTO ||
               search->login->target->overridden_known_hosts ||
               login_needs_openssh(search->login, search->error, ERROR_UNTRUSTED,
                                   "only ssh can tell which files \"%s\" names", origin.file);
    const char *command[] = {"ssh-keygen", "-F", name, "-f", origin.file};
    ChildResult result;
    bool ran = child_run((Strings){command, .count = COUNT_OF(command)}, MATCHES_LIMIT, &result,
                         search->login->deadline, search->error);
    if (ran && result.status > 1)
        ran = FAIL(search->error, ERROR_UNTRUSTED, "cannot read the host keys in %s: %s",
                   origin.file, buf_text(&result.errors));
    Strings lines = str_split(search->arena, buf_text(&result.output), "\n");
    FOR_EACH (const char *, line, lines)
        add_line(search, *line, origin);
    child_result_free(&result);
    return ran;
}

static bool search_files(const Search *search, const SshTarget *target, const char *name)
{
    const Strings lists[] = {target->known_hosts, target->global_known_hosts};
    bool any_port = name != target->key_name;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        FOR_EACH (const char *, file, lists[i])
            if (!search_file(search, name, (KnownKey){.file = *file, .any_port = any_port}))
                return false;
    return true;
}

/* RevokedHostKeys: `TYPE KEY` on each line, or a binary list that only OpenSSH reads. */
static bool load_revoked(const Search *search, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL(search->error, ERROR_UNTRUSTED,
                    "cannot read RevokedHostKeys %s: %s; no host is trusted without it", path,
                    strerror(errno));
    char *line = NULL;
    bool binary = false;
    for (size_t size = 0; !binary && getline(&line, &size, file) > 0;) {
        binary = str_starts(line, "SSHKRL");
        add_line(search, arena_printf(search->arena, "@revoked * %s", line),
                 (KnownKey){.file = path});
    }
    free(line);
    fclose(file);
    return !binary || login_needs_openssh(search->login, search->error, ERROR_UNTRUSTED,
                                          "libssh2 cannot read the revocation list %s", path);
}

static bool has_plain_key(KnownKeys keys)
{
    FOR_EACH (const KnownKey, known, keys)
        if (known->kind == KNOWN_KEY)
            return true;
    return false;
}

bool hostkeys_load(SshLogin *login, KnownKeys *keys, Error *error)
{
    const SshTarget *target = login->target;
    *keys = (KnownKeys){0};
    Search search = {login->arena, login, keys, error};
    if (!search_files(&search, target, target->key_name))
        return false;
    /* As in ssh, the bare host name counts only if there is no key for [HOST]:PORT. */
    bool has_port = target->key_name != target->host && !target_setting(target, "hostkeyalias");
    if (has_port && !has_plain_key(*keys) && !search_files(&search, target, target->host))
        return false;
    return !target->revoked_keys || load_revoked(&search, target->revoked_keys);
}

static bool has_type(ByteSpan key, const char *type)
{
    return bytes_equal(bytes_take_string(&key), bytes_of_text(type));
}

/* What one entry says about a key. The entry with the highest rank decides. */
typedef struct {
    int rank;
    HostKeyStatus status;
} Match;

static Match match_entry(const KnownKey *known, ByteSpan key)
{
    static const Match none = {0, HOSTKEY_UNKNOWN};
    bool same = bytes_equal(known->key, key);
    if (known->kind == KNOWN_REVOKED)
        return same ? (Match){5, HOSTKEY_REVOKED} : none;
    if (known->kind == KNOWN_AUTHORITY)
        return (Match){2, HOSTKEY_NEEDS_OPENSSH};
    if (same)
        return (Match){4, HOSTKEY_TRUSTED};
    if (known->any_port)
        return none;
    if (has_type(key, known->type))
        return (Match){3, HOSTKEY_CHANGED};
    return str_equal(known->type, "ssh-rsa") ? (Match){2, HOSTKEY_NEEDS_OPENSSH}
                                             : (Match){1, HOSTKEY_CHANGED};
}

HostKeyStatus hostkey_check(KnownKeys keys, ByteSpan key, const char **file)
{
    Match best = {0, HOSTKEY_UNKNOWN};
    *file = NULL;
    FOR_EACH (const KnownKey, known, keys) {
        Match match = match_entry(known, key);
        if (match.rank > best.rank) {
            best = match;
            *file = known->file;
        }
    }
    return best.status;
}

static void explain_unknown(Arena *arena, const SshTarget *target, Error *error)
{
    const char *file = target->known_hosts.count ? target->known_hosts.items[0] : "/dev/null";
    if (str_equal(file, "/dev/null")) {
        error_set(error, ERROR_UNTRUSTED,
                  "unknown host key for %s: your ssh config keeps no host keys; set `known_hosts` "
                  "to a file that has it",
                  target->key_name);
        return;
    }
    const char *option = quote_if_needed(arena, arena_printf(arena, "UserKnownHostsFile=%s", file));
    error_set(error, ERROR_UNTRUSTED,
              "unknown host key for %s: check and accept it with `%s%s` (it is not in %s)",
              target->key_name, target_ssh_command(arena, target),
              target->overridden_known_hosts ? arena_printf(arena, " -o %s", option) : "", file);
}

void hostkey_explain(const SshTarget *target, HostKeyStatus status, const char *file, Error *error)
{
    Arena *arena = arena_new();
    const char *name = target->key_name;
    if (!file)
        file = "known_hosts";
    if (status == HOSTKEY_REVOKED)
        error_set(error, ERROR_UNTRUSTED,
                  "revoked host key for %s: the host needs a new key; ask its administrator (%s)",
                  name, file);
    else if (status == HOSTKEY_CHANGED)
        error_set(error, ERROR_UNTRUSTED,
                  "changed host key for %s: it may be an impostor; if the change is expected, run "
                  "`ssh-keygen -R %s -f %s` and add the new key",
                  name, quote_if_needed(arena, name), quote_if_needed(arena, file));
    else
        explain_unknown(arena, target, error);
    arena_free(arena);
}
