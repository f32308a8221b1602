/* The keys that a user could log in with, as far as can be told without a passphrase. */
#ifndef AMQTOP_LINK_IDENTITY_H
#define AMQTOP_LINK_IDENTITY_H

#include "probes/link/target.h"
#include "probes/link/wire.h"

typedef struct {
    const char *file;     /* NULL for a key that the agent holds */
    Wire public_key;      /* empty if it is hidden in the private one */
    bool locked;          /* it needs a passphrase */
    bool usable;          /* libssh2 can offer it */
    const char *obstacle; /* what ssh could use here and libssh2 may not, or NULL */
} Identity;

typedef ARRAY(Identity) Identities;

/* In the order in which to try them. */
Identities identities_find(Arena *arena, const Target *target, Deadline deadline);

#endif
