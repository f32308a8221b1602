#include "probes/link/libssh2/handshake.h"

#include <string.h>

#include "probes/base/str.h"
#include "probes/link/libssh2/hostkey.h"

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
            return FAIL(error, ERROR_FAILED,
                        "set `ssh_client = openssh`: libssh2 has none of the %s in your ssh config",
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
    if (io->error.kind)
        *error = io->error;
    else if (failure == LIBSSH2_ERROR_KEX_FAILURE)
        error_set(error, ERROR_UNTRUSTED,
                  "set `ssh_client = openssh`: libssh2 shares no host key type, cipher or MAC "
                  "with %s",
                  target->alias);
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
    hostkey_explain(target, status, file, error);
    if (status == HOSTKEY_UNKNOWN &&
        (target_setting(target, "knownhostscommand") || target_enables(target, "verifyhostkeydns")))
        error_set(error, ERROR_UNTRUSTED,
                  "set `ssh_client = openssh`: libssh2 takes host keys only from files; %s",
                  error->text);
    return false;
}

bool handshake(SocketIo *io, Error *error)
{
    const SshLogin *login = io->login;
    KnownKeys keys;
    return hostkeys_load(login->arena, login->target, &keys, login->deadline, error) &&
           choose_algorithms(io, keys, error) && exchange_keys(io, error) &&
           verify_host(io, keys, error);
}
