/* The keys that a user could log in with, as far as can be told without a passphrase. */
#ifndef AMQTOP_LINK_LIBSSH2_IDENTITY_H
#define AMQTOP_LINK_LIBSSH2_IDENTITY_H

#include "probes/base/bytes.h"
#include "probes/link/target.h"

typedef struct {
    const char *file;     /* NULL for a key that the agent holds */
    ByteSpan public_key;  /* empty if it is hidden in the private one */
    bool locked;          /* it needs a passphrase */
    bool usable;          /* libssh2 can offer it */
    const char *obstacle; /* what ssh could use here and libssh2 may not, or NULL */
} SshIdentity;

typedef ARRAY(SshIdentity) SshIdentities;

/* In the order in which to try them. */
SshIdentities identities_find(Arena *arena, const SshTarget *target, Deadline deadline);

#endif
