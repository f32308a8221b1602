/* Whether a host's key is the one on file. libssh2's own check misses revocations and wildcards. */
#ifndef AMQTOP_LINK_LIBSSH2_HOSTKEY_H
#define AMQTOP_LINK_LIBSSH2_HOSTKEY_H

#include "probes/base/bytes.h"
#include "probes/link/target.h"

typedef enum {
    HOSTKEY_TRUSTED,
    HOSTKEY_UNKNOWN,
    HOSTKEY_CHANGED,
    HOSTKEY_REVOKED,
    HOSTKEY_NEEDS_OPENSSH, /* what is on file is an authority, or a key that libssh2 cannot use */
} HostKeyStatus;

typedef struct {
    const char *type;
    ByteSpan key;
    const char *file;
    enum { KNOWN_KEY, KNOWN_REVOKED, KNOWN_AUTHORITY } kind;
    bool any_port; /* filed without the port, so it may be another server's */
} KnownKey;

typedef ARRAY(KnownKey) KnownKeys;

/* All that the target's files say about it. Never writes to them. */
bool hostkeys_load(Arena *arena, const SshTarget *target, KnownKeys *keys, Deadline deadline,
                   Error *error);

/* `*file` becomes the file that decided it, or NULL. */
HostKeyStatus hostkey_check(KnownKeys keys, ByteSpan key, const char **file);

/* Sets ERROR_UNTRUSTED, with the mend. `file` may be NULL. */
void hostkey_explain(const SshTarget *target, HostKeyStatus status, const char *file, Error *error);

#endif
