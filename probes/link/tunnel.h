/* A local socket for libcurl whose connections lead to a port on an SSH host. (libcurl 7.88 cannot
 * be handed a socket that is already connected.) One thread uses a Tunnel. */
#ifndef AMQTOP_LINK_TUNNEL_H
#define AMQTOP_LINK_TUNNEL_H

#include "probes/link/ssh.h"

typedef struct {
    Ssh *ssh;
    StreamEndpoint endpoint;
    int listener;
    char name[TOKEN_SIZE]; /* abstract */
    Stream *stream;        /* of the latest connection */
    Error failure;         /* to open it */
    Millis proof_from;     /* the host counts as answering if it has been heard since */
    Millis ping_at;
    int ping; /* our end of a command that only has to start, or -1 */
} Tunnel;

/* Borrows `ssh` and the goal's host. */
void tunnel_open(Tunnel *tunnel, Ssh *ssh, StreamEndpoint endpoint);
void tunnel_close(Tunnel *tunnel);

/* Before each request. */
void tunnel_begin(Tunnel *tunnel, Deadline deadline);

/* Takes a waiting connection. Gives how long the caller may wait before calling again. */
Millis tunnel_tend(Tunnel *tunnel, Deadline deadline);

/* Whether the request failed, or `timed_out`, because of the tunnel; if so, sets `error`. */
bool tunnel_is_to_blame(const Tunnel *tunnel, bool timed_out, Error *error);

/* False only if the latest connection is known never to have reached the port. */
bool tunnel_may_have_carried(const Tunnel *tunnel);

#endif
