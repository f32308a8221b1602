#include "probes/link/libssh2/auth.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "probes/base/str.h"
#include "probes/link/libssh2/agent.h"
#include "probes/link/libssh2/hostkey.h"
#include "probes/link/libssh2/identity.h"

/* The host */

/* The algorithms that `ssh` would offer and that libssh2 supports, in ssh's order. By default
 * libssh2 also offers broken algorithms, and 1.10 garbles a list that has an unknown name in it. */
static Strings shared_algorithms(const SocketIo *io, int method, const char *keyword)
{
    Arena *arena = io->login->arena;
    const char *setting = target_setting(io->login->target, keyword);
    Strings wanted = str_split(arena, setting ? setting : "", ","), supported = {0}, shared = {0};
    int count = libssh2_session_supported_algs(io->session, method, &supported.items);
    supported.count = count > 0 ? (size_t)count : 0;
    FOR_EACH (const char *, name, wanted)
        if (strings_contain(supported, *name) && !strstr(*name, "-cert-"))
            *ARRAY_PUSH(arena, shared) = *name;
    if (count > 0)
        libssh2_free(io->session, supported.items);
    return shared;
}

static bool has_known_key(KnownKeys keys, const char *algorithm)
{
    const char *type = str_starts(algorithm, "rsa-sha2-") ? "ssh-rsa" : algorithm;
    FOR_EACH (const KnownKey, known, keys)
        if (known->kind == KNOWN_KEY && str_equal(known->type, type))
            return true;
    return false;
}

/* A host has keys of several types, and only a type that is in known_hosts can be verified. */
static Strings known_keys_first(Arena *arena, Strings algorithms, KnownKeys keys)
{
    Strings ordered = {0};
    for (int is_known = 1; is_known >= 0; is_known--)
        FOR_EACH (const char *, name, algorithms)
            if (has_known_key(keys, *name) == is_known)
                *ARRAY_PUSH(arena, ordered) = *name;
    return ordered;
}

static bool choose_algorithms(const SocketIo *io, KnownKeys keys, Error *error)
{
    static const struct {
        int method;
        const char *keyword;
    } lists[] = {
        {LIBSSH2_METHOD_KEX, "kexalgorithms"}, {LIBSSH2_METHOD_HOSTKEY, "hostkeyalgorithms"},
        {LIBSSH2_METHOD_CRYPT_CS, "ciphers"},  {LIBSSH2_METHOD_CRYPT_SC, "ciphers"},
        {LIBSSH2_METHOD_MAC_CS, "macs"},       {LIBSSH2_METHOD_MAC_SC, "macs"},
    };
    Arena *arena = io->login->arena;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        Strings names = shared_algorithms(io, lists[i].method, lists[i].keyword);
        const char *list = str_join(arena, known_keys_first(arena, names, keys), ",");
        if (!names.count || libssh2_session_method_pref(io->session, lists[i].method, list))
            return login_needs_openssh(io->login, error, ERROR_FAILED,
                                       "libssh2 has none of the %s in your ssh config",
                                       lists[i].keyword);
    }
    return true;
}

static bool exchange_keys(SocketIo *io, Error *error)
{
    const SshTarget *target = io->login->target;
    int failure = libssh2_session_handshake(io->session, io->fd);
    if (!failure)
        return true;
    if (!io->error.kind && failure == LIBSSH2_ERROR_KEX_FAILURE)
        return login_needs_openssh(
            io->login, error, ERROR_UNTRUSTED,
            "libssh2 shares no key exchange, host key type, cipher or MAC with %s", target->alias);
    /* A server that shares no algorithm may hang up before libssh2 has compared the lists. */
    if (libssh2_session_banner_get(io->session) && io->error.kind != ERROR_CANCELLED &&
        deadline_left(io->login->deadline))
        io->login->needs_openssh = "the key exchange failed with libssh2";
    if (io->error.kind)
        *error = io->error;
    else
        error_set(error, ERROR_UNREACHABLE, "no SSH handshake with %s port %d: %s", target->host,
                  target->port, socket_io_last_error(io));
    return false;
}

static bool verify_host(const SocketIo *io, KnownKeys keys, Error *error)
{
    const SshTarget *target = io->login->target;
    ByteSpan key = {0};
    key.data = (const unsigned char *)libssh2_session_hostkey(io->session, &key.length, NULL);
    const char *file = NULL;
    HostKeyStatus status = hostkey_check(keys, key, &file);
    if (status == HOSTKEY_TRUSTED)
        return true;
    if (status == HOSTKEY_NEEDS_OPENSSH)
        return login_needs_openssh(
            io->login, error, ERROR_UNTRUSTED,
            "libssh2 cannot verify %s by the RSA key or the @cert-authority in %s",
            target->key_name, file);
    hostkey_explain(target, status, file, error);
    if (status == HOSTKEY_UNKNOWN &&
        (target_setting(target, "knownhostscommand") ||
         target_enables(target, "verifyhostkeydns") || target_enables(target, "gssapikeyexchange")))
        login_needs_openssh(io->login, error, ERROR_UNTRUSTED,
                            "libssh2 takes host keys only from files");
    return false;
}

bool authenticate_host(SocketIo *io, Error *error)
{
    KnownKeys keys;
    return hostkeys_load(io->login, &keys, error) && choose_algorithms(io, keys, error) &&
           exchange_keys(io, error) && verify_host(io, keys, error);
}

/* The user */

enum { TRIES = 3 };

typedef struct {
    SocketIo *io;
    SshLogin *login;
    const SshTarget *target;
    Strings methods; /* that the server accepts */
    const SshIdentity *identity;
    bool key_accepted;       /* the server would accept `identity` */
    const char *unsupported; /* as in SshIdentity */
    const char *locked_file; /* an acceptable key file whose passphrase was not given */
    int keys_offered;
    int questions; /* that were answered */
    bool has_asked;
} Auth;

static bool should_continue(const Auth *auth)
{
    return !libssh2_userauth_authenticated(auth->io->session) && !auth->io->error.kind;
}

static void list_methods(Auth *auth)
{
    const char *user = auth->target->user;
    const char *list = libssh2_userauth_list(auth->io->session, user, (unsigned)strlen(user));
    auth->methods = str_split(auth->login->arena, list ? list : "", ",");
}

static bool may_use(const Auth *auth, const char *method, const char *keyword)
{
    const char *preferred = target_setting(auth->target, "preferredauthentications");
    return should_continue(auth) && strings_contain(auth->methods, method) &&
           target_enables(auth->target, keyword) && (!preferred || strstr(preferred, method));
}

/* libssh2 calls this once the server has said that it would accept the key. */
static LIBSSH2_USERAUTH_PUBLICKEY_SIGN_FUNC(sign)
{
    (void)session;
    Auth *auth = *abstract;
    auth->key_accepted = true;
    if (auth->identity->file)
        return -1;
    ByteSpan signature =
        agent_sign(auth->login->arena, auth->target->agent, auth->identity->public_key,
                   (ByteSpan){data, data_len}, auth->login->deadline);
    if (!signature.length)
        return -1;
    *sig = memcpy(xcalloc(signature.length, 1), signature.data, signature.length);
    *sig_len = signature.length;
    return 0;
}

/* Logs in with a key in the agent. For a key file, this only finds out whether the server would
 * accept the key, so that the operator is not asked for a useless passphrase. */
static int offer_public_key(Auth *auth)
{
    ByteSpan key = auth->identity->public_key;
    void *context = auth;
    auth->key_accepted = false;
    return libssh2_userauth_publickey(auth->io->session, auth->target->user, key.data, key.length,
                                      sign, &context);
}

static int offer_file(const Auth *auth, const char *passphrase)
{
    const char *user = auth->target->user;
    return libssh2_userauth_publickey_fromfile_ex(auth->io->session, user, (unsigned)strlen(user),
                                                  NULL, auth->identity->file, passphrase);
}

static int offer_locked_file(Auth *auth)
{
    if (auth->identity->public_key.length) {
        int outcome = offer_public_key(auth);
        if (!auth->key_accepted)
            return outcome;
    }
    LoginQuestion question = {.text =
                                  passphrase_question(auth->login->arena, auth->identity->file)};
    int outcome = LIBSSH2_ERROR_FILE;
    char *passphrase = NULL;
    for (int i = 0; i < TRIES && outcome == LIBSSH2_ERROR_FILE &&
                    (passphrase = ssh_login_ask(auth->login, question));
         i++) {
        outcome = offer_file(auth, passphrase);
        secret_free(passphrase);
    }
    if (outcome == LIBSSH2_ERROR_FILE)
        auth->locked_file = auth->identity->file;
    return outcome;
}

static void offer(Auth *auth, const SshIdentity *identity)
{
    auth->identity = identity;
    auth->keys_offered++;
    int outcome = !identity->file    ? offer_public_key(auth)
                  : identity->locked ? offer_locked_file(auth)
                                     : offer_file(auth, "");
    if (outcome == LIBSSH2_ERROR_FILE && !identity->locked)
        auth->unsupported = identity->file;
    /* libssh2 gives this error also for a key that passed the first of two required methods. */
    if (outcome == LIBSSH2_ERROR_PUBLICKEY_UNVERIFIED && should_continue(auth))
        list_methods(auth);
}

static void try_keys(Auth *auth)
{
    SshIdentities all = identities_find(auth->login->arena, auth->target, auth->login->deadline);
    FOR_EACH (const SshIdentity, identity, all) {
        if (!may_use(auth, "publickey", "pubkeyauthentication"))
            return;
        if (identity->unsupported)
            auth->unsupported = identity->unsupported;
        if (identity->usable)
            offer(auth, identity);
    }
}

/* If there is no answer, this marks the connection as broken, so that libssh2 cannot send an
 * empty password. */
static char *ask(Auth *auth, const char *text, bool echo)
{
    LoginQuestion question = {.text = text, .echo = echo};
    if (auth->unsupported)
        question.preface = arena_printf(
            auth->login->arena, "(To use %s, set `ssh_client = openssh`.) ", auth->unsupported);
    char *answer = ssh_login_ask(auth->login, question);
    auth->has_asked = true;
    if (answer)
        auth->questions++;
    else
        error_set(&auth->io->error, ERROR_LOGIN, "%s", "");
    return answer;
}

static LIBSSH2_USERAUTH_KBDINT_RESPONSE_FUNC(on_interactive_prompts)
{
    (void)name, (void)name_len, (void)instruction, (void)instruction_len;
    Auth *auth = ((SocketIo *)*abstract)->auth;
    for (int i = 0; i < num_prompts && should_continue(auth); i++) {
        /* The prefix keeps a server from passing off its prompt as one of amqtop's. */
        const char *text = arena_printf(auth->login->arena, "(%s@%s) %.*s", auth->target->user,
                                        auth->target->alias, (int)prompts[i].length,
                                        prompts[i].text ? (const char *)prompts[i].text : "");
        responses[i].text = ask(auth, text, prompts[i].echo);
        responses[i].length = responses[i].text ? (unsigned)strlen(responses[i].text) : 0;
    }
}

static void try_keyboard_interactive(Auth *auth)
{
    const char *user = auth->target->user;
    auth->io->auth = auth;
    for (int i = 0; i < TRIES && (i == 0 || auth->questions) &&
                    may_use(auth, "keyboard-interactive", "kbdinteractiveauthentication");
         i++)
        libssh2_userauth_keyboard_interactive_ex(auth->io->session, user, (unsigned)strlen(user),
                                                 on_interactive_prompts);
    auth->io->auth = NULL;
}

static void try_password(Auth *auth)
{
    const char *user = auth->target->user;
    const char *text =
        arena_printf(auth->login->arena, "%s@%s's password: ", user, auth->target->alias);
    for (int i = 0; i < TRIES && may_use(auth, "password", "passwordauthentication"); i++) {
        char *password = ask(auth, text, false);
        if (password)
            libssh2_userauth_password_ex(auth->io->session, user, (unsigned)strlen(user), password,
                                         (unsigned)strlen(password), NULL);
        secret_free(password);
    }
}

/* Names a way to log in that `ssh` would try and libssh2 cannot; or gives NULL. */
static const char *unsupported_method(const Auth *auth)
{
    if (may_use(auth, "gssapi-with-mic", "gssapiauthentication"))
        return "Kerberos";
    if (may_use(auth, "hostbased", "hostbasedauthentication"))
        return "host-based authentication";
    if (may_use(auth, "publickey", "pkcs11provider"))
        return "a PKCS#11 token";
    FOR_EACH (const char *, file, auth->target->identity_files)
        if (strchr(*file, '%') && access(*file, F_OK) != 0)
            return *file; /* it has a token that only `ssh` can expand */
    return NULL;
}

static const char *likely_cause(const Auth *auth)
{
    Arena *arena = auth->login->arena;
    const SshTarget *target = auth->target;
    if (auth->locked_file)
        return arena_printf(arena, "%s needs its passphrase; give it, or use `ssh-add`",
                            auth->locked_file);
    if (auth->questions)
        return "the password was not accepted";
    if (target->overridden_key && access(target->identity_files.items[0], R_OK) != 0)
        return arena_printf(arena, "cannot read `ssh_key` %s: %s", target->identity_files.items[0],
                            strerror(errno));
    if (auth->io->error.kind)
        return "the host asks for a password, and none was given; use a key, or run amqtop at a "
               "terminal";
    return auth->keys_offered ? "the host accepts none of your keys; set `ssh_key`"
                              : "you have no key for the host; set `ssh_key`, or use `ssh-add`";
}

static void explain_refusal(const Auth *auth, Error *error)
{
    SshLogin *login = auth->login;
    const SshTarget *target = auth->target;
    const Error *broken = &auth->io->error;
    if (auth->unsupported && !auth->questions && broken->kind != ERROR_CANCELLED) {
        login_needs_openssh(login, error, ERROR_LOGIN, "libssh2 cannot log in to %s@%s with %s",
                            target->user, target->alias, auth->unsupported);
        if (!auth->locked_file)
            return;
    }
    if (broken->text[0])
        *error = *broken;
    else
        error_set(error, ERROR_LOGIN, "login refused for %s@%s: %s", target->user, target->alias,
                  likely_cause(auth));
    if (error->kind != ERROR_LOGIN)
        return;
    if (login->config->ssh_client == SSH_CLIENT_LIBSSH2)
        error_set(error, ERROR_LOGIN, "%s. If `%s` works, remove `ssh_client`", error->text,
                  target_ssh_command(login->arena, target));
    bool has_prompted = auth->questions || (auth->has_asked && login->prompter->asker.ask);
    if (!has_prompted && !auth->locked_file)
        login->needs_openssh = "the host accepts no key that libssh2 can offer";
    login->is_guess = true;
}

bool authenticate_user(SocketIo *io, Error *error)
{
    Auth auth = {.io = io, .login = io->login, .target = io->login->target};
    list_methods(&auth);
    try_keys(&auth);
    if (!auth.unsupported)
        auth.unsupported = unsupported_method(&auth);
    /* `ssh` may need no password. If it does need one, it asks for it. */
    if (!auth.unsupported || auth.login->config->ssh_client == SSH_CLIENT_LIBSSH2) {
        try_keyboard_interactive(&auth);
        if (!auth.questions) /* a password prompt would only get the same answer */
            try_password(&auth);
    }
    if (libssh2_userauth_authenticated(io->session))
        return true;
    explain_refusal(&auth, error);
    return false;
}
