#include "probes/link/libssh2/identity.h"

#include <fcntl.h>
#include <libssh2.h>
#include <string.h>
#include <unistd.h>

#include "probes/base/str.h"
#include "probes/link/libssh2/agent.h"

enum { KEY_FILE_LIMIT = 32 * 1024, RSA_SHA2_SINCE = 0x010b00 };

/* Leaves `text` empty if the file cannot be read. */
static void read_key_file(const char *path, char text[KEY_FILE_LIMIT])
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t length = fd < 0 ? 0 : read(fd, text, KEY_FILE_LIMIT - 1);
    text[length > 0 ? length : 0] = '\0';
    if (fd >= 0)
        close(fd);
}

static ByteSpan public_key_in(Arena *arena, const char *path)
{
    char text[KEY_FILE_LIMIT];
    read_key_file(path, text);
    Strings words = {0};
    if (!strstr(text, "PRIVATE KEY"))
        words = str_split(arena, text, " \r\n");
    explicit_bzero(text, sizeof text);
    return words.count >= 2 ? bytes_from_base64(arena, words.items[1]) : (ByteSpan){0};
}

static void check_rsa_support(SshIdentity *identity)
{
    if (!libssh2_version(RSA_SHA2_SINCE))
        identity->unsupported = "an RSA key"; /* still offered: an old server accepts SHA-1 */
}

static void mark_unusable(SshIdentity *identity, const char *unsupported)
{
    identity->usable = false;
    identity->unsupported = unsupported;
}

static void check_key_type(Arena *arena, SshIdentity *identity)
{
    ByteSpan key = identity->public_key;
    const char *type = bytes_take_text(&key, arena);
    if (str_equal(type, "ssh-rsa"))
        check_rsa_support(identity);
    else if (strstr(type, "-cert-"))
        mark_unusable(identity, "a certificate");
    else if (str_starts(type, "sk-"))
        mark_unusable(identity, "a security key");
}

/* OpenSSH's own format (PROTOCOL.key) starts with the cipher and the public key, in the clear. */
static void read_openssh_header(Arena *arena, char *body, SshIdentity *identity)
{
    body[strcspn(body, "-")] = '\0';
    ByteSpan whole = bytes_from_base64(arena, body), header = whole;
    bytes_take(&header, sizeof "openssh-key-v1");
    const char *cipher = bytes_take_text(&header, arena);
    bytes_take_string(&header); /* the key derivation, and its options */
    bytes_take_string(&header);
    bytes_take_u32(&header);
    identity->public_key = bytes_take_string(&header);
    identity->locked = !str_equal(cipher, "none");
    if (!header.data) {
        *identity = (SshIdentity){.file = identity->file};
        return;
    }
    /* The rest is the private key. The cast is safe, because the span is the arena's own copy. */
    explicit_bzero((void *)(uintptr_t)header.data, header.length); /* NOLINT(*-int-to-ptr) */
    if (strchr(cipher, '@'))
        mark_unusable(identity, "a key that is encrypted with AES-GCM or ChaCha20");
}

static SshIdentity identity_in(Arena *arena, const char *path)
{
    static const char openssh[] = "-----BEGIN OPENSSH PRIVATE KEY-----";
    char text[KEY_FILE_LIMIT];
    read_key_file(path, text);
    SshIdentity identity = {.file = path,
                            .usable = strstr(text, "PRIVATE KEY-----") != NULL,
                            .locked = strstr(text, "ENCRYPTED") != NULL};
    if (strstr(text, "BEGIN RSA PRIVATE KEY"))
        check_rsa_support(&identity);
    char *body = strstr(text, openssh);
    if (body)
        read_openssh_header(arena, body + strlen(openssh), &identity);
    explicit_bzero(text, sizeof text);
    if (!identity.public_key.length)
        identity.public_key = public_key_in(arena, arena_printf(arena, "%s.pub", path));
    if (!identity.public_key.length) /* the path of a public key selects that key in the agent */
        identity.public_key = public_key_in(arena, path);
    check_key_type(arena, &identity);
    return identity;
}

static bool contains_key(SshIdentities identities, ByteSpan key)
{
    FOR_EACH (const SshIdentity, identity, identities)
        if (bytes_equal(identity->public_key, key))
            return true;
    return false;
}

static bool has_certificate(Arena *arena, const SshTarget *target)
{
    FOR_EACH (const char *, file, target->identity_files)
        if (access(arena_printf(arena, "%s-cert.pub", *file), R_OK) == 0)
            return true;
    return target->certificate_files.count > 0;
}

/* Servers allow few attempts, so the likeliest keys go first: configured keys in the agent, the
 * agent's other keys, and then files. Keys that libssh2 may not support go after all of those. */
static SshIdentities in_order(Arena *arena, const SshIdentities groups[3])
{
    SshIdentities ordered = {0};
    for (int is_unsupported = 0; is_unsupported <= 1; is_unsupported++)
        for (size_t i = 0; i < 3; i++)
            FOR_EACH (const SshIdentity, identity, groups[i])
                if ((identity->unsupported != NULL) == is_unsupported &&
                    !contains_key(ordered, identity->public_key))
                    *ARRAY_PUSH(arena, ordered) = *identity;
    return ordered;
}

SshIdentities identities_find(Arena *arena, const SshTarget *target, Deadline deadline)
{
    SshIdentities named = {0}, others = {0}, files = {0};
    FOR_EACH (const char *, path, target->identity_files)
        *ARRAY_PUSH(arena, files) = identity_in(arena, *path);
    PublicKeys in_agent = agent_keys(arena, target->agent, deadline);
    FOR_EACH (const ByteSpan, key, in_agent) {
        SshIdentity identity = {.public_key = *key, .usable = true};
        check_key_type(arena, &identity);
        if (contains_key(files, *key))
            *ARRAY_PUSH(arena, named) = identity;
        else if (!target->identities_only)
            *ARRAY_PUSH(arena, others) = identity;
    }
    if (has_certificate(arena, target))
        mark_unusable(ARRAY_PUSH(arena, files), "a certificate");
    return in_order(arena, (SshIdentities[]){named, others, files});
}
