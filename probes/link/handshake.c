#include "probes/link/handshake.h"

#include <string.h>

#include "probes/base/str.h"
#include "probes/link/hostkey.h"

/* What `ssh` would offer, in its order, as far as libssh2 has it. Left to itself libssh2 also
 * offers broken algorithms; and given a name that it lacks, 1.10 garbles the list. */
static Strings shared_algorithms(const Carrier *carrier, int method, const char *keyword)
{
    Arena *arena = carrier->login->arena;
    const char *setting = target_setting(carrier->login->target, keyword);
    Strings wanted = str_split(arena, setting ? setting : "", ","), supported = {0}, shared = {0};
    int count = libssh2_session_supported_algs(carrier->session, method, &supported.items);
    supported.count = count > 0 ? (size_t)count : 0;
    FOR_EACH (const char *, name, wanted)
        if (strings_contain(supported, *name) && !strstr(*name, "-cert-"))
            *ARRAY_PUSH(arena, shared) = *name;
    if (count > 0)
        libssh2_free(carrier->session, supported.items);
    return shared;
}

static bool is_on_file(KnownKeys keys, const char *algorithm)
{
    const char *type = str_starts(algorithm, "rsa-sha2-") ? "ssh-rsa" : algorithm;
    FOR_EACH (const KnownKey, known, keys)
        if (known->kind == KNOWN_KEY && str_equal(known->type, type))
            return true;
    return false;
}

/* A host has several keys, and only one that is on file can be verified. */
static Strings on_file_first(Arena *arena, Strings algorithms, KnownKeys keys)
{
    Strings ordered = {0};
    for (int on_file = 1; on_file >= 0; on_file--)
        FOR_EACH (const char *, name, algorithms)
            if (is_on_file(keys, *name) == on_file)
                *ARRAY_PUSH(arena, ordered) = *name;
    return ordered;
}

static bool choose_algorithms(const Carrier *carrier, KnownKeys keys, Error *error)
{
    static const struct {
        int method;
        const char *keyword;
    } lists[] = {
        {LIBSSH2_METHOD_KEX, "kexalgorithms"}, {LIBSSH2_METHOD_HOSTKEY, "hostkeyalgorithms"},
        {LIBSSH2_METHOD_CRYPT_CS, "ciphers"},  {LIBSSH2_METHOD_CRYPT_SC, "ciphers"},
        {LIBSSH2_METHOD_MAC_CS, "macs"},       {LIBSSH2_METHOD_MAC_SC, "macs"},
    };
    Arena *arena = carrier->login->arena;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        Strings names = shared_algorithms(carrier, lists[i].method, lists[i].keyword);
        const char *list = str_join(arena, on_file_first(arena, names, keys), ",");
        if (!names.count || libssh2_session_method_pref(carrier->session, lists[i].method, list))
            return FAIL(error, ERROR_FAILED,
                        "set `ssh_client = openssh`: libssh2 has none of the %s in your ssh config",
                        lists[i].keyword);
    }
    return true;
}

static bool exchange_keys(Carrier *carrier, Error *error)
{
    const Target *target = carrier->login->target;
    int failure = libssh2_session_handshake(carrier->session, carrier->fd);
    if (!failure)
        return true;
    if (carrier->error.kind)
        *error = carrier->error;
    else if (failure == LIBSSH2_ERROR_KEX_FAILURE)
        error_set(error, ERROR_UNTRUSTED,
                  "set `ssh_client = openssh`: libssh2 shares no host key type, cipher or MAC "
                  "with %s",
                  target->alias);
    else
        error_set(error, ERROR_UNREACHABLE, "no SSH handshake with %s port %d: %s", target->host,
                  target->port, carrier_failure(carrier));
    return false;
}

static bool verify_host(const Carrier *carrier, KnownKeys keys, Error *error)
{
    const Target *target = carrier->login->target;
    Wire key = {0};
    key.data = (const unsigned char *)libssh2_session_hostkey(carrier->session, &key.length, NULL);
    const char *file = NULL;
    HostKeyStanding standing = hostkey_judge(keys, key, &file);
    if (standing == HOSTKEY_TRUSTED)
        return true;
    hostkey_explain(target, standing, file, error);
    if (standing == HOSTKEY_UNKNOWN &&
        (target_setting(target, "knownhostscommand") || target_enables(target, "verifyhostkeydns")))
        error_set(error, ERROR_UNTRUSTED,
                  "set `ssh_client = openssh`: libssh2 takes host keys only from files; %s",
                  error->text);
    return false;
}

bool handshake(Carrier *carrier, Error *error)
{
    const Login *login = carrier->login;
    KnownKeys keys;
    return hostkeys_load(login->arena, login->target, &keys, login->deadline, error) &&
           choose_algorithms(carrier, keys, error) && exchange_keys(carrier, error) &&
           verify_host(carrier, keys, error);
}
