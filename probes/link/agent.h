/* The user's ssh-agent. libssh2's own client has no deadline, and a forwarded agent can hang. */
#ifndef AMQTOP_LINK_AGENT_H
#define AMQTOP_LINK_AGENT_H

#include "probes/link/wire.h"

typedef ARRAY(Wire) PublicKeys;

/* None if `socket_path` is NULL or the agent does not answer. */
PublicKeys agent_keys(Arena *arena, const char *socket_path, Deadline deadline);

/* Signs a login request. Gives the signature without its algorithm's name, or nothing. */
Wire agent_sign(Arena *arena, const char *socket_path, Wire key, Wire request, Deadline deadline);

#endif
