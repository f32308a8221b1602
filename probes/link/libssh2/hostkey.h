/* Checks a host key against known_hosts. libssh2's own check ignores revocations and wildcards. */
#ifndef AMQTOP_LINK_LIBSSH2_HOSTKEY_H
#define AMQTOP_LINK_LIBSSH2_HOSTKEY_H

#include "probes/base/bytes.h"
#include "probes/link/login.h"

typedef enum {
    HOSTKEY_TRUSTED,
    HOSTKEY_UNKNOWN,
    HOSTKEY_CHANGED,
    HOSTKEY_REVOKED,
    HOSTKEY_NEEDS_OPENSSH, /* the entry is a CA, or a key that libssh2 cannot use */
} HostKeyStatus;

typedef struct {
    const char *type;
    ByteSpan key;
    const char *file;
    enum { KNOWN_KEY, KNOWN_REVOKED, KNOWN_AUTHORITY } kind;
    bool any_port; /* listed without a port, so it may belong to another server */
} KnownKey;

typedef ARRAY(KnownKey) KnownKeys;

/* Loads every entry for the target from its known_hosts files and RevokedHostKeys. */
bool hostkeys_load(SshLogin *login, KnownKeys *keys, Error *error);

/* Sets `*file` to the file of the deciding entry, or to NULL. */
HostKeyStatus hostkey_check(KnownKeys keys, ByteSpan key, const char **file);

/* For an unknown, changed or revoked key: sets ERROR_UNTRUSTED, with advice on the fix.
 * `file` may be NULL. */
void hostkey_explain(const SshTarget *target, HostKeyStatus status, const char *file, Error *error);

#endif
