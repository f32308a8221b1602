/* A client for ssh-agent. libssh2's own client has no timeout, and a forwarded agent can hang. */
#ifndef AMQTOP_LINK_LIBSSH2_AGENT_H
#define AMQTOP_LINK_LIBSSH2_AGENT_H

#include "probes/base/bytes.h"
#include "probes/base/wait.h"

typedef ARRAY(ByteSpan) PublicKeys;

/* Gives no keys if `socket_path` is NULL or the agent does not answer. */
PublicKeys agent_keys(Arena *arena, const char *socket_path, Deadline deadline);

/* Signs an authentication request. Gives the signature without its algorithm's name, or an empty
 * span on failure. */
ByteSpan agent_sign(Arena *arena, const char *socket_path, ByteSpan key, ByteSpan request,
                    Deadline deadline);

#endif
