/* Finds the user's SSH keys, and reads what can be known about them without a passphrase. */
#ifndef AMQTOP_LINK_LIBSSH2_IDENTITY_H
#define AMQTOP_LINK_LIBSSH2_IDENTITY_H

#include "probes/base/bytes.h"
#include "probes/link/target.h"

typedef struct {
    const char *file;        /* NULL for a key in the agent */
    ByteSpan public_key;     /* empty if it is only inside an encrypted file */
    bool locked;             /* the file needs a passphrase */
    bool usable;             /* libssh2 can offer the key */
    const char *unsupported; /* names a kind of key that may need OpenSSH; or NULL */
} SshIdentity;

typedef ARRAY(SshIdentity) SshIdentities;

/* Gives the keys in the order in which to try them. */
SshIdentities identities_find(Arena *arena, const SshTarget *target, Deadline deadline);

#endif
